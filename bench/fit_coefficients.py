"""Prints the coefficient tables of cpp/special: `python bench/fit_coefficients.py`."""

import mpmath as mp

mp.mp.dps = 60


def fit(name, function, low, high, above, below=0):
    """A near-minimax ratio of polynomials of these degrees, by reweighted least squares."""
    count = 4 * (above + below + 1)
    angles = [mp.pi * (i + 0.5) / count for i in range(count)]
    points = [low + (high - low) * (1 + mp.cos(angle)) / 2 for angle in angles]
    values = [function(t) for t in points]
    bottom = [1]
    for _ in range(5 if below else 1):
        rows, right = [], []
        for t, value in zip(points, values, strict=True):
            weight = 1 / (value * mp.polyval(bottom[::-1], t))
            powers = [weight * t**k for k in range(max(above, below) + 1)]
            rows.append(powers[: above + 1] + [-value * power for power in powers[1 : below + 1]])
            right.append(weight * value)
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(right))[0])
        top, bottom = solution[: above + 1], [1, *solution[above + 1 :]]
    error = max(
        abs(mp.polyval(top[::-1], t) / mp.polyval(bottom[::-1], t) / value - 1)
        for t, value in zip(points, values, strict=True)
    )
    print(f"// {name}: relative error {float(error):.0e}")
    for row in (top, bottom) if below else (top,):
        print("{" + ", ".join(repr(float(c)) for c in row) + "}")


def atanh_rest(square):
    return 2 * (mp.atanh(mp.sqrt(square)) / mp.sqrt(square) - 1) / square


def stirling(t):
    z = 1 / t
    return z * (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2)


def curvature(t):
    z = 1 / t - 1
    return z * z * mp.psi(1, z) - z


if __name__ == "__main__":
    fit("narrow_atanh", atanh_rest, 0, mp.mpf(1) / 25, 6)
    fit("wide_atanh", atanh_rest, 0, mp.mpf(1) / 9, 9)
    fit("exp_rest", lambda r: (mp.expm1(r) - r) / r**2, -0.3466, 0.3466, 10)
    fit("stirling_ratio", stirling, 0, 1, 8, 8)
    fit("digamma_ratio", lambda t: (-mp.log(t) - mp.psi(0, 1 / t)) / t, 0, 1, 8, 8)
    fit("curvature_ratio", curvature, 0, 1, 9, 9)

// Complex moments of a beta variable, E[X^s] = Γ(a + s)Γ(a + b) / (Γ(a)Γ(a + b + s)).
//
// Stirling's formula is arranged so that no term is much larger than the lesser of b and |s|; the
// absolute error of the logarithm is a few roundings of that.
#pragma once

#include <complex>

#include "special/elementary.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

using Complex = xsimd::batch<std::complex<double>>;

inline Complex scaled(Complex z, Vec factor) { return {z.real() * factor, z.imag() * factor}; }
inline Complex plus(Complex z, double x) { return {z.real() + x, z.imag()}; }
inline Complex reciprocal(Complex z) { return scaled(conj(z), 1.0 / norm(z)); }
inline Complex principal_log(Complex z) { return {0.5 * vlog(norm(z)), atan2(z.imag(), z.real())}; }

// The log of a ratio that is also given as its excess over 1, which has the digits when small.
inline Complex log_near_one(Complex ratio, Complex excess) {
  const Mask near = norm(excess) < 0.25;
  const Vec rise = fma(2.0 + excess.real(), excess.real(), excess.imag() * excess.imag());
  const Vec square = select(near, 1.0 + rise, norm(ratio));
  const Vec lost = select(near, (rise - (square - 1.0)) / square, Vec(0.0));
  return {0.5 * (vlog(square) + lost),
          atan2(select(near, excess.imag(), ratio.imag()), ratio.real())};
}

// lnΓ(z) - ((z - 1/2) log z - z + log(2π)/2) for |arg z| <= 5π/8, up to multiples of 2πi.
// The series is within 1e-16 for |z| >= 11, and the recurrence carries a smaller z there.
inline Complex complex_stirling_remainder(Complex z) {
  constexpr int steps = 12;
  constexpr std::array terms{1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                             1.0 / 1260, -1.0 / 360,      1.0 / 12};
  const Mask small = norm(z) < double{steps * steps};
  const Complex far(z.real() + select(small, Vec(double{steps}), Vec(0.0)), z.imag());
  const Complex inverse = reciprocal(far), square = inverse * inverse;
  Complex series(Vec(0.0), Vec(0.0));
  for (const double term : terms) series = plus(series * square, term);
  series *= inverse;
  if (none(small)) return series;

  Complex rising = plus(z, 1);
  for (int k = 2; k < steps; ++k) rising *= plus(z, k);
  const Complex carried = plus(far, -0.5) * principal_log(far) - plus(z, 0.5) * principal_log(z) -
                          plus(principal_log(rising), steps);
  return series +
         Complex(select(small, carried.real(), Vec(0.0)), select(small, carried.imag(), Vec(0.0)));
}

// log E[X^s], less terms free of s. `shifted` is a + s, to its own full precision.
inline Complex log_beta_moment(double a, double b, Complex s, Complex shifted) {
  const Complex total = plus(shifted, b), inverse = reciprocal(shifted), widening = total * inverse;
  const Vec share(1 / (a + b));
  const Complex cross = log_near_one(scaled(widening, a * share), scaled(s * inverse, -b * share));
  const Complex growth = log_near_one(scaled(total, share), scaled(s, share));
  return scaled(cross, Vec(0.5 - a)) - scaled(growth, Vec(b)) -
         s * log_near_one(widening, scaled(inverse, Vec(b))) + complex_stirling_remainder(shifted) -
         complex_stirling_remainder(total);
}

}  // namespace overallprior::OVERALLPRIOR_ISA

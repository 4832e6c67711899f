"""The other models: against one pass over the data, and against NumPyro's NUTS."""

import functools
import math

import numpy as np
import pytest

import overallprior as op

DRAWS = 4000
WARMUP = 500


@functools.cache
def inputs(model, n):
    rng = np.random.default_rng(n)
    if model == "normal":
        return (rng.normal(3, 2, n),)
    if model == "normal_means":
        return (rng.normal(0, 2, n),)
    if model == "bivariate_normal":
        x = rng.normal(size=n)
        return x, 2 * x + rng.normal(size=n)
    if model == "stress_strength":
        return rng.exponential(1, n // 2), rng.exponential(3, n // 2)
    if model == "bivariate_binomial":
        return n, 6 * n // 10, 2 * n // 10
    if model == "ordered_multinomial":
        return (rng.multinomial(n, [0.3, 0.3, 0.2, 0.1, 0.1]),)
    if model == "hypergeometric":
        return rng.multinomial(n, rng.dirichlet(np.ones(n))), 100 * n
    return (rng.gamma(3, 2, n),)


MODELS = [name for name in op.models.__all__ if name.islower() and name != "location_scale"]


@pytest.mark.parametrize("n", [10, 10**6])
@pytest.mark.parametrize("model", MODELS)
def test_intervals(race, model, n):
    data, fit = inputs(model, n), getattr(op.models, model)
    case = f"{model}, every 95 % interval, n={n:,}"
    race(case, lambda: [law.interval(0.95) for law in fit(*data).values()], rounds=5)


@pytest.mark.parametrize("model", [name for name in MODELS if "nomial" not in name])
def test_one_pass(race, model):
    """For scale: the sums that any method needs, with no checks and no posterior."""
    n = 10**6
    arrays = [x for x in inputs(model, n) if np.ndim(x)]
    extra = {"gamma": np.log, "inverse_gamma": np.log, "inverse_gaussian": np.reciprocal}

    def sums():
        return [extra[model](x).mean() + x.mean() if model in extra else x.var() for x in arrays]

    race(f"{model}, every 95 % interval, n={n:,}", sums, peer="NumPy's sums alone", rounds=5)


def nuts_model(model, data):
    """The same posterior on sufficient statistics and unconstrained scales, where NUTS is best."""
    import jax.numpy as jnp
    from jax.scipy.special import gammaln, polygamma

    n = len(data[0])
    if model == "gamma":
        mean, mean_log = data[0].mean(), np.log(data[0]).mean()

        def potential(z):
            alpha = jnp.exp(z[0])
            prior = z[0] + jnp.log(polygamma(1, alpha) - 1 / alpha) / 2
            fit = alpha * (z[0] - z[1] + mean_log - mean * jnp.exp(-z[1])) - gammaln(alpha)
            return -prior - n * fit

        return potential, np.array([0.0, math.log(mean)])
    if model == "bivariate_normal":
        means, (s11, s12, _, s22) = np.mean(data, axis=1), np.cov(data, ddof=0).ravel()

        def potential(z):
            (d1, d2), (p1, p2), rho = z[:2] - means, jnp.exp(-z[2:4]), jnp.tanh(z[4])
            cross = 2 * rho * p1 * p2 * (s12 + d1 * d2)
            squares = p1**2 * (s11 + d1**2) + p2**2 * (s22 + d2**2) - cross
            return n * (z[2] + z[3] + jnp.log1p(-(rho**2)) / 2 + squares / (2 * (1 - rho**2)))

        return potential, np.append(means, np.zeros(3))

    def potential(z):
        tau2, mu = jnp.exp(z[0]), z[1:]
        squares = jnp.sum((data[0] - mu) ** 2) + jnp.sum(mu**2) / tau2
        return squares / 2 + (n / 2 - 1) * z[0] + jnp.log1p(tau2)

    return potential, np.append(0.0, data[0])


def compiled_nuts(potential, start, draws):
    """One compiled chain, warm-up included. MCMC.run would trace its loop again on every call."""
    import jax
    from numpyro.infer.hmc import hmc

    initial, advance = hmc(potential, algo="NUTS")
    first = initial(start, WARMUP, rng_key=jax.random.PRNGKey(0))

    def step(state, _):
        state = advance(state)
        return state, state.z

    chain = jax.jit(lambda state: jax.lax.scan(step, state, length=WARMUP + draws)[1][WARMUP:])
    return lambda: np.asarray(chain(first))


DRAW_CASES = [
    ("gamma", 100),
    ("bivariate_normal", 100),
    ("normal_means", 10),
    ("normal_means", 100),
]


def draw_case(model, n):
    return f"{model}, {DRAWS:,} independent or effective draws, n={n}"


@pytest.mark.parametrize(("model", "n"), DRAW_CASES)
def test_draws(race, model, n):
    data, fit, rng = inputs(model, n), getattr(op.models, model), np.random.default_rng(0)
    race(draw_case(model, n), lambda: fit(*data).sample(DRAWS, rng), target=100)


@pytest.mark.parametrize(("model", "n"), DRAW_CASES)
def test_draws_by_nuts(race, model, n):
    numpyro = pytest.importorskip("numpyro")
    numpyro.enable_x64()
    potential, start = nuts_model(model, inputs(model, n))
    pilot = compiled_nuts(potential, start, DRAWS)()
    effective = numpyro.diagnostics.effective_sample_size(pilot[None]).min()
    chain = compiled_nuts(potential, start, math.ceil(DRAWS * DRAWS / effective))
    draws = chain()

    name, column = {"gamma": ("alpha", 0), "bivariate_normal": ("sigma1", 2)}.get(
        model, ("tau2", 0)
    )
    law = getattr(op.models, model)(*inputs(model, n))[name]
    assert law.cdf(np.exp(np.median(draws[:, column]))) == pytest.approx(0.5, abs=0.05)
    race(draw_case(model, n), chain, peer="NumPyro NUTS, compiled", rounds=3)

"""The textbook formulas compiled with Numba, with recurrences wherever they save a log-gamma."""

import math

import numba
import numpy as np

jit = numba.njit(error_model="numpy")


@jit
def digamma(z):
    shift = 0.0
    while z < 10:
        shift += 1 / z
        z += 1
    t = 1 / (z * z)
    series = 1 / 240 - t * (1 / 132 - t * 691 / 32760)
    series = t * (1 / 12 - t * (1 / 120 - t * (1 / 252 - t * series)))
    return math.log(z) - 0.5 / z - series - shift


@jit
def log_beta(a, b):
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@jit
def one_beta_kl(a, b, a0, b0):
    scores = (a - a0) * digamma(a) + (b - b0) * digamma(b) + (a0 - a + b0 - b) * digamma(a + b)
    return log_beta(a0, b0) - log_beta(a, b) + scores


@jit
def beta_kl(a, b, a0, b0):
    out = np.empty(a.size)
    for i in range(a.size):
        out[i] = one_beta_kl(a[i], b[i], a0[i], b0[i])
    return out


@jit
def tails(a, m, n):
    b = (m - 1) * a
    out = np.empty(n)
    p, total = math.exp(log_beta(n + a, b) - log_beta(a, b)), 0.0
    for x in range(n, 0, -1):
        total += p
        out[x - 1] = total
        p *= x * (b + n - x) / ((n - x + 1) * (a + x - 1))
    return out


@jit
def fisher_information(a, m, n):
    q, total = tails(a, m, n), 0.0
    for j in range(n):
        total += q[j] / (a + j) ** 2 - m / (m * a + j) ** 2
    return m * total


@jit
def reference_distance(a, m, n):
    p, total = math.exp(log_beta(0.5, n + 0.5)) / math.pi, 0.0
    for x in range(n + 1):
        total += p * one_beta_kl(x + 0.5, n - x + 0.5, x + a, n - x + (m - 1) * a)
        p *= (n - x) * (x + 0.5) / ((x + 1) * (n - x - 0.5))
    return total

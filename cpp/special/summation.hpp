// Rules that turn a long sum of smooth terms into a few terms and an integral.
#pragma once

#include <array>
#include <cstddef>
#include <numbers>

namespace overallprior {

template <std::size_t size>
struct GaussRule {
  std::array<double, size> nodes, weights;
};

// Gauss-Legendre on [0, 1], nodes ascending, by Newton's method on the Legendre polynomial.
template <std::size_t size>
inline constexpr GaussRule<size> gauss_rule = [] {
  GaussRule<size> rule{};
  for (std::size_t i = 0; i < size; ++i) {
    const long double angle = std::numbers::pi * (i + 0.75L) / (size + 0.5L);
    long double x = 0, term = 1, slope = 1;
    for (int k = 2; k < 30; k += 2) {  // The first guess is cos(angle).
      x += term;
      term *= -angle * angle / (k * (k - 1));
    }
    for (int step = 0; step < 8; ++step) {
      long double previous = 1, value = x;
      for (std::size_t k = 2; k <= size; ++k) {
        const long double next = ((2 * k - 1) * x * value - (k - 1) * previous) / k;
        previous = value;
        value = next;
      }
      slope = size * (x * value - previous) / (x * x - 1);
      x -= value / slope;
    }
    rule.nodes[i] = static_cast<double>((1 - x) / 2);
    rule.weights[i] = static_cast<double>(1 / ((1 - x * x) * slope * slope));
  }
  return rule;
}();

// How many terms the two end corrections below read. Their error is of the order of the twelfth
// difference of the terms: under 1e-14 of a term that goes like a low power of k, from k = 48 on.
constexpr std::size_t junction_terms = 12;
using JunctionWeights = std::array<double, junction_terms>;

// The weights of f(0), f(1), ... in Σ coefficients[k]·Δ^k f(0).
constexpr JunctionWeights expand_differences(const JunctionWeights& coefficients) {
  JunctionWeights weights{};
  for (std::size_t k = 0; k < junction_terms; ++k) {
    double binomial = k % 2 == 0 ? 1 : -1;
    for (std::size_t j = 0; j <= k; ++j) {
      weights[j] += coefficients[k] * binomial;
      binomial = -binomial * static_cast<double>(k - j) / static_cast<double>(j + 1);
    }
  }
  return weights;
}

// Gregory: f(0) + f(1) + ... = the integral of f from 0 + Σ weights[j]·f(j). The coefficients are
// those of z/log(1 + z).
inline constexpr JunctionWeights gregory_weights =
    expand_differences({1.0 / 2, -1.0 / 12, 1.0 / 24, -19.0 / 720, 3.0 / 160, -863.0 / 60480,
                        275.0 / 24192, -33953.0 / 3628800, 8183.0 / 1036800, -3250433.0 / 479001600,
                        4671.0 / 788480, -13695779093.0 / 2615348736000});

// Euler: f(0) - f(1) + f(2) - ... = Σ weights[j]·f(j).
inline constexpr JunctionWeights euler_weights = [] {
  JunctionWeights coefficients{0.5};
  for (std::size_t k = 1; k < junction_terms; ++k) coefficients[k] = -coefficients[k - 1] / 2;
  return expand_differences(coefficients);
}();

}  // namespace overallprior

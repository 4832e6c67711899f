// The inner loops of the models other than the unordered multinomial.
#pragma once

#include <complex>
#include <span>

#include "multinomial/draws.hpp"

namespace overallprior {

// Draws of mu_i ~ N(kept·x_i, kept)·unit, a row for each value of `kept`.
struct MeansRequest {
  std::span<const double> x, kept;
  double unit;
  DrawKey key;  // with the shape of the request, decides every random number
  std::span<double> out;
};

// The product of Beta(a[i], b[i]) variables, each taken repeats[i] times.
struct BetaFactors {
  std::span<const double> a, b, repeats;
  double least;  // of a: minus the rightmost pole of the moments
};

struct ModelKernels {
  using Map = void (*)(std::span<const double>, std::span<double>);
  Map stirling_remainder;
  Map scaled_trigamma_excess;
  void (*draw_means)(const MeansRequest&);
  // log E[product^s] at s = gap - least, up to a real constant and multiples of 2πi.
  // Each gap must have |arg| <= 5π/8 and a modulus from 1e-140 to 1e150.
  void (*log_product_moment)(const BetaFactors&, std::span<const std::complex<double>> gaps,
                             std::span<std::complex<double>> out);
};

}  // namespace overallprior

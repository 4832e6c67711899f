// The density of a continuous mixture of betas, on a scale that suits quadrature.
#pragma once

#include "mixture/mixing.hpp"
#include "quadrature/survey.hpp"

namespace overallprior::mixture {

// The variable u, with θ/(1 - θ) = odds · exp(stretch · sinh u). Near 0 it keeps the digits of a
// narrow beta; far out it brings the 1e300 e-folds of a tiny shape within a few hundred units.
struct Frame {
  double odds = 1;
  double stretch = 1;
  quadrature::Domain domain;
};

// The normalised log density of u. It caches its nodes, so one thread at a time may call it.
struct DensityKernels {
  quadrature::LogDensity (*log_density)(const Mixing& mixing, Offsets offsets, const Frame& frame);
};

}  // namespace overallprior::mixture

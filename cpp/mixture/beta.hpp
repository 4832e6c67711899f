// Densities and tails of plain betas, element by element.
#pragma once

#include "mixture/finite.hpp"

namespace overallprior::mixture {

struct BetaKernels {
  // Takes log_density, log_below or log_above. Gives NaN where a table is needed.
  void (*answer)(Query, const double* alpha, const double* beta, const double* theta,
                 std::span<double> out);
};

}  // namespace overallprior::mixture

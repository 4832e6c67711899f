// Densities, tails and quantiles of plain betas, element by element.
#pragma once

#include "mixture/finite.hpp"

namespace overallprior::mixture {

struct BetaKernels {
  // Takes any query but an interval. Gives NaN where a table is needed.
  void (*answer)(Query, const double* alpha, const double* beta, const double* points,
                 std::span<double> out);
};

}  // namespace overallprior::mixture

// A few quantiles of a finite mixture of betas, with no table.
#pragma once

#include "mixture/mixing.hpp"

namespace overallprior::mixture {

// Quantiles come back as log odds. An interval has two for each tail probability.
enum class Query { log_density, log_below, log_above, quantile_below, quantile_above, interval };

constexpr bool is_quantile(Query query) { return query >= Query::quantile_below; }

struct Betas {
  std::vector<double> log_weight, alpha, beta;
};

// `finer` is a second rule for the continuous mixture that `betas` stands for. A
// quantile is given only where the two show it to be within `tolerance`.
struct FiniteMixture {
  Betas betas, finer;
  double tolerance = 0;
};

struct FiniteKernels {
  // Quantiles, laid out as by Marginal::answer. NaN wherever the method cannot vouch for itself.
  void (*answer)(const FiniteMixture&, Offsets, Query, std::span<const double> points,
                 std::span<double> out);
};

}  // namespace overallprior::mixture

// The public kernels, as loops over arrays. Each gives NaN outside its domain, and an element's
// result depends on that element alone.
#pragma once

#include <cstddef>
#include <span>

namespace overallprior {

// Rows of parameters anywhere in memory. Steps are in doubles.
struct StridedRows {
  const double* start;
  std::ptrdiff_t row_step, column_step;
};

struct Kernels {
  // Fills `out` from one contiguous array an argument. An argument may be `out` itself.
  using Loop = void (*)(const double* const* arguments, double* out, std::size_t count);

  Loop beta_kl, gamma_kl;
  Loop cell_logpmf, tail, log_tail, beta_binomial_logpmf, beta_binomial_log_tail;
  Loop fisher_information, log_fisher_information;
  Loop reference_distance, optimal_concentration;

  void (*dirichlet_kl)(StridedRows alpha, StridedRows alpha0, std::size_t columns, double* out,
                       std::size_t rows);
  // Q(0), ..., Q(n - 1) with n = out.size(), on threads. False outside the domain.
  bool (*tails)(double a, double m, std::span<double> out);
};

}  // namespace overallprior

// Posterior means for many tables at once, on several threads.
#pragma once

#include <optional>
#include <span>

#include "posterior/posterior.hpp"

namespace overallprior {

struct RowSummary {
  double base = 0;                                      // -1 under heavy tails
  double unseen_mass = 0, per_count = 0, per_cell = 0;  // as in MeanProbabilities
  double entropy = 0;
  // Set only if a tail probability is given. The ends are as unseen_interval gives them.
  double entropy_variance = 0;
  std::array<double, 2> unseen_interval{};
};

using RowTail = std::optional<double>;

void summarise_separately(Tables rows, Prior prior, RowTail tail, std::span<RowSummary> out);
void summarise_shared(Tables rows, const Hyperposterior& coarse, const Hyperposterior& fine,
                      RowTail tail, std::span<RowSummary> out);
void summarise_fixed(Tables rows, std::span<const double> strengths, RowTail tail,
                     std::span<RowSummary> out);

// The v that maximises the likelihood of the tables together, or its product with (22). It is 0 or
// infinite where the function rises all the way to that end.
double best_strength(Tables tables, bool with_prior);
void best_strength_of_each(Tables rows, bool with_prior, std::span<double> out);

}  // namespace overallprior

// Quantiles of a seen cell or of the unseen mass, straight from the mixture's components.
#pragma once

#include "mixture/finite.hpp"
#include "posterior/posterior.hpp"

namespace overallprior {

// For each count, a row of answers as FiniteKernels gives them. They are NaN where the two rules
// disagree, and for an empty cell under heavy tails. With no counts, one row for the unseen mass.
void cell_quantiles(const Table& table, const Mixture& coarse, const Mixture& fine,
                    std::span<const double> counts, mixture::Query query,
                    std::span<const double> probabilities, std::span<double> out);

// The log odds of the unseen mass's interval, from the continuous mixture where need be. `fine` has
// no panels for a fixed strength, and only then may the ends be NaN.
std::array<double, 2> unseen_interval(const Table& table, const Mixture& coarse,
                                      const Hyperposterior& fine, double tail);

}  // namespace overallprior

// How evenly the unseen mass is spread under heavy tails.
//
// The empty cells split their total by a symmetric Dirichlet whose weights sum to c. The data
// barely show c, so it is a third index of the mixture, with a three-point normal rule in log c.
//
// A Pitman-Yor tail repeats a cell as often as c = u/(1 - d) does, but has the far greater entropy
// of a power law that never ends. Real tails end somewhere between. So the reach of the tail is
// u/(1 - d)^(5/4 ± 1/4), times a factor exp(±0.4) for what the model misses at any d. Then
// c = reach·(1 + 3 reach/(m - K)), which evens out the split as the tail fills the cells there are.
// docs/calibration.md has the evidence for the constants.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "special/simd.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

inline constexpr std::array spread_weights{1.0 / 6, 2.0 / 3, 1.0 / 6};

// The values of c at one discount. `gap` is 1 - d, and `empty` is m - K.
class Spread {
 public:
  Spread(double gap, double empty) : per_cell_(1 / std::max(empty, 1.0)) {
    const double heaviness = -std::log(gap);
    const double doubt = std::exp(std::numbers::sqrt3 * std::hypot(0.4, heaviness / 4));
    const double centre = std::exp(1.25 * heaviness);
    factors_ = {centre / doubt, centre, centre * doubt};
  }

  // c at node j, for the unseen weight u.
  Vec at(std::size_t j, Vec unseen) const {
    const Vec reach = min(factors_[j] * unseen, Vec(1e150));
    const Vec crowding = min(reach * per_cell_, Vec(1e15));
    return reach * (1.0 + 3.0 * crowding);
  }

 private:
  double per_cell_;
  std::array<double, spread_weights.size()> factors_{};
};

}  // namespace overallprior::OVERALLPRIOR_ISA

// The posterior of the Pitman-Yor law's discount d and strength w, in y = log(1 - d), z = log w.
// d is uniform, and w has the prior (24).
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "posterior/partition.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// The weight of the empty cells, and the w at which it reaches its cap of one a cell.
inline double unseen_intercept(double seen, double gap) {
  return std::max(seen - 1, 0.0) * (1 - gap);
}
inline double capping_strength(double m, double seen, double gap) {
  return (m - seen) - unseen_intercept(seen, gap);
}

// The peak in y of the density's highest value over z, and the peak in z there.
struct JointPeak {
  Peak gap, strength;
};

// Moves `strength` to the top of the line at y, and gives the log density there.
template <class MakeLine>
double climb_line(const MakeLine& make_line, double y, Peak& strength) {
  const ValueLine line{make_line(y)};
  strength = line.peak(strength, 0.1);
  return line.log_density(Vec(strength.at)).get(0);
}

template <class MakeLine>
JointPeak find_joint_peak(const MakeLine& make_line, JointPeak peak) {
  const auto height = [&](double y) { return climb_line(make_line, y, peak.strength); };
  const auto derivatives = [&](double y, double h) {
    return from_values({height(y - h), height(y), height(y + h)}, h);
  };
  peak.gap = find_peak(derivatives, peak.gap, 0.5, 0);
  return peak;
}

class PitmanYorModel {
 public:
  // The joint log density at one y, as a function of z, less log_origin().
  auto line(double log_gap) const {
    return [this, log_gap, discount = law_.at(log_gap)](Vec z) {
      const Vec w = vexp(z);
      return law_.log_probability(discount, w) + (prior_.log_approximate(w, z) + log_gap);
    };
  }

  explicit PitmanYorModel(Tables tables)
      : tables_(tables),
        prior_(tables, false),
        law_(tables),
        seen_(tally_of(tables, &Table::seen, 0)) {
    // d is about the share of the seen cells that are singletons; w then has to account for K.
    const double seen = law_.all_seen();
    guess_ = {{std::log((law_.all_repeated() + 1) / (seen + 2)), 2 / std::sqrt(seen + 4)},
              {rough_log_strength(tables) - 1, 0.5}};
    if (!law_.needs_origin()) return;
    // Far from the origin the values are rounded. Flattening them widens the search's differences.
    law_.move_origin(guess_.gap.at, std::exp(guess_.strength.at));
    const double flattening = 1e7 / std::max(std::min(seen, 1e7 + law_.all_repeated()), 1e7);
    guess_.gap.width = 1e-4;
    guess_ = find_joint_peak(
        [&](double y) { return [&, joint = line(y)](Vec z) { return flattening * joint(z); }; },
        guess_);
    law_.move_origin(guess_.gap.at, std::exp(guess_.strength.at));
  }

  // The values of z at which some table's unseen weight meets its cap.
  std::vector<double> strength_breaks(double gap) const {
    std::vector<double> breaks;
    for (const auto& [seen, count] : seen_) {
      const double w = capping_strength(tables_[0].m, seen, gap);
      if (w > 0 && w < 1e100) breaks.push_back(std::log(w));
    }
    return breaks;
  }

  // How many widths the cap lies above the peak of the line at y. Rows that share their
  // hyperparameters have a cap each, and none is singled out.
  double headroom(double log_gap, const Peak& strength) const {
    if (tables_.size() > 1) return 1e3;
    const double w = capping_strength(tables_[0].m, tables_[0].seen, std::exp(log_gap));
    return w > 0 ? std::clamp((std::log(w) - strength.at) / strength.width, -1e3, 1e3) : -1e3;
  }

  // With few repeats the mass follows a long ridge, along which cells' means change by a factor n.
  bool has_ridge() const {
    return law_.all_repeated() < 30 && law_.all_seen() > 15 * (law_.all_repeated() + 1);
  }
  const JointPeak& guess() const { return guess_; }
  double noise() const { return law_.noise(); }
  double log_origin() const { return law_.origin(); }

 private:
  Tables tables_;
  StrengthPrior prior_;
  PartitionLaw law_;
  Tally seen_;
  JointPeak guess_;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

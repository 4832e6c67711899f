// The posterior of the Pitman-Yor law's discount d and strength w, in y = log(1 - d), z = log w.
//
// d is uniform and w has the prior (24). The partition's probability is
//   Π_{i<K-1} (w + i d) Π_cells (1 - d)_{x-1} / (w - d + 1)_{n-1},
// less the factor Π Γ(x)/Γ(n), to a few ulp of K log n.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "posterior/hyperprior.hpp"
#include "special/gamma.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// log Γ(z + k) - log Γ(z), for z > 0 and k >= 0.
inline Vec log_rising_factorial(Vec z, Vec k) {
  return k * (vlog(z + k) - 1.0) + (z - 0.5) * vlog1p(k / z) + stirling_remainder(z + k) -
         stirling_remainder(z);
}

// The weight of the empty cells, and the w at which it reaches its cap of one a cell.
inline double unseen_intercept(const Table& table, double gap) {
  return std::max(table.seen - 1, 0.0) * (1 - gap);
}
inline double capping_strength(const Table& table, double gap) {
  return table.empty() - unseen_intercept(table, gap);
}

class PitmanYorModel {
 public:
  explicit PitmanYorModel(Tables tables)
      : tables_(tables),
        prior_(tables, false),
        sizes_(tally_of(tables, &Table::n, 2)),
        seen_(tally_of(tables, &Table::seen, 2)) {
    for (const auto& [n, count] : sizes_) remainders_ += count * stirling_remainder(Vec(n)).get(0);
    Tally repeats;
    for (const Table& table : tables) {
      for (std::size_t i = 0; i < table.size(); ++i) {
        if (table.count(i) > 1) repeats.emplace_back(table.count(i) - 1, table.cells_with(i));
      }
      noise_ += 2e-16 * table.seen * (20 + std::log1p(table.n));
    }
    for (const auto& [extra, cells] : merged(std::move(repeats))) {
      extra_counts_.push_back(extra);
      repeated_cells_.push_back(cells);
      all_repeated_cells_ += cells;
    }
  }

  // The joint log density at one y, as a function of z.
  auto line(double log_gap) const {
    const double gap = std::exp(log_gap);
    const double discount = std::max(-std::expm1(log_gap), 1e-30);
    double constant = log_gap + remainders_ + log_cell_factors(gap, discount);
    for (const auto& [seen, count] : seen_) constant += count * (seen - 1) * std::log(discount);
    return
        [this, gap, discount, constant](Vec z) { return constant + log_density(z, gap, discount); };
  }

  // The values of z at which some table's unseen weight meets its cap.
  std::vector<double> strength_breaks(double gap) const {
    std::vector<double> breaks;
    for (const Table& table : tables_) {
      const double w = capping_strength(table, gap);
      if (w > 0 && w < 1e100) breaks.push_back(std::log(w));
    }
    return breaks;
  }

  // Integrating over w rounds the cap's kink, but only over the spread of w/K.
  std::vector<double> gap_breaks(const Peak& strength) const {
    std::vector<double> breaks;
    const Table& table = tables_[0];
    if (tables_.size() > 1 || table.seen < 2 || table.empty() == 0) return breaks;
    for (const double widths : {-HUGE_VAL, -2.5, 0.0, 2.0}) {
      const double w = std::exp(strength.at + widths * strength.width);
      const double discount = (table.empty() - w) / (table.seen - 1);
      if (discount > 0 && discount < 1) breaks.push_back(std::log1p(-discount));
    }
    return breaks;
  }

  // d is about the share of the seen cells that are singletons; w then has to account for K.
  Peak gap_guess() const {
    double seen = 0;
    for (const auto& [value, count] : seen_) seen += value * count;
    return {std::log((all_repeated_cells_ + 1) / (seen + 2)), 2 / std::sqrt(seen + 4)};
  }
  Peak strength_guess() const { return {rough_log_strength(tables_) - 1, 0.5}; }
  double noise() const { return noise_; }

 private:
  [[gnu::flatten]] Vec log_density(Vec z, double gap, double discount) const {
    const Vec w = vexp(z);
    Vec sum = prior_.log_approximate(w, z);
    for (const auto& [seen, count] : seen_) {
      sum += count * log_rising_factorial(w * (1 / discount), Vec(seen - 1));
    }
    for (const auto& [n, count] : sizes_) sum += count * log_inverse_divisor(w + gap, n);
    return sum;
  }

  // Σ_cells log[(1 - d)_{x-1} / Γ(x)].
  [[gnu::flatten]] double log_cell_factors(double gap, double discount) const {
    Vec sum(0.0);
    for (std::size_t i = 0; i < extra_counts_.size(); i += lanes) {
      const std::size_t left = extra_counts_.size() - i;
      const Vec cells = select(lane_numbers() < static_cast<double>(left),
                               load(&repeated_cells_[i], left), Vec(0.0));
      sum -= cells * log_rising_factorial(load(&extra_counts_[i], left) + gap, Vec(discount));
    }
    // Γ(gap + d) = 1.
    return reduce_add(sum) +
           all_repeated_cells_ * log_rising_factorial(Vec(gap), Vec(discount)).get(0);
  }

  // log[Γ(n) / (x)_{n-1}] = log B(x, n) + log(x + n - 1), by Stirling's formula, less its remainder
  // at n.
  static Vec log_inverse_divisor(Vec x, double n) {
    const Vec sum = x + n;
    return (0.5 - x) * vlog1p(n / x) + (0.5 - n) * vlog1p(x / n) +
           vlog((x + (n - 1)) * sqrt(2 * std::numbers::pi / sum)) + stirling_remainder(x) -
           stirling_remainder_above_one(sum);
  }

  Tables tables_;
  StrengthPrior prior_;
  Tally sizes_, seen_;
  std::vector<double> extra_counts_, repeated_cells_;  // x - 1 > 0, and the cells holding x
  double all_repeated_cells_ = 0;
  double remainders_ = 0;
  double noise_ = 0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

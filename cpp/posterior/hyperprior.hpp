// Priors on the strength, as densities of its logarithm z.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "multinomial/fisher.hpp"
#include "posterior/marching.hpp"
#include "posterior/tally.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// (22), from the summed information of all the tables, or (24), at their mean size. Tables with
// n < 2 say nothing of the strength; if there are no others, the prior is that of n = 2.
class StrengthPrior {
 public:
  StrengthPrior(Tally sizes, double m, bool exact)
      : sizes_(condensed(std::move(sizes))), m_(m), exact_(exact) {
    if (sizes_.empty()) sizes_.emplace_back(2, 1);
    double tables = 0;
    for (const auto& [n, count] : sizes_) {
      mean_size_ += n * count;
      tables += count;
    }
    mean_size_ /= tables;
    log_half_size_ = std::log(0.5 * mean_size_);
  }
  StrengthPrior(Tables tables, bool exact)
      : StrengthPrior(tally_of(tables, &Table::n, 2), tables[0].m, exact) {}

  Vec log_approximate(Vec v, Vec z) const {
    return 0.5 * z + log_half_size_ - 1.5 * vlog(v + mean_size_);
  }

  // Normalised for (24) only.
  Vec log_density(Vec v, Vec z) const {
    if (!exact_) return log_approximate(v, z);
    const Vec largest = log_strength_information(v, m_, sizes_.back().first);
    if (sizes_.size() == 1) return z + 0.5 * largest;
    Vec sum(0.0);
    for (const auto& [n, count] : sizes_) {
      sum += count * vexp(log_strength_information(v, m_, n) - largest);
    }
    return z + 0.5 * (largest + vlog(sum));
  }

  // The slope of (24), which is within 1 of the slope of (22).
  Vec rough_slope(Vec v) const { return 0.5 - 1.5 * v / (v + mean_size_); }

  double log_normaliser() const {
    if (!exact_) return 0;
    ValueLine line{[&](Vec z) { return log_density(vexp(z), z); }};
    std::vector<Panel> panels;
    march(line, {log_half_size_, 1}, {.accuracy = {20, 1e-8, 1e-3, false}}, panels);
    return log_integral(panels);
  }

  // For (22) of one table, a formula that is within 0.25 of that for every m and n.
  double rough_log_normaliser() const {
    if (!exact_ || sizes_.size() > 1) return log_normaliser();
    const double m = std::min(m_, 1e99);
    return std::log(std::sqrt(2 * (m - 1)) * std::asinh(2.5 * std::sqrt((mean_size_ - 1) / m)));
  }

 private:
  Tally sizes_;
  double m_;
  bool exact_;
  double mean_size_ = 0;
  double log_half_size_ = 0;
};

// Beyond |z| = 600 the strength nears the limits of a double, and log densities are linear in z.
template <class Function>
Vec continued_linearly(const Function& log_density, Vec z) {
  const Vec inside = clip(z, Vec(-600.0), Vec(600.0));
  const Vec value = log_density(inside);
  if (all(z == inside)) return value;
  return select(z == inside, value,
                value + (value - log_density(0.9 * inside)) * abs(z - inside) / 60.0);
}

// A first guess at log strength, from K = v log(1 + n/v).
inline double rough_log_strength(Tables tables) {
  double n = 2;
  double seen = 1;
  for (const Table& table : tables) {
    if (table.n > n) std::tie(n, seen) = std::pair(table.n, table.seen);
  }
  double v = seen * n / (n - seen + 1);
  for (int step = 0; step < 2; ++step) v = seen / std::log1p(n / v);
  return std::log(v);
}

}  // namespace overallprior::OVERALLPRIOR_ISA

// The log probability of the observed partitions under the Pitman-Yor law with discount d and
// strength w:
//   Π_{i<K-1} (w + i d) Π_cells (1 - d)_{x-1} / (w - d + 1)_{n-1},
// less the factor Π Γ(x)/Γ(n).
//
// Its terms are of size K log n and change by about 1 across the posterior. Where their rounding
// would pass 2e-7, from about 2e7 seen cells on (sooner for the wide posterior of singletons), they
// are summed in twofold precision and measured from their value at an origin near the peak.
#pragma once

#include <cmath>
#include <numbers>
#include <unordered_map>
#include <vector>

#include "posterior/hyperprior.hpp"
#include "special/twofold.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// log Γ(z + k) - log Γ(z), for z > 0 and k >= 0.
template <class Number>
Number log_rising_factorial(const Number& z, const Number& k) {
  const Number top = z + k;
  const Number excess = k / z;
  return k * (log_ratio(top, top - 1.0) - 1.0) + (z - 0.5) * log_ratio(excess + 1.0, excess) +
         stirling_remainder(top) - stirling_remainder(z);
}

class PartitionLaw {
 public:
  // What depends on the discount alone. `gap` is 1 - d.
  struct Discount {
    Twofold d, gap, constant;
  };

  explicit PartitionLaw(Tables tables)
      : sizes_(condensed(tally_of(tables, &Table::n, 2))),
        seen_(condensed(tally_of(tables, &Table::seen, 2))) {
    pool_repeats(tables);
    for (const auto& [seen, count] : seen_) all_seen_ += seen * count;
    for (const auto& [n, count] : sizes_) remainders_ += count * stirling_remainder(Vec(n)).get(0);
    if (!sizes_.empty()) noise_ = 2e-16 * all_seen_ * (20 + std::log(sizes_.back().first));
    twofold_ = noise_ > (all_repeated_ < 1e-3 * all_seen_ ? 5e-9 : 2e-7);
    if (twofold_) noise_ = 4e-14 * std::sqrt(all_seen_);  // from rounding the arguments
  }

  Discount at(double log_gap) const {
    const double gap = std::exp(log_gap);
    const double d = std::max(-std::expm1(log_gap), 1e-30);
    if (!twofold_) return {d, gap, plain_constant(gap, d)};
    // The two must sum to 1 exactly.
    const Twofold exact_d = d < gap ? Twofold(d) : Twofold(1.0) - gap;
    const Twofold exact_gap = d < gap ? Twofold(1.0) - d : Twofold(gap);
    return {exact_d, exact_gap, twofold_constant(exact_gap, exact_d)};
  }

  // Less origin().
  Vec log_probability(const Discount& discount, Vec w) const {
    return twofold_ ? (twofold_sum(discount, w) - origin_).high : plain_sum(discount, w);
  }

  void move_origin(double log_gap, double w) { origin_ = twofold_sum(at(log_gap), Vec(w)); }
  double origin() const {
    if (!twofold_) return 0;
    Twofold sum = origin_;  // which lacks the factors Γ(n)
    for (const auto& [n, count] : sizes_) {
      sum = sum + log_rising_factorial(Twofold(1.0), Twofold(n - 1)) * count;
    }
    return sum.high.get(0);
  }
  bool needs_origin() const { return twofold_; }
  double noise() const { return noise_; }
  double all_seen() const { return all_seen_; }
  double all_repeated() const { return all_repeated_; }

 private:
  void pool_repeats(Tables tables) {
    const auto add = [&](double count, double cells) {
      if (count < 2) return;
      extra_counts_.push_back(count - 1);
      repeated_cells_.push_back(cells);
      all_repeated_ += cells;
    };
    if (tables.size() == 1) {
      for (std::size_t i = 0; i < tables[0].size(); ++i) {
        add(tables[0].count(i), tables[0].cells_with(i));
      }
      return;
    }
    std::unordered_map<std::int64_t, double> pooled;
    for (const Table& table : tables) {
      for (std::size_t i = 0; i < table.size(); ++i) {
        pooled[table.distinct[i]] += table.cells_with(i);
      }
    }
    for (const auto& [count, cells] : merged({pooled.begin(), pooled.end()})) add(count, cells);
  }

  // The cells holding counts i, i + 1, ...; none in lanes past the end.
  Vec cells_from(std::size_t i) const {
    const std::size_t left = extra_counts_.size() - i;
    return select(lane_numbers() < static_cast<double>(left), load(&repeated_cells_[i], left),
                  Vec(0.0));
  }
  Vec counts_from(std::size_t i) const { return load(&extra_counts_[i], extra_counts_.size() - i); }

  // A cell's factor (1 - d)_{x-1}/Γ(x) is (gap)_d/(x - 1 + gap)_d, since Γ(gap + d) = 1.
  [[gnu::flatten]] double plain_constant(double gap, double d) const {
    Vec sum(0.0);
    for (std::size_t i = 0; i < extra_counts_.size(); i += lanes) {
      sum -= cells_from(i) * log_rising_factorial(counts_from(i) + gap, Vec(d));
    }
    double constant = remainders_ + reduce_add(sum) +
                      all_repeated_ * log_rising_factorial(Vec(gap), Vec(d)).get(0);
    for (const auto& [seen, count] : seen_) constant += count * (seen - 1) * std::log(d);
    return constant;
  }

  [[gnu::flatten]] Vec plain_sum(const Discount& discount, Vec w) const {
    Vec sum = discount.constant.high;
    const Vec steps = w / discount.d.high;
    for (const auto& [seen, count] : seen_)
      sum += count * log_rising_factorial(steps, Vec(seen - 1));
    // log[Γ(n)/(x)_{n-1}] = log B(x, n) + log(x + n - 1), which has no term of size n log n.
    const Vec x = w + discount.gap.high;
    const Vec remainder = stirling_remainder(x);
    for (const auto& [n, count] : sizes_) {
      sum += count * ((0.5 - x) * vlog1p(n / x) + (0.5 - n) * vlog1p(x / n) +
                      vlog((x + (n - 1)) * sqrt(2 * std::numbers::pi / (x + n))) + remainder -
                      stirling_remainder_above_one(x + n));
    }
    return sum;
  }

  Twofold twofold_constant(const Twofold& gap, const Twofold& d) const {
    // So many cells multiply this that Stirling's remainder too must be twofold, which needs z
    // >= 32.
    const auto log_rise = [&](Twofold z) {
      Twofold ratio(1.0);
      for (; any(z.high < 32.0); z = z + 1.0) ratio = ratio * (z / (z + d));
      return log_rising_factorial(z, d) + log(ratio);
    };
    Twofold by_lane(0.0);
    for (std::size_t i = 0; i < extra_counts_.size(); i += lanes) {
      by_lane = by_lane + log_rise(gap + counts_from(i)) * cells_from(i);
    }
    Twofold sum = log_rise(gap) * all_repeated_;
    for (std::size_t i = 0; i < lanes; ++i) {
      sum = sum - Twofold(Vec(by_lane.high.get(i)), Vec(by_lane.low.get(i)));
    }
    Twofold steps = 0.0;
    for (const auto& [seen, count] : seen_) steps = steps + Twofold(count) * (seen - 1);
    return sum + log(d) * steps;
  }

  Twofold twofold_sum(const Discount& discount, Vec w) const {
    Twofold sum = discount.constant;
    const Twofold steps = Twofold(w) / discount.d;
    for (const auto& [seen, count] : seen_) {
      sum = sum + log_rising_factorial(steps, Twofold(seen - 1)) * count;
    }
    for (const auto& [n, count] : sizes_) {
      sum = sum - log_rising_factorial(discount.gap + w, Twofold(n - 1)) * count;
    }
    return sum;
  }

  Tally sizes_, seen_;
  std::vector<double> extra_counts_, repeated_cells_;  // x - 1 > 0, and the cells holding x
  double all_seen_ = 0, all_repeated_ = 0;
  double remainders_ = 0;
  double noise_ = 0;
  bool twofold_ = false;
  Twofold origin_ = 0.0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

// The Dirichlet-multinomial law (3), and its derivative in z = log v.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>

#include "multinomial/table.hpp"
#include "special/elementary.hpp"
#include "special/gamma.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// The probability of n counts under a Dirichlet of total weight `total` is a product of negative
// binomial probabilities, one a cell, over that of their sum, for any success probability p. With
// p = n/(n + total) each is a pair of deviances of one sign plus Stirling remainders, so no terms
// of size n log n cancel. The error is a few ulp of the result plus a few ulp of log n a cell.
class DirichletMultinomial {
 public:
  DirichletMultinomial(double n, Vec total)
      : n_(n), total_(total), p_(n / (n + total)), q_(total / (n + total)) {}

  // The factor of a cell that holds `count` > 0, divided by its weight, which may be 0.
  Vec log_cell_per_weight(Vec count, Vec weight) const {
    weight = max(weight, Vec(1e-30));  // The limit at 0 is reached to rounding.
    const Vec sum = weight + count;
    const Vec excess = weight * p_ - count * q_;
    const Vec deviances = count * log_gap(sum * p_ / count, excess / count) +
                          weight * log_gap(sum * q_ / weight, -excess / weight);
    return -deviances - 0.5 * vlog(2 * std::numbers::pi * count * sum) - 0.5 * vlog(weight) +
           stirling_remainder(sum) - stirling_remainder(weight) - stirling_remainder(count);
  }

  Vec log_cell(double count, Vec weight) const {
    if (count == 0) return log_empty_cells(weight);
    return log_cell_per_weight(count, weight) + vlog(weight);
  }

  // The factor of all cells that hold nothing, given their summed weight.
  Vec log_empty_cells(Vec weight) const { return -weight * vlog1p(n_ / total_); }

  // The divisor, itself divided by the total weight.
  Vec log_divisor_per_weight() const { return log_cell_per_weight(n_, total_); }
  Vec log_divisor() const { return log_cell(n_, total_); }

 private:
  double n_;
  Vec total_, p_, q_;
};

// The seen cells' factors for one a, with the lanes spread over the counts.
[[gnu::flatten]] inline double log_cells_per_weight(const Table& table, double a, double v) {
  const DirichletMultinomial law(table.n, v);
  Vec sum(0.0);
  for (std::size_t i = 0; i < table.size(); i += lanes) {
    std::array<double, lanes> counts{}, cells{};
    for (std::size_t k = 0; k < lanes; ++k) {
      counts[k] = table.count(std::min(i + k, table.size() - 1));
      cells[k] = i + k < table.size() ? table.cells_with(i + k) : 0;
    }
    sum += load(cells.data()) * law.log_cell_per_weight(load(counts.data()), a);
  }
  return reduce_add(sum);
}

// The log of (3) times m^K, which has a limit at m = inf. Needs n > 0 and v in [1e-270, 1e270].
[[gnu::flatten]] inline Vec log_scaled_likelihood(const Table& table, Vec a, Vec v, Vec log_v) {
  const DirichletMultinomial law(table.n, v);
  Vec sum = (table.seen - 1) * log_v + law.log_empty_cells(v * table.empty_share()) -
            law.log_divisor_per_weight();
  if (all(v == v.get(0) && a == a.get(0)))
    return sum + log_cells_per_weight(table, a.get(0), v.get(0));
  for (std::size_t i = 0; i < table.size(); ++i) {
    sum += table.cells_with(i) * law.log_cell_per_weight(table.count(i), a);
  }
  return sum;
}

// The log of (3), for any positive finite a and finite m.
inline void log_marginal_likelihood(const Table& table, std::span<const double> shapes,
                                    std::span<double> out) {
  for (std::size_t i = 0; i < shapes.size(); i += lanes) {
    // Beyond these bounds the likelihood is constant, or a power of a or of v, to rounding.
    const Vec a = min(load(&shapes[i], shapes.size() - i), Vec(1e60));
    const Vec v = clip(a * table.m, Vec(1e-250), Vec(1e250));
    const Vec log_a = vlog(a);
    const Vec log_m = select(v < 1e250, Vec(std::log(table.m)), vlog(v) - log_a);
    // (K - 1) log v - K log m is taken as (K - 1) log a - log m.
    const Vec value =
        log_scaled_likelihood(table, a, v, log_a) - log_m + table.n * (log_m - std::log(table.m));
    store(table.n > 0 ? value : Vec(0.0), &out[i], shapes.size() - i);
  }
}

// d log (3) / d log v = a Σ_cells [ψ(a+x) - ψ(a)] - v [ψ(v+n) - ψ(v)], for n > 0.
//
// The error is about 1e-14 of min(K, n - K) near the mode, however large n is. Integrating the
// score across a posterior of width K^-1/2 therefore keeps digits that the values themselves lose.
class LikelihoodScore {
 public:
  explicit LikelihoodScore(const Table& table) : table_(table) {
    double above = table.seen;
    for (std::size_t j = 1; j <= head && above > 0; ++j) {
      if (table.count(first_large_) == static_cast<double>(j)) {
        above -= table.cells_with(first_large_++);
      }
      cells_above_[j] = above;
    }
  }

  Vec operator()(Vec v) const {
    const Vec a = v / table_.m;
    const Mask dense = a >= asymptotic_from;
    if (all(dense)) return near_multinomial(a, v);
    const Vec score = small_shape(a, v);
    return any(dense) ? select(dense, near_multinomial(max(a, Vec(asymptotic_from)), v), score)
                      : score;
  }

 private:
  static constexpr std::size_t head = 16;
  static constexpr double asymptotic_from = 16;

  // g(z + x) - g(z) for g = ψ - log and z >= 16, to relative accuracy (DLMF 5.11.2).
  static Vec asymptotic_step(Vec z, double x) {
    const auto from_fourth_order = [](Vec r) {
      constexpr std::array terms{1.0 / 120, -1.0 / 252, 1.0 / 240, -1.0 / 132, 691.0 / 32760};
      return (r * r) * (r * r) * polynomial(r * r, terms);
    };
    const Vec near = 1.0 / z;
    const Vec far = 1.0 / (z + x);
    return x * near * far * (0.5 + (near + far) / 12.0) +
           (from_fourth_order(far) - from_fourth_order(near));
  }

  // v (g(v + n) - g(v)).
  Vec total_step(Vec v) const {
    if (all(v >= asymptotic_from)) return v * asymptotic_step(v, table_.n);
    return v * select(v >= asymptotic_from, asymptotic_step(max(v, Vec(1.0)), table_.n),
                      digamma_minus_log(v + table_.n) - digamma_minus_log(v));
  }

  // Σ_j #{x > j} a/(a + j), directly up to j = 16 and by ψ beyond.
  Vec small_shape(Vec a, Vec v) const {
    Vec repeats(0.0);
    for (std::size_t j = 1; j < head && cells_above_[j] > 0; ++j) {
      repeats += cells_above_[j] / (a + static_cast<double>(j));
    }
    if (first_large_ < table_.size()) {
      const Vec at_head = digamma(a + static_cast<double>(head));
      for (std::size_t i = first_large_; i < table_.size(); ++i) {
        repeats = fma(Vec(table_.cells_with(i)), digamma(a + table_.count(i)) - at_head, repeats);
      }
    }
    // K less the expected number of distinct cells; beyond v = n, both less n.
    const Vec ratio = table_.n / v;
    Vec surplus = table_.seen - v * vlog1p(ratio);
    if (any(ratio < 1.0)) {
      surplus = select(ratio < 1.0, (table_.seen - table_.n) - v * log1pmx(ratio), surplus);
    }
    return a * repeats + (surplus - total_step(v));
  }

  // The logarithms in ψ, with e = (x - n/m)/(a + n/m), sum to a Σ log(1 + e). As Σ e = 0 over all
  // cells, each e may be subtracted, which leaves terms of one sign.
  Vec near_multinomial(Vec a, Vec v) const {
    const double mean = table_.n / table_.m;
    const Vec scale = 1.0 / (a + mean);
    const auto centred = [&](double x) { return -log_gap((a + x) * scale, (x - mean) * scale); };
    Vec sum = table_.empty() * centred(0);
    for (std::size_t i = 0; i < table_.size(); ++i) {
      const double x = table_.count(i);
      sum = fma(Vec(table_.cells_with(i)), centred(x) + asymptotic_step(a, x), sum);
    }
    return a * sum - total_step(v);
  }

  Table table_;
  std::array<double, head + 1> cells_above_{};
  std::size_t first_large_ = 0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

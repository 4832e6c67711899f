// One tail P(X > j) of the beta-binomial law, at a cost logarithmic in n.
//
// The probabilities on the side of j away from the mean are summed, so nothing small is found by
// subtraction. The 256 at either end of that range come from their recurrence. Between those the
// terms are smooth, and their sum is an integral with Gregory's corrections, taken in Gauss panels
// sized by the local slope and curvature. The error is below 3e-13·max(1, |log P|).
#pragma once

#include <cmath>
#include <optional>

#include "multinomial/beta_binomial.hpp"
#include "special/summation.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace detail {

// Sums the probabilities from `first` to n, for a law held in every lane. Terms are relative to the
// greater of the two end terms, which no term between exceeds by much.
class UpperSum {
 public:
  UpperSum(const BetaBinomial& law, double first)
      : law_(law),
        a_(law.shapes().a.get(0)),
        b_(law.shapes().b.get(0)),
        n_(law.n().get(0)),
        scale_(law.scale().get(0)) {
    const Vec ends = law.log_pmf(select(lane_numbers() == 0.0, Vec(first), Vec(n_)));
    level_ = std::max(ends.get(0), ends.get(1));
    last_ = sum_ = std::exp(ends.get(1) - level_);
    add_before_last(first, std::exp(ends.get(0) - level_));
  }

  double log() const { return level_ + std::log(sum_); }

 private:
  static constexpr double direct_terms = 256;

  // p(x + 1)/p(x).
  double ratio(double x) const {
    return (n_ - x) * scale_ * (a_ + x) / ((x + 1) * scale_ * (b_ + (n_ - x - 1)));
  }

  // Whether the terms from x on, given one at least as large as p(x), no longer matter. Once the
  // terms fall, they can only rise again towards the last.
  bool is_spent(double x, double term) const {
    return (n_ - x) * std::max(term, last_) < 0x1p-56 * sum_ && ratio(x) < 1;
  }

  // Adds the terms from x up to `end`, given the first. Returns the term at `end`, or nothing if
  // the sum was complete before it.
  std::optional<double> add_run(double x, double end, double term) {
    while (x < end) {
      if (is_spent(x, term)) return std::nullopt;
      sum_ += term;
      term *= ratio(x++);
    }
    return term;
  }

  // Adds the integral of the terms from x to `end`. Returns false if the sum was complete before.
  bool add_integral(double x, double end) {
    constexpr auto& rule = gauss_rule<16>;
    while (x < end) {
      const double y = n_ - x;
      const double curvature = std::abs(a_ - 1) / (a_ + x) / x + std::abs(b_ - 1) / (b_ + y) / y;
      const double smooth_span =
          std::min({3 * x, 0.75 * y, 16 / std::abs(std::log(ratio(x))), 4 / std::sqrt(curvature)});
      const double width = std::min(std::ceil(smooth_span), end - x);
      Vec panel = 0.0, terms;
      for (std::size_t i = 0; i < rule.nodes.size(); i += lanes) {
        terms = vexp(law_.log_pmf(x, width * load(&rule.nodes[i])) - level_);
        panel = fma(terms, load(&rule.weights[i]), panel);
      }
      sum_ += width * reduce_add(panel);
      x += width;
      if (!(sum_ < infinity) || is_spent(x, terms.get(lanes - 1))) return false;
    }
    return true;
  }

  void add_before_last(double first, double first_term) {
    const bool is_short = n_ - first <= 4 * direct_terms;
    const double low = is_short ? n_ : first + direct_terms, high = n_ - direct_terms;
    const std::optional<double> at_low = add_run(first, low, first_term);
    if (is_short || !at_low) return;

    double term = *at_low;
    for (std::size_t j = 0; j < junction_terms; ++j) {
      sum_ += gregory_weights[j] * term;
      term *= ratio(low + static_cast<double>(j));
    }
    if (!add_integral(low, high)) return;

    const double at_high = term = std::exp(law_.log_pmf(high).get(0) - level_);
    for (std::size_t j = 0; j < junction_terms; ++j) {
      sum_ += gregory_weights[j] * term;
      term /= ratio(high - 1 - static_cast<double>(j));
    }
    add_run(high + 1, n_, at_high * ratio(high));
  }

  const BetaBinomial& law_;
  double a_, b_, n_, scale_;
  double level_, last_, sum_;
};

}  // namespace detail

// log P(X > j) for whole j, with the same shapes in every lane.
inline double log_tail(double j, const Shapes& shapes, double n) {
  if (j < 0) return 0;
  if (j >= n) return -infinity;
  if (j + 0.5 < n * (shapes.a / (shapes.a + shapes.b)).get(0)) {
    const double below = std::exp(detail::UpperSum({shapes.mirrored(), n}, n - j).log());
    if (below < 0.6) return std::log1p(-below);
  }
  return std::min(detail::UpperSum({shapes, n}, j + 1).log(), 0.0);
}

}  // namespace overallprior::OVERALLPRIOR_ISA

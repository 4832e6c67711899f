// The reference distance d(a | m, n) and the concentration a* that minimises it.
//
// d = Σ p(x)·KL(Beta(x + 1/2, n - x + 1/2) || Beta(x + a, n - x + b)), with b = (m - 1)a and p the
// predictive law of Jeffreys' prior. The terms are smooth away from x = 0 and x = n, so 48 at each
// end are added directly and the rest are an integral in log x, at a cost logarithmic in n.
//
// Domain: m >= 2, n <= 2^53, a >= 1e-300, m·a <= 1e280. The relative error is below 2e-13.
#pragma once

#include <cmath>

#include "multinomial/beta_divergence.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// Points and weights that give the expectation of a smooth function under p. Since p is symmetric,
// only the points up to n/2 are kept.
class PredictiveRule {
 public:
  explicit PredictiveRule(double n) : n_(n) {
    if (n <= 2 * (junction + junction_terms)) {
      for (int x = 0; 2 * x <= n; ++x) add(x, 2 * x == n ? 0.5 : 1);
    } else {
      for (int x = 0; x < junction; ++x) add(x, 1);
      for (const double weight : gregory_weights) add(static_cast<double>(size_), weight);
      add_integral();
    }
    while (size_ % lanes != 0) add(points_[size_ - 1], 0);
    for (std::size_t i = 0; i < size_; i += lanes) {
      const Vec x = load(&points_[i]), y = n - x;
      const Vec mass = vexp(gamma_ratio_rest(x) + gamma_ratio_rest(y)) /
                       (std::numbers::pi * sqrt((x + 1.0) * (y + 1.0)));
      store(load(&weights_[i]) * mass, &weights_[i]);
    }
  }

  double n() const { return n_; }

  // The expectation of function(x, n - x).
  template <class Function>
  double expect(const Function& function) const {
    Vec sum = 0.0;
    for (std::size_t i = 0; i < size_; i += lanes) {
      const Vec x = load(&points_[i]), y = n_ - x;
      sum = fma(load(&weights_[i]), function(x, y) + function(y, x), sum);
    }
    return reduce_add(sum);
  }

 private:
  static constexpr double junction = 48;
  // Room for the ends and the nine panels of n = 2^53.
  static constexpr std::size_t capacity = 64 + 9 * 16;

  // log(√(x + 1)·Γ(x + 1/2)/Γ(x + 1)).
  static Vec gamma_ratio_rest(Vec x) {
    return fma(x, vlog1p(-0.5 / (x + 1.0)), Vec(0.5)) +
           (stirling_remainder(x + 0.5) - stirling_remainder_above_one(x + 1.0));
  }

  void add(double x, double weight) {
    points_[size_] = x;
    weights_[size_++] = weight;
  }

  // Panels in log(x/junction) from n/2 down, narrow at first because of the singularity at n.
  void add_integral() {
    constexpr auto& rule = gauss_rule<16>;
    double top = std::log(n_ / (2 * junction));
    for (double widest = 1.75; top > 0; widest = std::min(widest + 1.5, 4.25)) {
      const double width = std::min(top, widest);
      top -= width;
      for (std::size_t i = 0; i < rule.nodes.size(); i += lanes, size_ += lanes) {
        const Vec x = junction * vexp(fma(load(&rule.nodes[i]), Vec(width), Vec(top)));
        store(x, &points_[size_]);
        store(x * width * load(&rule.weights[i]), &weights_[size_]);
      }
    }
  }

  double n_;
  std::size_t size_ = 0;
  std::array<double, capacity> points_{}, weights_{};
};

inline double reference_distance(double a, double m, const PredictiveRule& rule) {
  const double b = (m - 1) * a;
  const Vec da = a - 0.5, db = b - 0.5;
  return rule.expect([&](Vec x, Vec y) {
    const Vec left = x + 0.5, right = y + 0.5, left0 = x + a, right0 = y + b;
    // The differences hold the gap better than the ratios do, unless both ratios are small.
    const Mask shrunk = left0 < 0.5 * left && right0 < 0.5 * right;
    const Vec gap = select(shrunk, left0, da) / left - select(shrunk, right0, db) / right;
    return beta_kl({left, right, left0, right0, da, db, gap}, Mask(true));
  });
}

// Newton's method on the slope of d, as a function of v = m·a. The root lies between 0.72 and 1,
// and d is convex.
inline double optimal_concentration(double m, const PredictiveRule& rule) {
  // ψ(count + shape) - ψ(count + reference).
  const auto digamma_rise = [](Vec count, double shape, double reference) {
    const Vec from = count + reference, to = count + shape;
    return log_ratio(to / from, (shape - reference) / from) +
           (digamma_minus_log(to) - digamma_minus_log(from));
  };
  // ψ'(z)/divisor², which stays in range where ψ'(z) does not.
  const auto trigamma_over = [](Vec z, double divisor) {
    return (scaled_trigamma_excess(z) + z) / ((z * divisor) * (z * divisor));
  };
  const Vec n = rule.n();
  double v = 0.77 + 0.46 / m;
  for (int iteration = 0; iteration < 20; ++iteration) {
    const double a = v / m, b = v - a;
    const double slope = rule.expect([&](Vec x, Vec y) {
      return digamma_rise(x, a, 0.5) / m + digamma_rise(y, b, 0.5) * (1 - 1 / m);
    }) - digamma_rise(n, v, 1).get(0);
    const double curvature = rule.expect([&](Vec x, Vec y) {
      return trigamma_over(x + a, m) + trigamma_over(y + b, m / (m - 1));
    }) - trigamma(n + v).get(0);
    const double step = slope / curvature;
    v -= step;
    if (!(std::abs(step) > 1e-8)) break;  // The next step would be below 1e-15.
  }
  return v / m;
}

}  // namespace overallprior::OVERALLPRIOR_ISA

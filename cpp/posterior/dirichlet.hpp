// The posterior of z = log v under a symmetric Dirichlet with the hyperprior (22) or (24).
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "multinomial/likelihood.hpp"
#include "posterior/hyperprior.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

class DirichletPosterior {
 public:
  DirichletPosterior(Tables tables, Prior prior)
      : tables_(tables), prior_(tables, prior == Prior::hierarchical) {
    for (const Table& table : tables) {
      if (table.n > 1) scores_.emplace_back(table);
      seen_ += table.seen;
    }
  }

  // Panels whose log likelihood is the integral of the score from the peak.
  std::vector<Panel> panels(const Accuracy& accuracy) const {
    const Peak top = peak([&](Vec z) { return rough_slope(z); }, 0.5);
    std::vector<Panel> result;
    result.reserve(8);
    march(*this, top, {.accuracy = accuracy, .noise = 1e-14 * std::sqrt(seen_)}, result);
    return result;
  }

  double fill(Panel& panel, double direction, double carry) const {
    const double half = 0.5 * (panel.upper - panel.lower);
    NodeValues scores;
    for (std::size_t i = 0; i < panel_nodes; i += lanes) {
      const Vec z = nodes_of(panel, i);
      const Vec v = vexp(z);
      store(half * score(v), &scores[i]);
      store(prior_.log_density(v, z), &panel.log_density[i]);
    }
    const double gain = dot(scores, panel_rule.weights);
    panel.log_density = add_product(panel.log_density, scores, panel_rule.integral);
    for (double& value : panel.log_density) value += direction > 0 ? carry : carry - gain;
    return carry + direction * gain;
  }
  void reject() const {}

  // The log density up to a constant, by values: the error is a few ulp of K log n.
  [[gnu::flatten]] Vec log_density(Vec z) const {
    const Vec v = vexp(z);
    Vec sum = prior_.log_density(v, z);
    for (const Table& table : tables_) {
      if (table.n > 0) sum += log_scaled_likelihood(table, v / table.m, v, z);
    }
    return sum;
  }

  double noise_of_values() const { return 1e-14 * seen_; }

  // log_density(to) - log_density(from), by the score.
  double rise(double from, double to) const {
    const auto log_prior = [&](double z) {
      return prior_.log_density(vexp(Vec(z)), Vec(z)).get(0);
    };
    const int pieces = 1 + static_cast<int>(std::abs(to - from) / 4);
    const double width = (to - from) / pieces;
    double sum = log_prior(to) - log_prior(from);
    for (int i = 0; i < pieces; ++i) {
      const Panel panel = gauss_panel(from + i * width, from + (i + 1) * width);
      sum += dot(panel.weights, at_nodes(panel, [&](Vec z) { return score(vexp(z)); }));
    }
    return sum;
  }

  // What log_density exceeds the panels' values by.
  double offset(const std::vector<Panel>& panels) const {
    const Panel& first = panels.front();
    return log_density(nodes_of(first, 0)).get(0) - first.log_density[0];
  }

  // The partition's probability is (3) times m!/(m-K)! Π x!/n!. Π Γ(x)/Γ(n) is left out.
  // The panels must be normalised. A rough answer is within 0.25.
  double log_evidence(const std::vector<Panel>& panels, bool rough = false) const {
    double sum = offset(panels) - (rough ? prior_.rough_log_normaliser() : prior_.log_normaliser());
    for (const Table& table : tables_) {
      if (table.n == 0) continue;
      sum += log_distinct_share(table) - std::log(table.n);
      for (std::size_t i = 0; i < table.size(); ++i) {
        sum += table.cells_with(i) * std::log(table.count(i));
      }
    }
    return sum;
  }

  double best_strength(bool with_prior) const {
    const auto slope = [&](Vec z) {
      if (!with_prior) return score(vexp(z));
      // The prior as a density of v, by a central difference of order 4.
      constexpr double h = 4e-3;
      const auto change = [&](double by) {
        return prior_.log_density(vexp(z + by), z + by) - prior_.log_density(vexp(z - by), z - by);
      };
      return score(vexp(z)) + (8.0 * change(h) - change(2 * h)) / (12 * h) - 1.0;
    };
    return std::exp(peak(slope, 1e-11).at);
  }

 private:
  [[gnu::flatten]] Vec score(Vec v) const {
    Vec sum(0.0);
    for (const LikelihoodScore& table_score : scores_) sum += table_score(v);
    return sum;
  }

  Vec rough_slope(Vec z) const {
    const Vec v = vexp(z);
    return score(v) + prior_.rough_slope(v);
  }

  template <class Slope>
  Peak peak(const Slope& slope, double tolerance) const {
    const auto derivatives = [&](double z, double /*spacing*/) {
      constexpr double h = 1e-3;
      const auto values = evaluate_near(slope, z, std::array{0.0, h});
      return Derivatives{values[0], (values[1] - values[0]) / h};
    };
    return find_peak(derivatives, {rough_log_strength(tables_), 1e-9}, tolerance);
  }

  // log(m!/((m-K)! m^K)): the chance that K uniform draws fall in distinct cells.
  static double log_distinct_share(const Table& table) {
    if (std::isinf(table.m)) return 0;
    const double empty = table.empty();
    return (empty + 0.5) * std::log1p(table.seen / (empty + 1)) +
           table.seen * (std::log1p(1 / table.m) - 1) +
           (stirling_remainder(Vec(table.m + 1)) - stirling_remainder(Vec(empty + 1))).get(0);
  }

  Tables tables_;
  StrengthPrior prior_;
  std::vector<LikelihoodScore> scores_;
  double seen_ = 0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

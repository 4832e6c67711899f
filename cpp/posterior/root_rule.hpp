// One panel in place of a march, for the moments of a density close to a gamma law.
//
// In s = e^(z/2) such a density is nearly normal, so the midpoint rule with 16 nodes 0.85
// deviations apart integrates it to about 1e-8. A density that is e^(z/2) or e^(3z/2) times a
// smooth function of e^z is even in s, and the rule keeps its accuracy when it starts at s = 0.
#pragma once

#include <algorithm>
#include <cmath>

#include "posterior/marching.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

class RootRule {
 public:
  explicit RootRule(const Peak& peak) {
    const double root = std::exp(0.5 * peak.at);
    const double deviation = 0.5 * root * peak.width;
    const double centre = root * (1 - 0.25 * peak.width * peak.width);
    start_ = centre - 6.9 * deviation;
    step_ = 13.6 * deviation / panel_nodes;
    if (start_ < deviation) {
      start_ = 0;
      step_ = std::max(centre + 6.7 * deviation, 10.5 * deviation) / panel_nodes;
    }
  }

  bool starts_at_zero() const { return start_ == 0; }
  // The range in z.
  double lower() const { return 2 * std::log(start_); }
  double upper() const { return 2 * std::log(start_ + panel_nodes * step_); }

  // Sets the panel's nodes and weights. Its ends are its outer nodes.
  [[gnu::flatten]] void place(Panel& panel) const {
    for (std::size_t i = 0; i < panel_nodes; i += lanes) {
      const Vec root = start_ + (lane_numbers() + (static_cast<double>(i) + 0.5)) * step_;
      store(2.0 * vlog(root), &panel.nodes[i]);
      store(2 * step_ / root, &panel.weights[i]);
    }
    panel.lower = panel.nodes.front();
    panel.upper = panel.nodes.back();
  }

  struct Outcome {
    double log_integral;
    bool trusted;
  };

  // Trusted if under `error` of the mass lies beyond the ends, and the nodes resolve the peak. A
  // pole at s = ±i·pole adds an error that falls like exp(-2π pole/step).
  [[gnu::flatten]] Outcome judge(const Panel& panel, double error, double pole) const {
    const double top = highest(panel.log_density);
    NodeValues masses;
    Vec sum(0.0), squares(0.0);
    for (std::size_t i = 0; i < panel_nodes; i += lanes) {
      const Vec mass = masses_of(panel, i, top);
      store(mass, &masses[i]);
      sum += mass;
      squares = fma(mass, mass, squares);
    }
    const double total = reduce_add(sum);
    // The mass beyond an end, if it goes on falling as it has. It counts for more in a variance.
    const auto beyond = [&](double end, double before) {
      return end == 0 ? 0 : end < 0.3 * before ? 10 * end * end / before : HUGE_VAL;
    };
    const double below = starts_at_zero() ? 10 * masses[0] * std::exp(-6.28 * pole / step_)
                                          : beyond(masses[0], masses[1]);
    const double above = beyond(masses[panel_nodes - 1], masses[panel_nodes - 2]);
    // For a normal density, Σ mass² / total² is step / (2√π deviation).
    const bool resolved = reduce_add(squares) < 0.27 * total * total;
    return {top + std::log(total), resolved && std::max(below, above) < error * total};
  }

 private:
  double start_, step_;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

// The two-dimensional quadrature under heavy tails.
//
// Panels lie in y = log(1 - d), and at each of their nodes a line of panels lies in z = log w. (For
// a table of singletons the mass follows a ridge that spans log n e-folds of both.) For moments,
// one root rule is tried in each direction before a march.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "posterior/pitman_yor.hpp"
#include "posterior/root_rule.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// Integrates exp(make_line(y)(z)), which is the model's density or that times a likelihood.
template <class MakeLine>
class PitmanYorQuadrature {
 public:
  PitmanYorQuadrature(const PitmanYorModel& model, MakeLine make_line, const Accuracy& accuracy)
      : model_(model),
        make_line_(make_line),
        accuracy_(accuracy),
        strength_(model.guess().strength) {}

  std::vector<Panel> panels(bool resolve_conditional) {
    const JointPeak peak = find_joint_peak(make_line_, model_.guess());
    const Peak& gap = peak.gap;
    strength_ = peak.strength;
    const double inside = std::min(gap.at, -0.3 * gap.width);
    top_ = climb_line(make_line_, inside, strength_);
    central_strength_ = strength_;

    // No interpolant in y is needed. Entropy changes faster in y than in z, so the error is less.
    Layout layout{.accuracy = {accuracy_.depth, 0.3 * accuracy_.error,
                               accuracy_.everywhere ? 1e-5 : 1e-2, false},
                  .noise = model_.noise(),
                  .bound = 0};
    if (resolve_conditional) layout.widest = 4 * conditional_width(inside, 0.25 * gap.width);
    panels_.reserve(64);
    headrooms_.reserve(64);
    std::vector<Panel> outer;
    if (!try_root_rule(gap)) march(*this, gap, layout, outer);
    if (const std::vector<double> breaks = cap_crossings(); !breaks.empty()) {
      panels_.clear();
      layout.breaks = breaks;
      march(*this, gap, layout, outer);
    }
    return std::move(panels_);
  }

  // The log marginal density of y. Appends the line's panels.
  double integrate_line(double y) {
    ValueLine line{make_line_(y)};
    strength_ = line.peak(strength_, 0.5);
    const std::vector<double> breaks = model_.strength_breaks(std::exp(y));
    Layout layout{.accuracy = accuracy_, .noise = model_.noise(), .breaks = breaks};
    if (!accuracy_.everywhere) {  // A light line needs fewer digits.
      const double deficit = std::max(top_ - line.log_density(Vec(strength_.at)).get(0), 0.0);
      layout.accuracy.depth = std::max(accuracy_.depth - 0.8 * deficit, 8.0);
      layout.accuracy.error = std::min(accuracy_.error * std::exp(0.55 * deficit), 1e-4);
    }
    const std::size_t first = panels_.size();
    if (const RootRule rule(strength_); suits(rule, breaks)) {
      Panel& panel = panels_.emplace_back();
      rule.place(panel);
      line.fill(panel, 1, 0);
      // The nearest pole is at w = d - 1.
      const auto outcome = rule.judge(panel, layout.accuracy.error, std::exp(0.5 * y));
      if (outcome.trusted) return outcome.log_integral;
      panels_.pop_back();
    }
    march(line, strength_, layout, panels_);
    return log_integral(std::span(panels_).subspan(first));
  }

  double fill(Panel& outer, double direction, double /*carry*/) {
    accepted_ = panels_.size();
    strength_ = central_strength_;
    for (std::size_t step = 0; step < panel_nodes; ++step) {
      // Outward, so that each line's peak is a good guess at the next one's.
      const std::size_t i = direction > 0 ? step : panel_nodes - 1 - step;
      const double y = outer.nodes[i];
      const std::size_t first = panels_.size();
      outer.log_density[i] = integrate_line(y);
      headrooms_.emplace_back(y, model_.headroom(y, strength_));
      const double gap = std::exp(y);
      const double log_weight = std::log(outer.weights[i]);
      for (Panel& panel : std::span(panels_).subspan(first)) {
        panel.gap = gap;
        panel.log_weight = log_weight;
        for (double& value : panel.log_density) value += log_weight;
      }
    }
    return 0;
  }
  void reject() { panels_.resize(accepted_); }

 private:
  bool try_root_rule(const Peak& gap) {
    const RootRule rule(gap);
    if (rule.starts_at_zero() || rule.upper() >= 0 || !suits(rule, {})) return false;
    Panel outer;
    rule.place(outer);
    fill(outer, 1, 0);
    if (rule.judge(outer, accuracy_.error, 0).trusted) return true;
    reject();
    return false;
  }

  // Integrating over w rounds the kink that the cap puts in every summary, but only over the width
  // of a line. Where the lines pass through the cap faster than their spacing shows, panels in y
  // must end before, at and after it.
  std::vector<double> cap_crossings() {
    std::ranges::sort(headrooms_);
    std::vector<double> crossings;
    for (std::size_t i = 1; i < headrooms_.size(); ++i) {
      const auto [left, left_room] = headrooms_[i - 1];
      const auto [right, right_room] = headrooms_[i];
      if (std::abs(right_room - left_room) < 0.5) continue;
      for (const double level : {-999.0, -2.5, 0.0, 2.5}) {
        if ((left_room < level) == (right_room < level)) continue;
        double inner = left, outer = right;
        for (int halving = 0; halving < 14; ++halving) {
          const double y = 0.5 * (inner + outer);
          climb_line(make_line_, y, strength_);
          ((model_.headroom(y, strength_) < level) == (left_room < level) ? inner : outer) = y;
        }
        crossings.push_back(inner);
      }
    }
    return crossings;
  }

  bool suits(const RootRule& rule, std::span<const double> breaks) const {
    return !accuracy_.everywhere && std::ranges::none_of(breaks, [&](double point) {
      return point < rule.upper() && point > rule.lower();
    });
  }

  // The width in y at the central strength.
  double conditional_width(double y, double h) const {
    const auto at = [&](double point) { return make_line_(point)(Vec(strength_.at)).get(0); };
    return 1 / std::sqrt(std::max(-from_values({at(y - h), at(y), at(y + h)}, h).curvature, 1.0));
  }

  const PitmanYorModel& model_;
  MakeLine make_line_;
  Accuracy accuracy_;
  Peak strength_, central_strength_;
  double top_ = -HUGE_VAL;
  std::vector<Panel> panels_;
  std::vector<std::pair<double, double>> headrooms_;  // y, and the headroom of its line
  std::size_t accepted_ = 0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

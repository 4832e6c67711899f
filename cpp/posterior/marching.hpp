// Lays Gauss panels outward from the peak of a smooth log density with one peak.
//
// A whole fit has a few microseconds, so this uses what the general engine in quadrature/ cannot
// assume: one peak, and a shape close to that of a log-gamma variable. Most fits take two panels.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <stdexcept>
#include <vector>

#include "posterior/panel_rule.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

struct Derivatives {
  double slope, curvature;
};

struct Peak {
  double at = 0;
  double width = 1;  // 1/sqrt(-curvature), at most 1
};

// Newton's method in a trust region, up to `bound`. derivatives(z, h) may difference over h. Stops
// once a step is below `tolerance` widths.
template <class Function>
Peak find_peak(const Function& derivatives, Peak peak, double tolerance, double bound = HUGE_VAL) {
  double reach = 1;
  double last_step = 0;
  for (int iteration = 0; iteration < 200; ++iteration) {
    const double spacing = 0.25 * peak.width;
    const double z = std::min(peak.at, bound - 1.01 * spacing);
    const auto [slope, curvature] = derivatives(z, spacing);
    peak.width = 1 / std::sqrt(std::max(-curvature, 1.0));
    if (slope * last_step < 0) reach = 0.5 * std::abs(last_step);
    const bool within_reach = std::abs(slope) < -curvature * reach;
    const double step = within_reach ? -slope / curvature : std::copysign(reach, slope);
    if (!within_reach && slope * last_step > 0) reach *= 2;
    const double next = std::min(z + step, bound);
    const bool settled = std::abs(next - peak.at) <= tolerance * peak.width;
    peak.at = next;
    last_step = step;
    if (settled && spacing <= peak.width) break;
  }
  return peak;
}

// function(z + offsets), for any number of lanes.
template <std::size_t size, class Function>
std::array<double, size> evaluate_near(const Function& function, double z,
                                       const std::array<double, size>& offsets) {
  std::array<double, size> values{};
  for (std::size_t i = 0; i < size; i += lanes) {
    store(function(z + load(&offsets[i], size - i)), &values[i], size - i);
  }
  return values;
}

inline Derivatives from_values(const std::array<double, 3>& values, double h) {
  return {(values[2] - values[0]) / (2 * h), (values[2] - 2 * values[1] + values[0]) / (h * h)};
}

struct Accuracy {
  double depth;      // go on until the log density is this far below its peak
  double error;      // of a panel's integral, as the Lobatto rule shows it
  double roughness;  // the last Legendre coefficients of the log density
  bool everywhere;   // or only in proportion to the density
};

struct Layout {
  Accuracy accuracy{};
  double noise = 0;  // the log density's own rounding error
  double bound = HUGE_VAL;
  double widest = HUGE_VAL;
  // NOLINTNEXTLINE(readability-redundant-member-init): GCC asks for it, if a caller leaves it out
  std::span<const double> breaks = {};  // panels end there
};

// What a panel's values show, as seen marching in `direction`.
struct PanelProfile {
  [[gnu::flatten]] PanelProfile(const Panel& panel, double direction)
      : top(highest(panel.log_density)) {
    NodeValues values = panel.log_density;
    for (double& value : values) value -= top;
    const NodeValues between = add_product({}, values, panel_rule.to_lobatto);
    Vec mass(0.0), mass_error(0.0), moment_error(0.0);
    for (std::size_t i = 0; i < panel_nodes; i += lanes) {
      const Vec gauss = load(&panel_rule.weights[i]) * vexp(load(&values[i]));
      const Vec lobatto = load(&panel_rule.lobatto_weights[i]) * vexp(load(&between[i]));
      mass += gauss;
      mass_error += lobatto - gauss;
      moment_error +=
          lobatto * load(&panel_rule.lobatto_nodes[i]) - gauss * load(&panel_rule.nodes[i]);
    }
    // Either difference may vanish by chance, but not both.
    error = std::max(std::abs(reduce_add(mass_error)), 0.25 * std::abs(reduce_add(moment_error))) /
            reduce_add(mass);
    range = -std::min(between.front(), between.back());
    roughness = std::abs(dot(values, panel_rule.coefficient[panel_nodes - 1])) +
                std::abs(dot(values, panel_rule.coefficient[panel_nodes - 2]));
    const double last = direction > 0 ? between.back() : between.front();
    const double length = 0.5 * (panel.upper - panel.lower) * (1 + panel_rule.nodes[1]);
    descent = ((direction > 0 ? values[panel_nodes - 2] : values[1]) - last) / length;
    end = top + last;
  }

  double top, end, descent, range, error, roughness;
};

// Appends the panels on one side of `start`, and raises `top` to the highest value met.
//
// line.fill(panel, direction, carry) sets the log density and returns the carry for the panel
// beyond; a line that integrates its slope keeps its running value there.
template <class Line>
void march_side(Line& line, double start, double direction, double width, const Layout& layout,
                double& top, std::vector<Panel>& panels) {
  const Accuracy& accuracy = layout.accuracy;
  double edge = start;
  double carry = 0;
  int retries = 0;
  for (int attempt = 0; attempt < 100'000; ++attempt) {
    const double planned = edge + direction * std::min(width, layout.widest);
    double far = std::min(planned, layout.bound);
    for (const double point : layout.breaks) {
      if ((point - edge) * direction > 0 && (far - point) * direction > 0) far = point;
    }
    Panel panel = gauss_panel(std::min(edge, far), std::max(edge, far));
    const double next_carry = line.fill(panel, direction, carry);
    const PanelProfile profile(panel, direction);
    if (!std::isfinite(profile.range)) break;

    const double deficit = top - profile.top - (accuracy.everywhere ? 35 : 0);
    const double lenience = deficit > 2 ? std::exp(0.6 * std::min(deficit, 20.0)) : 1;
    const double excess =
        std::max(profile.error / (accuracy.error * lenience + layout.noise),
                 profile.roughness / (accuracy.roughness * lenience + layout.noise));
    const bool too_steep = profile.range > 45 * (1 + layout.noise);
    // Rounding noise beyond the estimate must not shrink a panel for ever.
    if (too_steep || (excess > 1 && retries++ < 8)) {
      const double shrink = too_steep ? std::sqrt(25 / profile.range) : std::pow(excess, -0.1);
      width = (panel.upper - panel.lower) * std::clamp(0.9 * shrink, 0.2, 0.8);
      line.reject();
      continue;
    }
    panels.push_back(panel);
    top = std::max(top, profile.top);
    // A long tail needs more depth, for second moments of what grows along it.
    const double distance = std::abs(far - start);
    const double to_go = accuracy.depth + std::min(0.25 * distance, 8.0) - (top - profile.end);
    if (far == layout.bound || (to_go <= 0 && profile.descent > -layout.noise)) return;
    if (far == planned) width = std::max(2 * width, std::min(distance, 4.0));
    if (profile.descent > 0) width = std::min(width, std::min(to_go + 4, 24.0) / profile.descent);
    width = std::max(width, 1e-3 * distance);
    edge = far;
    carry = next_carry;
    retries = 0;
  }
  throw std::runtime_error("the posterior's quadrature did not converge");
}

template <class Line>
void march(Line& line, const Peak& peak, const Layout& layout, std::vector<Panel>& panels) {
  // A log-gamma density of this width falls by `fall` at about these distances from its peak.
  const double fall = std::min(layout.accuracy.depth + 5, 27.0);
  const double r = fall * peak.width * peak.width;
  const double above = std::log1p(r + std::sqrt(2 * r));
  const double below = std::min(std::sqrt(r * (2 + 0.5 * r)), 7.0);
  const double start = layout.bound - peak.at < peak.width ? layout.bound : peak.at;
  // Panels for the tails start narrower, so their nodes are a check on those for moments.
  const double share = layout.accuracy.everywhere ? 0.7 : 1;
  double top = -HUGE_VAL;
  if (start < layout.bound) march_side(line, start, 1, share * above, layout, top, panels);
  march_side(line, start, -1, share * below + (start - peak.at), layout, top, panels);
}

// A line given by the values of its log density.
template <class Function>
struct ValueLine {
  Function log_density;

  double fill(Panel& panel, double /*direction*/, double /*carry*/) const {
    panel.log_density = at_nodes(panel, log_density);
    return 0;
  }
  void reject() const {}

  Peak peak(const Peak& guess, double tolerance) const {
    const auto derivatives = [&](double z, double h) {
      return from_values(evaluate_near(log_density, z, std::array{-h, 0.0, h}), h);
    };
    return find_peak(derivatives, guess, tolerance);
  }
};

template <class Function>
ValueLine(Function) -> ValueLine<Function>;

}  // namespace overallprior::OVERALLPRIOR_ISA

#include "quadrature/panel.hpp"

#include <algorithm>

namespace overallprior::quadrature {
namespace {

// The rule is exact to degree 31, so its error is about the square of the roughness at degree 15.
constexpr double gauss_roughness = 1e-6;
constexpr double widest_range = 24;  // of the log density under one rule
constexpr double negligible = 38;    // e-folds

Values log_density_at_nodes(const Panel& panel, Interval part) {
  const double start = panel.position(part.lower);
  const double half = (part.upper - part.lower) / panel.width();
  Values x = gauss_rule().nodes;
  for (double& node : x) node = start + half * (1 + node);
  return panel.shape(x);
}

struct Estimate {
  double log_mass;  // an upper bound unless resolved
  bool resolved;
  bool rising;
};

Estimate estimate(const Panel& panel, Interval part) {
  Values values = log_density_at_nodes(panel, part);
  const double width = part.upper - part.lower;
  double least = values[0];
  double most = values[0];
  for (const double value : values) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const bool rising = values.back() > values.front();
  const double middle = part.lower + width / 2;
  const bool indivisible = width < 4 * epsilon * panel.width() || middle == part.lower ||
                           middle == part.upper || !std::isfinite(most - least);
  if (most - least > widest_range && !indivisible) {
    return {most + 0.05 * (most - least) + std::log(width), false, rising};
  }
  double mean = 0;
  for (std::size_t i = 0; i < order; ++i) {
    values[i] = std::exp(values[i] - most);
    mean += gauss_rule().weights[i] / 2 * values[i];
  }
  const double tolerance = gauss_roughness * mean + 64 * epsilon * std::abs(most);
  return {most + std::log(mean) + std::log(width), indivisible || roughness(values) < tolerance,
          rising};
}

// Adds to log_sum, taking the denser half first so that the other can often be skipped.
double accumulate(const Panel& panel, Interval part, double log_sum) {
  const Estimate whole = estimate(panel, part);
  if (whole.resolved) return log_add(log_sum, whole.log_mass);
  if (whole.log_mass <= log_sum - negligible) return log_sum;
  const double middle = part.lower + (part.upper - part.lower) / 2;
  Interval first{part.lower, middle};
  Interval second{middle, part.upper};
  if (whole.rising) std::swap(first, second);
  return accumulate(panel, second, accumulate(panel, first, log_sum));
}

// The distance over which a density of constant log slope gathers `reach` times its first value.
double exponential_step(double reach, double slope) {
  const double growth = reach * slope;
  return std::abs(growth) < epsilon ? reach : std::log1p(growth) / slope;
}

double invert_power(const Panel& panel, Side from, double log_mass) {
  double share = std::min(log_mass - panel.shape(0), 0.0);
  if (from != panel.pole) share = log_complement(share);
  const double distance = panel.width() * std::exp(share / panel.power);
  return panel.pole == Side::lower ? panel.lower + distance : panel.upper - distance;
}

}  // namespace

double Panel::log_mass(Side from, double u) const {
  if (power > 0) {
    const double share = power * std::log((pole == Side::lower ? u - lower : upper - u) / width());
    return shape(0) + (from == pole ? share : log_complement(share));
  }
  const Interval part = from == Side::lower ? Interval{lower, u} : Interval{u, upper};
  return part.lower < part.upper ? accumulate(*this, part, -infinity) : -infinity;
}

// Each step solves for a density with the local log slope, which converges cubically. Far from
// the answer it is Newton's on the log of the mass, and bisection if either leaves the bracket.
double Panel::invert(Side from, double log_base, double log_target) const {
  const double edge = from == Side::lower ? lower : upper;
  if (log_target <= log_base) return edge;
  const double wanted = log_target + log_complement(log_base - log_target);
  if (power > 0) return invert_power(*this, from, wanted);

  const double sign = from == Side::lower ? 1 : -1;
  const double rise = shape(sign) - shape(-sign);
  const double first = exponential_step(std::exp(wanted - shape(-sign) - std::log(width())), rise);
  double u = edge + sign * width() * (first < 1 ? first : 0.9);
  if (u == edge) return u;
  Interval bracket{lower, upper};
  for (int iteration = 0; iteration < 100; ++iteration) {
    const double held = log_mass(from, u);
    const double gap = wanted - held;
    (sign * gap > 0 ? bracket.lower : bracket.upper) = u;
    const double reach = std::exp(held - shape(position(u)) - std::log(width()));
    const double slope = 2 * sign * shape.slope(position(u));
    double step = exponential_step(reach * std::expm1(gap), slope);
    if (std::abs(gap) > 3 || !std::isfinite(step)) step = reach * gap;
    const double next = u + sign * step * width();
    if (next == u || (std::abs(gap) < 1e-5 && std::abs(step) < 1e-5)) {
      return std::clamp(next, lower, upper);
    }
    const bool inside = next > bracket.lower && next < bracket.upper;
    u = inside ? next : bracket.lower + (bracket.upper - bracket.lower) / 2;
    if (u == bracket.lower || u == bracket.upper) break;
  }
  return u;
}

void Panel::divide(Interval part, double log_floor, std::vector<Interval>& cells) const {
  const Estimate whole = power > 0 ? Estimate{shape(0), true, false} : estimate(*this, part);
  if (!(whole.log_mass >= log_floor)) return;
  if (whole.resolved) return cells.push_back(part);
  const double middle = part.lower + (part.upper - part.lower) / 2;
  divide({part.lower, middle}, log_floor, cells);
  divide({middle, part.upper}, log_floor, cells);
}

void Panel::rule(Interval cell, Values& distances, Values& log_weights) const {
  const GaussRule& gauss = gauss_rule();
  const double span = cell.upper - cell.lower;
  if (power > 0) {
    log_weights.fill(log_mass(pole, pole == Side::lower ? cell.upper : cell.lower));
    const double nearer = log_mass(pole, pole == Side::lower ? cell.lower : cell.upper);
    for (double& value : log_weights) value += log_complement(nearer - value);
  } else {
    log_weights = log_density_at_nodes(*this, cell);
    for (double& value : log_weights) value += std::log(span);
  }
  for (std::size_t i = 0; i < order; ++i) {
    distances[i] = span / 2 * (1 + gauss.nodes[i]);
    log_weights[i] += std::log(gauss.weights[i] / 2);
  }
}

}  // namespace overallprior::quadrature

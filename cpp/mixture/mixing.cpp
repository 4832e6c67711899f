#include "mixture/mixing.hpp"

#include <algorithm>
#include <numbers>

namespace overallprior::mixture {
namespace {

using quadrature::infinity;
using quadrature::Side;

// Functions of e^z have poles π from the real line; at this width the rule still gives 1e-12.
constexpr double widest_segment = 6;
// Below this a log quantile overflows.
constexpr double least_shape = 2e-307;
// Beyond this a beta is narrower than the spacing of doubles.
constexpr double greatest_precision = 1e31;

double shape_at(AffineShape shape, double offset, double strength) {
  return offset + shape.constant + shape.slope * strength;
}

// U times its share: the mean, 1 - mean, and the variance over the mean.
struct Product {
  double mean;
  double complement;
  double dispersion;
};

Product product(double alpha, double beta, double spread, double cells) {
  const double sum = alpha + beta;
  const double mean = alpha / sum;
  const double dispersion = beta / sum / (sum + 1);
  if (cells == 1) return {mean, beta / sum, dispersion};
  const double others = 1 - 1 / cells;
  return {mean / cells, beta / sum + mean * others,
          dispersion / cells + (mean + dispersion) * others / (spread + 1)};
}

}  // namespace

Mixing::Mixing(std::vector<MixingPanel> panels, double cells)
    : panels_(std::move(panels)), cells_(cells) {
  segments_.reserve(2 * panels_.size());
  for (const MixingPanel& panel : panels_) {
    divide(panel, {panel.density.lower, panel.density.upper}, 0);
  }
  double mass = 0;
  for (const Segment& segment : segments_) {
    for (const double log_weight : segment.log_weights) mass += std::exp(log_weight);
  }
  log_mass_ = std::log(mass);
  for (Segment& segment : segments_) {
    for (double& log_weight : segment.log_weights) log_weight -= log_mass_;
  }
  std::ranges::stable_sort(segments_, std::greater{},
                           [](const Segment& segment) { return segment.log_weights[order / 2]; });
}

void Mixing::divide(const MixingPanel& panel, Interval part, int level) {
  const double width = part.upper - part.lower;
  if (width <= widest_segment) {
    const Segment whole = segment(panel, part);
    Values weights = whole.log_weights;
    double mass = 0;
    for (std::size_t i = 0; i < order; ++i) {
      mass += weights[i] = std::exp(weights[i]);
      weights[i] *= 2 / quadrature::gauss_rule().weights[i];
    }
    const double roughness = quadrature::roughness(weights);
    if (level > 12 || !(roughness * roughness > 1e-9 * mass)) return segments_.push_back(whole);
  }
  divide(panel, {part.lower, part.lower + width / 2}, level + 1);
  divide(panel, {part.lower + width / 2, part.upper}, level + 1);
}

Segment Mixing::segment(const MixingPanel& panel, Interval part) const {
  Segment result{&panel, part, {}, {}, {}};
  Values distances{};
  panel.density.rule(part, distances, result.log_weights);
  const double first = std::exp(part.lower);
  for (std::size_t i = 0; i < order; ++i) {
    result.log_weights[i] -= log_mass_;
    result.strengths[i] = first * std::exp(distances[i]);
  }
  if (is_shared()) {
    for (double& distance : distances) distance = panel.density.position(part.lower + distance);
    result.spreads = panel.log_spread(distances);
    for (double& spread : result.spreads) spread = std::exp(spread);
  }
  return result;
}

// A share's first shape sets the power of the density at 0, and so every quantile when it is
// small. When it is large, the shape that gives the exact variance serves better. The two agree
// where the product is itself a beta.
Shapes Mixing::shapes(const Segment& segment, Offsets offsets) const {
  Shapes result{};
  for (std::size_t i = 0; i < order; ++i) {
    double alpha = shape_at(segment.panel->alpha, offsets.alpha, segment.strengths[i]);
    double beta = shape_at(segment.panel->beta, offsets.beta, segment.strengths[i]);
    if (is_shared()) {
      const auto [mean, complement, dispersion] = product(alpha, beta, segment.spreads[i], cells_);
      const double sum_at_zero = std::min(segment.spreads[i], alpha * cells_) * (1 + beta / alpha);
      const double power = sum_at_zero * mean;
      const double kept = 1 / (1 + 16 * power * power);
      const double sum =
          kept * sum_at_zero + (1 - kept) * std::max(complement / dispersion - 1, 0.0);
      alpha = sum * mean;
      beta = sum * complement;
    }
    const double smaller = std::min(alpha, beta);
    const double shrink = smaller > greatest_precision ? greatest_precision / smaller : 1;
    result.alpha[i] = std::max(alpha * shrink, least_shape);
    result.beta[i] = std::max(beta * shrink, least_shape);
  }
  return result;
}

Moments Mixing::moments(Offsets offsets) const {
  const auto average = [&](const auto& function) {
    double sum = 0;
    for (const Segment& segment : segments_) {
      for (std::size_t i = 0; i < order; ++i) {
        const double strength = segment.strengths[i];
        sum += std::exp(segment.log_weights[i]) *
               function(product(shape_at(segment.panel->alpha, offsets.alpha, strength),
                                shape_at(segment.panel->beta, offsets.beta, strength),
                                segment.spreads[i], cells_));
      }
    }
    return sum;
  };
  // Measured from the nearer end and in units of the mean, nothing cancels or underflows.
  const double mean = average([](Product part) { return part.mean; });
  const double near = mean < 0.5 ? mean : average([](Product part) { return part.complement; });
  if (near == 0) return {std::min(mean, 1.0), 0};
  const double scaled_variance = average([&](Product part) {
    const double gap = (mean < 0.5 ? part.mean : part.complement) - near;
    return part.dispersion * (part.mean / near) + gap * (gap / near);
  });
  return {mean < 0.5 ? mean : 1 - near, std::sqrt(scaled_variance) * std::sqrt(near)};
}

// Betas with a pole and a negligible weight are left out.
std::vector<Mixing::Excess> Mixing::excesses(Offsets offsets, Side end) const {
  std::vector<Excess> found;
  for (const Segment& segment : segments_) {
    const Shapes shared = shapes(segment, offsets);
    for (std::size_t i = 0; i < order; ++i) {
      const double strength = segment.strengths[i];
      Excess excess{segment.log_weights[i], shared.alpha[i] - 1, shared.beta[i] - 1};
      if (!is_shared()) {
        excess.near = shape_at(segment.panel->alpha, offsets.alpha - 1, strength);
        excess.far = shape_at(segment.panel->beta, offsets.beta - 1, strength);
      }
      if (end == Side::upper) std::swap(excess.near, excess.far);
      if (excess.log_weight > -30 || std::min(excess.near, excess.far) >= 0)
        found.push_back(excess);
    }
  }
  return found;
}

double Mixing::log_density_at_end(Offsets offsets, Side end) const {
  double sum = -infinity;
  for (const auto [log_weight, near, far] : excesses(offsets, end)) {
    if (near < 0) return infinity;
    if (near == 0) sum = quadrature::log_add(sum, log_weight + std::log1p(far));
  }
  return sum;
}

// A shape below 1 puts a pole at its end. With a shape just above 1 the top is too flat to find by
// its values. But the odds there are E[near] / E[far] over the betas given the point, and those
// weights, taken to second order in `near`, hardly depend on the point.
double Mixing::edge_mode(Offsets offsets) const {
  std::vector<Excess> betas = excesses(offsets, Side::lower);
  const double least_near = std::ranges::min(betas, {}, &Excess::near).near;
  const double least_far = std::ranges::min(betas, {}, &Excess::far).far;
  const double sign = least_near <= least_far ? 1 : -1;
  if (std::min(least_near, least_far) < 0) return -sign * infinity;
  double near_sum = 0;
  double far_sum = 0;
  double weight_sum = 0;
  const double scale = 1 + std::max(betas.front().near, betas.front().far);
  const auto sum_at = [&](double odds) {
    near_sum = far_sum = weight_sum = 0;
    for (auto [log_weight, near, far] : betas) {
      if (sign < 0) std::swap(near, far);
      // The log of θ^near (1 - θ)^far / (B(1 + near, 1 + far) (1 + far)).
      const double gammas = std::log(far + 1.5 + near / 2) + std::numbers::egamma - 0.822 * near;
      const double local =
          odds > 0 ? near * (std::log(odds) + gammas) - (near + far) * std::log1p(odds) : 0;
      const double weight = std::exp(log_weight + local) * ((1 + far) / scale);
      weight_sum += weight;
      near_sum += weight * near;
      far_sum += weight * (far / scale);
    }
    return near_sum > 0 ? near_sum / far_sum / scale : 0;
  };
  double odds = sum_at(0);
  if (odds > 3e-4 / scale) return quadrature::not_a_number;
  for (int step = 0; step < 3; ++step) odds = sum_at(odds);
  // A far tail of great strengths makes the odds small too, though no shape is near 1.
  return near_sum <= 1e-3 * weight_sum ? sign * std::log(odds) : quadrature::not_a_number;
}

}  // namespace overallprior::mixture

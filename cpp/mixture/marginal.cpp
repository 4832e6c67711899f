#include "mixture/marginal.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior::mixture {
namespace {

using quadrature::infinity;
using quadrature::Side;

constexpr double first_depth = 36;           // enough for a 99.9 % interval
constexpr double farthest_log_odds = 5e306;  // beyond lie the shapes too small to represent
constexpr std::size_t most_kept = 2048;

// Centres the frame on the heaviest beta, and stretches it over the betas' widths and places.
Frame choose_frame(const Mixing& mixing, Offsets offsets) {
  const auto& segments = mixing.segments();
  const Shapes heaviest = mixing.shapes(segments.front(), offsets);
  const double alpha = heaviest.alpha[order / 2];
  const double beta = heaviest.beta[order / 2];
  Frame frame;
  frame.odds = (alpha + 1) / (beta + 1);
  double variance = 1 / (alpha + 1) + 1 / (beta + 1);
  const std::size_t stride = 1 + segments.size() / 16;
  for (std::size_t k = 0; k < segments.size(); k += stride) {
    const double weight = 10 * std::exp(segments[k].log_weights[order / 2]);
    if (weight < 1e-4) break;
    const Shapes shapes = mixing.shapes(segments[k], offsets);
    for (const std::size_t i : {order / 4, 3 * order / 4}) {
      const double distance = std::log((shapes.alpha[i] + 1) / (shapes.beta[i] + 1) / frame.odds);
      variance += weight * static_cast<double>(stride) / 2 * distance * distance;
    }
  }
  frame.stretch = 8 * std::sqrt(variance);
  quadrature::Domain& domain = frame.domain;
  domain.lower_depth = domain.upper_depth = first_depth;
  domain.scale = 0.125;
  domain.noise = std::min(100 * quadrature::epsilon * std::sqrt(std::min(alpha, beta)), 1e-6);
  // A tiny shape puts its mass at log odds of about its reciprocal.
  const double left = -std::asinh(1 / (alpha * frame.stretch));
  const double right = std::asinh(1 / (beta * frame.stretch));
  if (std::min(alpha, beta) < 0.1) {
    domain.centre = alpha < beta ? left : right;
    domain.scale = 0.5;
  }
  if (std::max(alpha, beta) < 0.1) domain.breaks = {left, 0, right};
  return frame;
}

double softplus(double x) { return quadrature::log_add(x, 0); }

}  // namespace

Marginal::Marginal(const Mixing& mixing, Offsets offsets)
    : mixing_(mixing),
      offsets_(offsets),
      frame_(choose_frame(mixing, offsets)),
      law_(frame_.domain) {}

quadrature::LogDensity Marginal::density() const {
  return dispatch<DensityKernels>().log_density(mixing_, offsets_, frame_);
}

double Marginal::position(double theta) const {
  if (theta <= 0 || theta >= 1) return theta <= 0 ? -infinity : infinity;
  const double odds = theta / (1 - theta);
  const double ratio = odds / frame_.odds;
  const double delta =
      std::isnormal(ratio) ? std::log(ratio) : std::log(odds) - std::log(frame_.odds);
  return std::asinh(delta / frame_.stretch);
}

double Marginal::log_odds(double u) const {
  return std::log(frame_.odds) + frame_.stretch * std::sinh(u);
}

// log dθ/du.
double Marginal::log_jacobian(double u) const {
  const double y = log_odds(u);
  return std::log(frame_.stretch * std::cosh(u)) - softplus(y) - softplus(-y);
}

void Marginal::answer(Query query, std::span<const double> points, std::span<double> out) {
  const quadrature::LogDensity log_density = density();
  if (is_quantile(query)) {
    if (query != Query::quantile_above) {
      law_.quantiles(log_density, Side::lower, points, out.first(points.size()));
    }
    if (query != Query::quantile_below) {
      law_.quantiles(log_density, Side::upper, points, out.last(points.size()));
    }
    const double centre = std::log(frame_.odds);
    for (double& u : out) {
      u = centre + frame_.stretch * std::sinh(u);
      if (std::abs(u) > farthest_log_odds) u *= infinity;
    }
    return;
  }
  std::vector<double> where(points.size());
  std::ranges::transform(points, where.begin(), [&](double theta) { return position(theta); });
  if (query != Query::log_density) {
    return law_.log_tails(log_density, query == Query::log_below ? Side::lower : Side::upper, where,
                          out);
  }
  parallel_for(out.size(), 4096, [&](std::size_t begin, std::size_t end) {
    density()(std::span(where).subspan(begin, end - begin), out.subspan(begin, end - begin));
  });
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double theta = points[i];
    if (theta == 0 || theta == 1) {
      out[i] = mixing_.log_density_at_end(offsets_, theta == 0 ? Side::lower : Side::upper);
    } else if (!(theta < 0 || theta > 1)) {
      out[i] -= log_jacobian(where[i]);
    }
  }
}

double Marginal::mode() {
  const double at_edge = mixing_.edge_mode(offsets_);
  if (!std::isnan(at_edge)) return at_edge;
  const quadrature::LogDensity log_density = density();
  const quadrature::LogDensity height = [&](std::span<const double> where, std::span<double> out) {
    log_density(where, out);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] -= log_jacobian(where[i]);
  };
  return log_odds(law_.table(log_density).highest(height, first_depth - 8));
}

Marginals::Marginals(std::vector<MixingPanel> panels, double cells,
                     std::span<const double> alpha_offsets, std::span<const double> beta_offsets,
                     std::span<std::int64_t> numbers)
    : mixing_(std::move(panels), cells) {
  const auto hash = [](Offsets offsets) {
    return std::bit_cast<std::uint64_t>(offsets.alpha + 0.0) +
           31 * std::bit_cast<std::uint64_t>(offsets.beta + 0.0);
  };
  std::unordered_map<Offsets, std::int64_t, decltype(hash)> seen;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Offsets offsets{alpha_offsets[i], beta_offsets[i]};
    const auto [entry, is_new] = seen.try_emplace(offsets, std::ssize(offsets_));
    if (is_new) offsets_.push_back(offsets);
    numbers[i] = entry->second;
  }
  if (size() <= most_kept) kept_.resize(size());
}

std::shared_ptr<Marginal> Marginals::marginal(std::size_t i) {
  if (kept_.empty()) return std::make_shared<Marginal>(mixing_, offsets_[i]);
  const std::lock_guard lock(mutex_);
  if (!kept_[i]) kept_[i] = std::make_shared<Marginal>(mixing_, offsets_[i]);
  return kept_[i];
}

std::size_t Marginals::chunk() const { return 1 + 64 / mixing_.segments().size(); }

void Marginals::answer(Query query, std::span<const std::int64_t> starts,
                       std::span<const double> points, std::span<double> out) {
  const std::size_t each = query == Query::interval ? 2 : 1;
  parallel_for(size(), chunk(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const auto first = static_cast<std::size_t>(starts[i]);
      const auto count = static_cast<std::size_t>(starts[i + 1]) - first;
      if (count == 0) continue;
      marginal(i)->answer(query, points.subspan(first, count),
                          out.subspan(each * first, each * count));
    }
  });
}

void Marginals::modes(std::span<double> out) {
  parallel_for(size(), chunk(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) out[i] = marginal(i)->mode();
  });
}

void Marginals::moments(std::span<double> means, std::span<double> deviations) const {
  parallel_for(size(), 16 * chunk(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const Moments found = mixing_.moments(offsets_[i]);
      means[i] = found.mean;
      deviations[i] = found.deviation;
    }
  });
}

}  // namespace overallprior::mixture

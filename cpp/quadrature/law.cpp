#include "quadrature/law.hpp"

#include <algorithm>
#include <stdexcept>

#include "runtime/threads.hpp"

namespace overallprior::quadrature {
namespace {

constexpr double deepest = 1e299;
constexpr double underflow = -800;  // a log whose exponential is 0

}  // namespace

const Table& Law::table(const LogDensity& log_density) {
  return *deepened(log_density, domain_.lower_depth, domain_.upper_depth);
}

const Table* Law::deepened(const LogDensity& log_density, double lower_depth, double upper_depth) {
  const std::pair key{lower_depth, upper_depth};
  std::unique_lock lock(mutex_);
  auto found = tables_.find(key);
  if (found == tables_.end()) {
    lock.unlock();  // The density may wait for Python's lock.
    Domain domain = domain_;
    domain.lower_depth = lower_depth;
    domain.upper_depth = upper_depth;
    const bool is_first = key == std::pair{domain_.lower_depth, domain_.upper_depth};
    std::optional<Table> built;
    try {
      built.emplace(log_density, domain);
    } catch (const std::domain_error&) {
      if (is_first) throw;
    }
    if (built && !is_first) {
      const Table& first = table(log_density);
      const double change = built->height() - first.height() + built->log_mass() - first.log_mass();
      if (!(std::abs(change) < 1e-2)) built.reset();
    }
    lock.lock();
    found = tables_.try_emplace(key, std::move(built)).first;
  }
  const std::optional<Table>& kept = found->second;
  return kept ? &*kept : nullptr;
}

const Table& Law::reaching(const LogDensity& log_density, Side side, double log_tail) {
  const bool lower = side == Side::lower;
  const double first = lower ? domain_.lower_depth : domain_.upper_depth;
  // Depths double at first, and then grow faster, so that far points share few tables.
  const auto depth_at = [&](int step) {
    return std::min(std::ldexp(first, step + std::max(step - 4, 0) * step / 4), deepest);
  };
  int step = 0;
  while (depth_at(step) < std::min(depth_margin - log_tail, deepest)) ++step;
  for (; step > 0; --step) {
    const Table* found = lower ? deepened(log_density, depth_at(step), domain_.upper_depth)
                               : deepened(log_density, domain_.lower_depth, depth_at(step));
    if (found != nullptr) return *found;
  }
  return table(log_density);
}

void Law::log_tails(const LogDensity& log_density, Side from, std::span<const double> points,
                    std::span<double> out) {
  const Table& first = table(log_density);
  parallel_for(out.size(), 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) out[i] = first.log_tail(from, points[i]);
  });
  // A log near 0 is minus the other tail, and needs that tail's digits.
  const double trusted = depth_margin - std::min(domain_.lower_depth, domain_.upper_depth);
  const double near_zero = -std::exp(trusted);
  const auto [lower, upper] = domain_.bounds;
  std::vector<std::size_t> far;
  std::vector<double> where;
  for (std::size_t i = 0; i < out.size(); ++i) {
    if ((out[i] < trusted || out[i] > near_zero) && points[i] > lower && points[i] < upper) {
      far.push_back(i);
      where.push_back(points[i]);
    }
  }
  if (far.empty()) return;
  std::vector<double> heights(far.size());
  log_density(where, heights);
  for (std::size_t k = 0; k < far.size(); ++k) {
    const double u = where[k];
    double& result = out[far[k]];
    const Side small = result < trusted ? from : opposite(from);
    const double room = std::min({std::abs(u - first.peak()), u - lower, upper - u});
    const double guess = heights[k] - first.height() - first.log_mass() + std::log(room);
    if (small != from && guess < underflow && result == 0) continue;
    const double seen = small == from ? result : log_complement(result);
    // The table misses what lies beyond it, so the tail seen is too small if anything.
    const double least =
        std::isfinite(guess) ? std::max(1.1 * std::min(guess, 0.0) - 10, seen) : seen;
    if (!std::isfinite(least)) continue;
    result = reaching(log_density, small, least).log_tail(from, u);
  }
}

void Law::quantiles(const LogDensity& log_density, Side from, std::span<const double> probabilities,
                    std::span<double> out) {
  const double trusted =
      std::exp(depth_margin - std::min(domain_.lower_depth, domain_.upper_depth));
  for (const std::size_t i : table(log_density).quantiles(from, probabilities, out, trusted)) {
    const double p = probabilities[i];
    const double tail = std::min(p, 1 - p);
    const Side side = p < 0.5 ? from : opposite(from);
    out[i] = reaching(log_density, side, std::log(tail)).quantile(side, std::log(tail));
  }
}

}  // namespace overallprior::quadrature

#include "quadrature/table.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <mutex>
#include <numbers>

#include "runtime/threads.hpp"

namespace overallprior::quadrature {
namespace {

// The quantile function of one tail as a polynomial on each half octave of probability below 1/2,
// as far down as `count` uniform draws would repay the fitting.
class InverseTail {
 public:
  InverseTail(const Table& table, Side from, std::size_t count) : table_(table), from_(from) {
    for (int octave = 1; (count /= 2) > 128; ++octave) {
      const double upper = std::ldexp(1.0, -octave);
      fit(0.75 * upper, upper);
      fit(0.5 * upper, 0.75 * upper);
    }
  }

  double operator()(double probability) const {
    constexpr unsigned fraction_bits = 51;  // what is left under the exponent and one bit
    constexpr auto first = (std::bit_cast<std::uint64_t>(0.5) >> fraction_bits) - 1;
    const std::uint64_t index =
        first - (std::bit_cast<std::uint64_t>(probability) >> fraction_bits);
    if (index >= pieces_.size() || !pieces_[index].usable) return exact(probability);
    const Piece& piece = pieces_[index];
    return piece.shape((probability - piece.middle) * piece.stretch);
  }

 private:
  struct Piece {
    Polynomial shape;
    double middle;
    double stretch;
    bool usable;
  };

  [[nodiscard]] double exact(double probability) const {
    return table_.quantile(from_, std::log(probability));
  }

  void fit(double lower, double upper) {
    const double half = (upper - lower) / 2;
    Values values = gauss_rule().nodes;
    for (double& value : values) value = exact(lower + half * (1 + value));
    const Polynomial shape(values);
    const double error = std::max(
        {shape.roughness(), std::abs(shape(-1) - exact(lower)), std::abs(shape(1) - exact(upper))});
    const double allowed =
        1e-10 * std::abs(values[1] - values[0]) + 32 * epsilon * std::abs(values[0]);
    pieces_.push_back({shape, lower + half, 1 / half, error <= allowed});
  }

  const Table& table_;
  Side from_;
  std::vector<Piece> pieces_;
};

}  // namespace

Table::Table(const LogDensity& log_density, const Domain& domain)
    : bounds_(domain.bounds), corners_(domain.breaks) {
  corners_.insert(corners_.end(), {bounds_.lower, bounds_.upper});
  const Survey found = survey(log_density, domain);
  peak_ = found.peak;
  Approximation fitted = refine(log_density, domain, found);
  height_ = fitted.height;
  panels_ = std::move(fitted.panels);
  const std::size_t count = panels_.size();
  below_.assign(count + 1, -infinity);
  above_.assign(count + 1, -infinity);
  for (std::size_t i = 0; i < count; ++i) {
    above_[i] = panels_[i].log_mass(Side::lower, panels_[i].upper);
    below_[i + 1] = log_add(below_[i], above_[i]);
  }
  for (std::size_t i = count; i-- > 0;) above_[i] = log_add(above_[i], above_[i + 1]);
  log_mass_ = below_.back();
}

std::size_t Table::panel_at(double u) const {
  const auto found = std::ranges::upper_bound(panels_, u, {}, &Panel::upper);
  return std::min(static_cast<std::size_t>(found - panels_.begin()), panels_.size() - 1);
}

double Table::summed_tail(Side from, double u) const {
  const std::size_t i = panel_at(u);
  const Panel& panel = panels_[i];
  const double part = panel.log_mass(from, std::clamp(u, panel.lower, panel.upper));
  return std::min(log_add(from == Side::lower ? below_[i] : above_[i + 1], part) - log_mass_, 0.0);
}

double Table::log_tail(Side from, double u) const {
  if (std::isnan(u)) return u;
  // Sum the smaller tail, which is nearly always the one that leads away from the median's panel.
  const std::size_t i = panel_at(u);
  Side smaller = below_[i] < above_[i + 1] ? Side::lower : Side::upper;
  double tail = summed_tail(smaller, u);
  if (tail > -0.1) tail = summed_tail(smaller = opposite(smaller), u);
  return smaller == from ? tail : log_complement(tail);
}

double Table::quantile(Side from, double log_probability) const {
  if (!(log_probability <= 0)) return not_a_number;
  if (log_probability > -std::numbers::ln2) {
    from = opposite(from);
    log_probability = log_complement(log_probability);
  }
  if (log_probability == -infinity) return from == Side::lower ? bounds_.lower : bounds_.upper;
  const double target = log_probability + log_mass_;
  const auto after =
      from == Side::lower
          ? std::ranges::lower_bound(below_, target) - below_.begin()
          : std::ranges::upper_bound(above_, target, std::greater{}) - above_.begin();
  const std::size_t i =
      std::clamp<std::size_t>(static_cast<std::size_t>(after), 1, panels_.size()) - 1;
  return panels_[i].invert(from, from == Side::lower ? below_[i] : above_[i + 1], target);
}

std::vector<std::size_t> Table::quantiles(Side from, std::span<const double> probabilities,
                                          std::span<double> out, double least) const {
  const std::array tails{InverseTail(*this, from, out.size()),
                         InverseTail(*this, opposite(from), out.size())};
  std::vector<std::size_t> skipped;
  std::mutex mutex;
  parallel_for(out.size(), 8192, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const double p = probabilities[i];
      const double tail = std::min(p, 1 - p);
      if (tail < least && tail > 0) [[unlikely]] {
        const std::lock_guard lock(mutex);
        skipped.push_back(i);
      } else {
        out[i] = tails[static_cast<std::size_t>(p > 0.5)](tail);
      }
    }
  });
  return skipped;
}

std::vector<Interval> Table::cells(double depth) const {
  std::vector<Interval> found;
  for (const Panel& panel : panels_) {
    panel.divide({panel.lower, panel.upper}, log_mass_ - depth, found);
  }
  return found;
}

double Table::highest(const LogDensity& function, double depth) const {
  const std::vector<Interval> parts = cells(depth);
  std::vector<double> where;
  for (const auto [lower, upper] : parts) {
    for (const double x : gauss_rule().nodes)
      where.push_back(lower + (upper - lower) / 2 * (1 + x));
  }
  std::vector<double> values(where.size());
  function(where, values);
  std::size_t count = 0;
  for (std::size_t i = 0; i < where.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    where[count] = where[i];
    values[count++] = values[i];
  }
  if (count == 0) return not_a_number;
  values.resize(count);
  const auto best = static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
  // A function that levels off toward an end is highest there, whatever rounding says.
  if (std::max(values.front(), values.back()) >=
      values[best] - 1e-10 - 1e-14 * std::abs(values[best])) {
    if (values.front() >= values.back()) {
      if (parts.front().lower > bounds_.lower) return -infinity;
    } else if (parts.back().upper < bounds_.upper) {
      return infinity;
    }
  }
  constexpr std::size_t reach = 6;
  const Interval bracket{best >= reach ? where[best - reach] : parts.front().lower,
                         best + reach < count ? where[best + reach] : parts.back().upper};
  const double found = maximise(function, bracket);
  for (const double corner : corners_) {
    if (std::abs(corner - found) < 1e-9 * (bracket.upper - bracket.lower)) return corner;
  }
  return found;
}

void Table::rule(Interval cell, Values& distances, Values& log_weights) const {
  panels_[panel_at(cell.lower)].rule(cell, distances, log_weights);
  for (double& value : log_weights) value -= log_mass_;
}

}  // namespace overallprior::quadrature

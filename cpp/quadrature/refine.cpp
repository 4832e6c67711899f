#include "quadrature/refine.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace overallprior::quadrature {
namespace {

constexpr double tolerance = 1e-11;     // on the roughness, which is some 10 times the error
constexpr double loudest_noise = 0.05;  // anything rougher is taken for structure
constexpr std::size_t most_panels = 50000;
constexpr std::size_t samples = order + 2;  // the nodes, and a check just inside each edge

struct Piece {
  Panel panel;
  std::array<double, samples> where{};
  std::array<double, samples> values{};
  double error = infinity;
  double top = -infinity;      // the highest value at a node
  double ceiling = -infinity;  // a guess from above at the highest anywhere
  double bottom = infinity;
  double parent_error = infinity;
  int stalls = 0;  // successive halvings that helped neither half
  bool fresh = true;
  bool first_twin = false;
  bool has_nan = false;

  explicit Piece(Interval part) {
    panel.lower = part.lower;
    panel.upper = part.upper;
    const double inset = std::max(1e-9 * panel.width(), 2 * spacing());
    where.front() = part.lower + std::min(inset, panel.width() / 256);
    where.back() = part.upper - std::min(inset, panel.width() / 256);
    for (std::size_t i = 0; i < order; ++i) {
      where[i + 1] = part.lower + panel.width() / 2 * (1 + gauss_rule().nodes[i]);
    }
    const double least = std::nextafter(part.lower, part.upper);
    const double most = std::nextafter(part.upper, part.lower);
    for (double& u : where) u = std::min(std::max(u, least), most);
  }

  [[nodiscard]] double spacing() const {
    return std::max(epsilon * std::max(std::abs(panel.lower), std::abs(panel.upper)), 1e-304);
  }
  [[nodiscard]] bool indivisible() const { return panel.width() < 4096 * spacing(); }

  void fit(std::span<const double> raw) {
    for (std::size_t i = 0; i < samples; ++i) {
      has_nan = has_nan || !(raw[i] < infinity);
      values[i] = std::isfinite(raw[i]) ? std::max(raw[i], -1e300) : -infinity;
      bottom = std::min(bottom, values[i]);
      ceiling = std::max(ceiling, values[i]);
    }
    for (std::size_t i = 1; i <= order; ++i) {
      top = std::max(top, values[i]);
      const double fall = values[i] - std::min(values[i - 1], values[i + 1]);
      if (values[i] > std::max(values[i - 1], values[i + 1]) && fall < infinity) {
        ceiling = std::max(ceiling, values[i] + fall);
      }
    }
    if (bottom > -infinity) interpolate();
  }

  void interpolate() {
    Values at_nodes{};
    std::copy_n(values.begin() + 1, order, at_nodes.begin());
    panel.shape = Polynomial(at_nodes);
    // On a narrow panel, rounding has moved the nodes: carry the values back along the curve.
    const double shift = spacing() / panel.width();
    double left = shift * (ceiling - bottom);
    for (int pass = 0; pass < 6 && left > 1e-13 && shift > 1e-14 && shift < 4e-3; ++pass) {
      for (std::size_t i = 0; i < order; ++i) {
        at_nodes[i] += values[i + 1] - panel.shape(panel.position(where[i + 1]));
      }
      panel.shape = Polynomial(at_nodes);
      left *= 100 * shift;
    }
    error = std::max({panel.shape.roughness(), miss(0) / 4, miss(samples - 1) / 4});
  }

  [[nodiscard]] double miss(std::size_t i) const {
    return std::abs(panel.shape(panel.position(where[i])) - values[i]);
  }

  // The edge at which the values bend far more than at the other, as beside a pole or a zero.
  [[nodiscard]] bool bends_at(Side side) const {
    const double low = std::abs(values[0] - values[1]);
    const double high = std::abs(values[samples - 1] - values[order]);
    return side == Side::lower ? !(low <= 20 * high) : !(high <= 20 * low);
  }

  void flatten(double value) {
    Values level{};
    level.fill(value);
    panel.shape = Polynomial(level);
  }
};

[[noreturn]] void refuse(const char* fault, double u) {
  std::ostringstream message;
  message << "the log density " << fault << " near " << u;
  throw std::domain_error(message.str());
}

void sample(const LogDensity& function, std::span<Piece> pieces) {
  std::vector<double> where;
  for (const Piece& piece : pieces) {
    if (piece.fresh) where.insert(where.end(), piece.where.begin(), piece.where.end());
  }
  std::vector<double> values(where.size());
  function(where, values);
  std::size_t used = 0;
  for (Piece& piece : pieces) {
    if (!piece.fresh) continue;
    piece.fit(std::span(values).subspan(used, samples));
    piece.fresh = false;
    used += samples;
  }
  for (std::size_t i = 0; i + 1 < pieces.size(); ++i) {
    Piece& left = pieces[i];
    Piece& right = pieces[i + 1];
    if (!left.first_twin) continue;
    left.first_twin = false;
    const bool stalled = std::min(left.error, right.error) > left.parent_error / 16 &&
                         std::max(left.error, right.error) < loudest_noise;
    left.stalls = right.stalls = stalled ? left.stalls + 1 : 0;
  }
}

class Refiner {
 public:
  Refiner(const Domain& domain, const Survey& survey) : domain_(domain), survey_(survey) {
    for (std::size_t i = 1; i < survey.edges.size(); ++i) {
      pieces_.emplace_back(Interval{survey.edges[i - 1], survey.edges[i]});
    }
  }

  Approximation run(const LogDensity& log_density) {
    for (bool done = false; !done;) {
      sample(log_density, pieces_);
      log_mass_ = -infinity;
      for (const Piece& piece : pieces_) {
        log_mass_ = std::max(log_mass_, piece.top + std::log(piece.panel.width()) - 1);
      }
      done = std::ranges::all_of(pieces_, [&](const Piece& piece) { return settled(piece); });
      if (!done) split_unsettled();
    }
    Approximation found{std::ranges::max_element(pieces_, {}, &Piece::top)->top, {}};
    found.panels.reserve(pieces_.size());
    for (Piece& piece : pieces_) {
      if (finish(piece)) found.panels.emplace_back(piece.panel).shape.add(-found.height);
    }
    if (found.panels.empty()) refuse("is finite on no interval", survey_.peak);
    return found;
  }

 private:
  [[nodiscard]] double depth(const Piece& piece) const {
    return std::max(log_mass_ - piece.ceiling - std::log(piece.panel.width()), 0.0);
  }
  [[nodiscard]] double depth_wanted(const Piece& piece) const {
    return piece.panel.lower < survey_.peak ? domain_.lower_depth : domain_.upper_depth;
  }

  [[nodiscard]] bool settled(const Piece& piece) const {
    const double below = depth(piece);
    if (below > depth_wanted(piece) || piece.indivisible()) return true;
    if (piece.ceiling - piece.bottom > 150 + 3 * below) return false;
    const double slack =
        std::max(1 + below, std::exp(below - depth_wanted(piece) + depth_margin - 6));
    const double rounding = 16 * epsilon * std::abs(piece.top);
    const double allowed = tolerance * slack * (piece.panel.shape.levels_off() ? 30 : 1);
    return piece.error <= allowed + rounding + domain_.noise ||
           piece.stalls >= (piece.error < 1e-6 ? 2 : 4);
  }

  [[nodiscard]] bool is_break(double u) const {
    return u == domain_.bounds.lower || u == domain_.bounds.upper ||
           std::ranges::find(domain_.breaks, u) != domain_.breaks.end();
  }

  [[nodiscard]] std::vector<double> cuts(const Piece& piece) const {
    const Panel& panel = piece.panel;
    for (std::size_t i = 1; i + 2 < samples; ++i) {
      if (std::isinf(piece.values[i]) != std::isinf(piece.values[i + 1])) {
        return {piece.where[i], piece.where[i + 1]};
      }
    }
    std::vector<double> found{panel.lower + panel.width() / 2};
    const bool low = is_break(panel.lower) && piece.bends_at(Side::lower);
    const bool high = is_break(panel.upper) && piece.bends_at(Side::upper);
    double distance = panel.width() / 4;
    for (int k = 0; k < 16 && (low || high) && distance > 1024 * piece.spacing(); ++k) {
      found.push_back(low ? panel.lower + distance : panel.upper - distance);
      distance /= 2;
    }
    std::ranges::sort(found);
    return found;
  }

  void split_unsettled() {
    std::vector<Piece> next;
    next.reserve(2 * pieces_.size());
    for (const Piece& piece : pieces_) {
      if (settled(piece)) {
        next.push_back(piece);
        continue;
      }
      if (next.size() > most_panels) refuse("is too rough to integrate", piece.panel.lower);
      std::vector<double> edges = cuts(piece);
      edges.push_back(piece.panel.upper);
      double lower = piece.panel.lower;
      for (const double upper : edges) {
        Piece& part = next.emplace_back(Interval{lower, upper});
        part.first_twin = edges.size() == 2 && upper == edges.front();
        if (part.first_twin) {
          part.parent_error = piece.error;
          part.stalls = piece.stalls;
        }
        lower = upper;
      }
    }
    pieces_ = std::move(next);
  }

  // Fits a power law to the sliver beside a break, from the two checks.
  bool fit_pole(Piece& piece, Side side) const {
    Panel& panel = piece.panel;
    const double edge = side == Side::lower ? panel.lower : panel.upper;
    if (!is_break(edge) || !piece.bends_at(side) || panel.width() < 64 * piece.spacing())
      return false;
    const double first = std::log(std::abs(piece.where.front() - edge) / panel.width());
    const double last = std::log(std::abs(piece.where.back() - edge) / panel.width());
    const double exponent = (piece.values.back() - piece.values.front()) / (last - first);
    if (exponent < -1 + 1e-9) refuse("has a pole of infinite mass", edge);
    panel.power = exponent + 1;
    panel.pole = side;
    piece.flatten(piece.values.back() - exponent * last + std::log(panel.width() / panel.power));
    return true;
  }

  // Gives a safe shape to a piece that no polynomial fits. False if it is to be left out.
  bool finish(Piece& piece) const {
    const double distance = std::abs(piece.panel.lower - survey_.peak);
    if (piece.has_nan && piece.ceiling + std::log(distance) > log_mass_ - 20) {
      refuse("is NaN or +inf", piece.panel.lower);
    }
    if (piece.bottom == -infinity) return false;
    if (piece.indivisible() && piece.error > 1e-6 &&
        (fit_pole(piece, Side::lower) || fit_pole(piece, Side::upper))) {
      return true;
    }
    if (piece.error < 1 + 1e-9 * std::abs(piece.top)) return true;
    piece.flatten(piece.values[samples / 2]);
    return piece.indivisible();
  }

  const Domain& domain_;
  const Survey& survey_;
  std::vector<Piece> pieces_;
  double log_mass_ = 0;  // of the heaviest piece, roughly
};

// Bisection on the slope, between the neighbours of the highest sample.
double summit(const Piece& piece, std::size_t best) {
  const Panel& panel = piece.panel;
  double lower = best > 0 ? panel.position(piece.where[best - 1]) : -1;
  double upper = best + 1 < samples ? panel.position(piece.where[best + 1]) : 1;
  for (int step = 0; step < 56; ++step) {
    const double middle = (lower + upper) / 2;
    (panel.shape.slope(middle) > 0 ? lower : upper) = middle;
  }
  return panel.lower + panel.width() / 2 * (1 + lower);
}

}  // namespace

Approximation refine(const LogDensity& log_density, const Domain& domain, const Survey& survey) {
  return Refiner(domain, survey).run(log_density);
}

// The root of an interpolant's slope keeps the digits that comparing values near a flat top would
// lose. The bracket shrinks until the interpolant is exact, or stops improving because of noise.
double maximise(const LogDensity& function, Interval bracket) {
  double found = bracket.lower;
  double least_error = infinity;
  for (int round = 0, idle = 0; round < 100 && idle < 4; ++round) {
    Piece piece(bracket);
    sample(function, {&piece, 1});
    const auto best =
        static_cast<std::size_t>(std::ranges::max_element(piece.values) - piece.values.begin());
    const double top = piece.error < infinity ? summit(piece, best) : piece.where[best];
    ++idle;
    if (piece.error < least_error / 8 || piece.error > loudest_noise) {
      found = top;
      least_error = piece.error;
      idle = 0;
    }
    const double range = std::min(piece.ceiling - piece.bottom, 1.0);
    const double rounding = 16 * epsilon * std::abs(piece.top);
    if (piece.error < 1e-11 * range + rounding || piece.indivisible()) return top;
    const double reach = piece.panel.width() / 6;
    bracket = {std::max(bracket.lower, top - reach), std::min(bracket.upper, top + reach)};
  }
  return found;
}

}  // namespace overallprior::quadrature

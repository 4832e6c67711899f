// Each lane holds a point, and the integral over z is refined for it alone: segments are halved,
// and kept for later points, until the Gauss rule resolves the integrand. Where the betas are far
// narrower than that could follow, the rule goes straight to the z whose beta is centred on the
// point.
#include "mixture/density.hpp"

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "mixture/anchor.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace {

using mixture::Frame;
using mixture::Interval;
using mixture::Mixing;
using mixture::Offsets;
using mixture::order;
using mixture::Segment;
using mixture::Values;

constexpr double negligible = 29;    // e-folds below a point's largest term
constexpr double rule_error = 1e-9;  // on the squared roughness, a generous bound on the error
constexpr double long_path = 16;     // deviations that the betas' centre moves along a segment
constexpr double very_long_path = 400;
constexpr int deepest_level = 32;
constexpr std::size_t most_nodes = 100000;
constexpr std::size_t no_slot = SIZE_MAX;
constexpr double lowest = -1e305;

// The 16 weighted betas of a segment.
struct Node {
  Values constant{}, first{}, second{};
  const mixture::MixingPanel* panel;
  Interval part;
  Anchor anchor{1, 0};
  std::size_t slot = no_slot;  // where the basis for this anchor is kept, if it is
  bool centred = false;
  double summit = 0;   // no term exceeds this anywhere
  Interval centres{};  // of the betas, in log odds from the frame's
  double path = 0;
  double noise = 0;  // relative roughness that rounding alone may cause
  int level;
  std::array<Node*, 2> halves{};

  Node(const Mixing& mixing, const Segment& segment, Offsets offsets, double odds, int depth)
      : panel(segment.panel), part(segment.part), level(depth) {
    const auto [alpha, beta] = mixing.shapes(segment, offsets);
    const auto odds_at = [&](std::size_t i) { return (alpha[i] + 1) / (beta[i] + 1); };
    const auto smaller = [&](std::size_t i) { return std::min(alpha[i], beta[i]); };
    centred = std::min(smaller(0), smaller(order - 1)) > 300;
    const double from = std::log(odds_at(0) / odds);
    const double to = std::log(odds_at(order - 1) / odds);
    const double range = std::abs(to - from);
    const double sharpness = std::sqrt(std::max(smaller(0), smaller(order - 1)));
    centres = {std::min(from, to) - 0.04 * range, std::max(from, to) + 0.04 * range};
    const double rounding = quadrature::epsilon * (1 + std::abs(from));
    path = (range - 16 * rounding) * sharpness;
    noise = 200 * rounding * sharpness;
    // An anchor near enough to bound the cancellation, on a grid so that many nodes share it.
    const double step = std::ldexp(1.0, std::ilogb(std::min(8.0, 32 / sharpness)));
    const double shift = step * std::round((from + to) / 2 / step);
    anchor = Anchor(odds * std::exp(shift), shift);
    expand(segment.log_weights, alpha, beta);
  }

  void expand(const Values& log_weights, const Values& alpha, const Values& beta) {
    Vec highest(-infinity);
    for (std::size_t i = 0; i < order; i += lanes) {
      const Vec a = load(&alpha[i]), b = load(&beta[i]), log_weight = load(&log_weights[i]);
      const auto [peak, fall, slope] = at_anchor(anchor.theta, anchor.complement, a, b);
      store(log_weight + peak - fall, &constant[i]);
      store(centred ? slope : a, &first[i]);
      store(centred ? a + b : b, &second[i]);
      highest = max(highest, log_weight + peak);
    }
    summit = reduce_max(highest) + 1;
  }
};

// One vector of points, and the running sums e^level · sum of their densities.
struct Points {
  Vec log_odds;
  std::vector<std::optional<Basis>>& bases;
  Vec level{lowest};
  Vec sum{0.0};

  Basis basis_for(const Node& node) {
    if (node.slot == no_slot) return basis(node.anchor, log_odds, node.centred);
    std::optional<Basis>& kept = bases[node.slot];
    if (!kept) kept = basis(node.anchor, log_odds, node.centred);
    return *kept;
  }

  // Lanes for which some beta between the nodes may tower over those at the nodes.
  [[nodiscard]] Mask within(const Node& node) const {
    if (!(node.path > long_path)) return Mask(false);
    return log_odds >= node.centres.lower && log_odds <= node.centres.upper;
  }
};

struct Terms {
  std::array<Vec, order> logs;
  Vec top;
  Vec ceiling;  // a bound over the whole segment

  Terms(const Node& node, Points& points) {
    const auto [x, y] = points.basis_for(node);
    std::array<Vec, 2> tops{Vec(lowest), Vec(lowest)};
#pragma GCC unroll 16
    for (std::size_t i = 0; i < order; ++i) {
      logs[i] = fma(Vec(node.second[i]), y, fma(Vec(node.first[i]), x, Vec(node.constant[i])));
      tops[i % 2] = max(tops[i % 2], logs[i]);
    }
    top = max(tops[0], tops[1]);
    // The edges lie a quarter of a node spacing out; 0.82 undoes the ratio of the weights.
    const auto beyond = [&](std::size_t outer, std::size_t inner) {
      const Vec edge = max(logs[outer], Vec(lowest));
      return fma(Vec(0.25), edge - max(logs[inner], Vec(lowest)) + 0.82, edge);
    };
    ceiling = min(max(top, max(beyond(0, 1), beyond(order - 1, order - 2))), Vec(node.summit));
    ceiling = select(points.within(node), Vec(node.summit), ceiling);
  }
};

class Density {
 public:
  Density(const Mixing& mixing, Offsets offsets, const Frame& frame)
      : mixing_(mixing), offsets_(offsets), odds_(frame.odds), stretch_(frame.stretch) {
    roots_.reserve(mixing.segments().size());
    for (const Segment& segment : mixing.segments()) {
      share_basis(roots_.emplace_back(mixing, segment, offsets, odds_, 0));
    }
    ceilings_.resize(roots_.size() * lanes);
    const quadrature::GaussRule& rule = quadrature::gauss_rule();
    for (std::size_t i = 0; i < order; ++i) {
      highest_degrees_[0][i] = 2 * rule.to_legendre[i][order - 2] / rule.weights[i];
      highest_degrees_[1][i] = 2 * rule.to_legendre[i][order - 1] / rule.weights[i];
    }
  }

  void evaluate(std::span<const double> where, std::span<double> out) {
    for (std::size_t i = 0; i < where.size(); i += lanes) {
      const Vec u = load(&where[i], where.size() - i);
      const Vec growth = vexpm1(min(abs(u), Vec(709.0)));
      const Vec sinh = 0.5 * (growth + growth / (growth + 1.0));
      const Vec cosh = sinh + 1.0 / (growth + 1.0);
      const Mask finite = stretch_ * sinh < infinity && abs(u) < 709.0;
      const Vec value = log_density(select(finite, copysign(stretch_ * sinh, u), Vec(0.0)));
      store(
          select(finite && value > lowest, value + vlog(cosh) + std::log(stretch_), Vec(-infinity)),
          &out[i], where.size() - i);
    }
  }

 private:
  Vec log_density(Vec log_odds) {
    std::ranges::fill(bases_, std::nullopt);
    Points points{log_odds, bases_};
    bool any_within = false;
    for (std::size_t k = 0; k < roots_.size(); ++k) {
      const Node& root = roots_[k];
      Vec ceiling(lowest);
      if (any(points.level - negligible < root.summit)) {
        const Terms terms(root, points);
        const Mask within = points.within(root);
        any_within = any_within || any(within);
        points.level = max(points.level, select(within, Vec(lowest), terms.top));
        ceiling = select(within, Vec(lowest), terms.ceiling);
      }
      store(ceiling, &ceilings_[k * lanes]);
    }
    // The largest contributions go first, so that they excuse the rest.
    for (std::size_t k = 0; any_within && k < roots_.size(); ++k) {
      add(roots_[k], points, points.within(roots_[k]));
    }
    for (std::size_t k = 0; k < roots_.size(); ++k) {
      add(roots_[k], points, load(&ceilings_[k * lanes]) >= points.level - negligible);
    }
    return points.level + vlog(points.sum);
  }

  void add(Node& node, Points& points, Mask active) {
    active = active && points.level - negligible < node.summit;
    if (none(active)) return;
    const Terms terms(node, points);
    active = active && terms.ceiling >= points.level - negligible && terms.ceiling > lowest;
    if (none(active)) return;
    const bool last = node.level >= deepest_level || nodes_.size() > most_nodes;
    if (node.path > very_long_path && node.level == 0) active = add_windows(node, points, active);
    if (last || !(node.path > long_path)) active = add_rule(node, terms, points, active, last);
    if (none(active)) return;
    if (node.halves[0] == nullptr) {
      const double middle = node.part.lower + (node.part.upper - node.part.lower) / 2;
      node.halves[0] =
          &nodes_.emplace_back(part_of(node, {node.part.lower, middle}, node.level + 1));
      node.halves[1] =
          &nodes_.emplace_back(part_of(node, {middle, node.part.upper}, node.level + 1));
      for (Node* half : node.halves) {
        if (half->anchor.shift == node.anchor.shift && half->centred == node.centred)
          half->slot = node.slot;
      }
    }
    const Mask upper_first =
        points.within(*node.halves[1]) ||
        (!points.within(*node.halves[0]) && terms.logs[order - 1] > terms.logs[0]);
    add(*node.halves[1], points, active && upper_first);
    add(*node.halves[0], points, active);
    add(*node.halves[1], points, active && !upper_first);
  }

  // Adds the Gauss sum where it can be trusted, and returns the other lanes.
  Mask add_rule(const Node& node, const Terms& terms, Points& points, Mask active,
                bool last) const {
    const Mask higher = active && terms.top > points.level;
    if (any(higher)) {
      const Vec level = select(higher, terms.top, points.level);
      points.sum *= vexp(points.level - level);
      points.level = level;
    }
    Vec sum(0.0), even(0.0), odd(0.0);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < order; ++i) {
      // The floor keeps subnormals, which are slow, out of the sums.
      const Vec term = vexp(max(terms.logs[i] - points.level, Vec(-200.0)));
      sum += term;
      even = fma(Vec(highest_degrees_[0][i]), term, even);
      odd = fma(Vec(highest_degrees_[1][i]), term, odd);
    }
    const Vec noise = fma(abs(terms.top), Vec(200 * quadrature::epsilon), Vec(node.noise));
    const Vec roughness = max(fnma(noise, sum, abs(even) + abs(odd)), Vec(0.0));
    const Mask rough = roughness * roughness > rule_error * sum * max(points.sum + sum, Vec(1.0)) ||
                       terms.ceiling > terms.top + 4.0 + noise;
    const Mask refused = last ? Mask(false) : active && rough;
    points.sum += select(active && !refused, sum, Vec(0.0));
    return refused;
  }

  // α(1 - θ) - βθ is affine in e^z, so the z that centres a beta on θ and the width of the bump
  // around it are known. Returns the lanes that this does not settle.
  Mask add_windows(const Node& node, Points& points, Mask active) {
    if (mixing_.is_shared()) return active;
    const auto [alpha, beta] = std::pair(node.panel->alpha, node.panel->beta);
    Mask settled(false);
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      if (!active.get(lane)) continue;
      const double odds = odds_ * std::exp(points.log_odds.get(lane));
      const double slope = alpha.slope - odds * beta.slope;
      const double strength =
          (odds * (offsets_.beta + beta.constant) - (offsets_.alpha + alpha.constant)) / slope;
      const double shape = offsets_.alpha + alpha.constant + alpha.slope * strength;
      const double width = std::sqrt(shape) * std::sqrt(1 + odds) / std::abs(slope * strength);
      const double centre = std::log(strength);
      const double reach = 8.4 * width;
      if (!(width < 0.005 && centre + reach > node.part.lower &&
            centre - reach < node.part.upper)) {
        continue;
      }
      const Mask only = lane_numbers() == static_cast<double>(lane);
      for (const auto& [from, to] : {std::pair{-0.25, 0.25}, {-1.0, -0.25}, {0.25, 1.0}}) {
        const Interval part{std::max(centre + from * reach, node.part.lower),
                            std::min(centre + to * reach, node.part.upper)};
        if (!(part.lower < part.upper)) continue;
        const Node window = part_of(node, part, deepest_level);
        add_rule(window, Terms(window, points), points, only, true);
      }
      settled = settled || only;
    }
    return active && !settled;
  }

  void share_basis(Node& node) {
    node.slot = slots_.try_emplace({node.anchor.shift, node.centred}, slots_.size()).first->second;
    bases_.resize(slots_.size());
  }

  [[nodiscard]] Node part_of(const Node& node, Interval part, int level) const {
    return {mixing_, mixing_.segment(*node.panel, part), offsets_, odds_, level};
  }

  const Mixing& mixing_;
  Offsets offsets_;
  double odds_;
  double stretch_;
  std::vector<Node> roots_;
  std::deque<Node> nodes_;
  std::map<std::pair<double, bool>, std::size_t> slots_;
  std::vector<std::optional<Basis>> bases_;
  std::vector<double> ceilings_;
  std::array<Values, 2> highest_degrees_{};
};

quadrature::LogDensity log_density(const Mixing& mixing, Offsets offsets, const Frame& frame) {
  // Built on first use, since a caller who has its tables already may never evaluate it.
  auto built = std::make_shared<std::unique_ptr<Density>>();
  return [built, &mixing, offsets, &frame](std::span<const double> where, std::span<double> out) {
    if (!*built) *built = std::make_unique<Density>(mixing, offsets, frame);
    (*built)->evaluate(where, out);
  };
}

}  // namespace
}  // namespace overallprior::OVERALLPRIOR_ISA

namespace overallprior {

template <>
const mixture::DensityKernels& compiled_for<mixture::DensityKernels, this_isa>() {
  static constexpr mixture::DensityKernels kernels{&OVERALLPRIOR_ISA::log_density};
  return kernels;
}

}  // namespace overallprior

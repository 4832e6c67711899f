// A tail is integrated outward from its point in the log odds, where every beta is log-concave, by
// the trapezoid rule after the map exp(t - exp(-t)) (Takahasi and Mori). Its error, about 1e-12,
// shows in the sums over every second and every third node. A quantile takes two or three of
// Halley's steps on the log of that tail.
#include "mixture/finite.hpp"

#include "mixture/anchor.hpp"
#include "special/summation.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace {

using mixture::Betas;
using mixture::FiniteMixture;
using mixture::Offsets;
using mixture::Query;

constexpr double slope_step = 1e-5;
constexpr double least_tail = 1e-4;  // further out, what the rules leave out may matter

// Distances in units of the tail's length. The first two, of no weight, give the density's slope.
struct TailRule {
  static constexpr std::size_t size = 64;
  std::array<double, size> distances{0, slope_step}, weights{};

  TailRule() {
    constexpr double step = 0.115;
    for (std::size_t i = 2; i < size; ++i) {
      const double t = -3.3 + step * static_cast<double>(i - 2);
      distances[i] = std::exp(t - std::exp(-t));
      weights[i] = step * distances[i] * (1 + std::exp(-t));
    }
  }
};

// The mass beyond a point; that over the density there; and the log density's outward slope.
struct Tail {
  double mass, length, slope;
  bool resolved;
};

// Positions are log odds less the anchor's, and `side` is -1 for the lower tail and 1 for the
// upper.
class FiniteLaw {
 public:
  FiniteLaw(const Betas& betas, Offsets offsets, const Anchor& anchor, double tolerance)
      : betas_(betas),
        offsets_(offsets),
        anchor_(anchor),
        slack_(std::cbrt(std::max(1e10 * tolerance, 1.0))),
        constants_(betas.alpha.size()) {
    for (std::size_t i = 0, size = constants_.size(); i < size; i += lanes) {
      const AtAnchor at = at_anchor(anchor.theta, anchor.complement,
                                    load(&betas.alpha[i], size - i) + offsets.alpha,
                                    load(&betas.beta[i], size - i) + offsets.beta);
      store(load(&betas.log_weight[i], size - i) + at.peak - at.fall, &constants_[i], size - i);
    }
  }

  [[nodiscard]] Tail tail(double from, double side, double length) const {
    static const TailRule rule;
    const auto heights = densities(from, side * length, rule.distances);
    std::array<double, 6> sums{};
    for (std::size_t i = 0; i < TailRule::size; ++i) sums[i % 6] += rule.weights[i] * heights[i];
    const auto [a, b, c, d, e, f] = sums;
    const double sum = a + b + c + d + e + f;
    const double halves = std::abs(a + c + e - (b + d + f));
    const double thirds = std::abs(a + d - (b + e)) + std::abs(a + d - (c + f));
    return {sum * length, sum * length / heights[0],
            std::log(heights[1] / heights[0]) / (slope_step * length),
            halves < slack_ * 1e-6 * sum && thirds < slack_ * 1e-4 * sum &&
                heights.back() < slack_ * slack_ * 1e-13 * sum && heights[0] < 4 * sum};
  }

  // The tail beyond a point, from that beyond another a short step inward, by Gauss's rule.
  [[nodiscard]] Tail stepped(const Tail& known, double from, double side, double step) const {
    const auto& rule = gauss_rule<6>;
    std::array<double, 8> distances{0, slope_step * known.length};
    for (std::size_t i = 0; i < 6; ++i) distances[i + 2] = -step * rule.nodes[i];
    const auto heights = densities(from, side, distances);
    double mass = known.mass;
    for (std::size_t i = 0; i < 6; ++i) mass -= step * rule.weights[i] * heights[i + 2];
    return {mass, mass / heights[0], std::log(heights[1] / heights[0]) / distances[1], true};
  }

  // Improves the guess at a quantile and at its tail's length, and says whether it converged.
  bool solve(double probability, double side, double& at, double& length) const {
    Tail found = tail(at, side, length);
    for (int iteration = 0; iteration < 12; ++iteration) {
      const double excess = std::log(found.mass / probability);
      const double step = halley_step(excess, found.length, found.slope).get(0);
      const bool fitting = std::abs(found.length / length - 1) < 0.1;
      at += side * step;
      length = found.length;
      if (!std::isfinite(at) || (!found.resolved && fitting && std::abs(excess) < 0.01)) break;
      if (found.resolved && std::abs(excess) * std::max(length, 1.0) < 1e-4) return true;
      const bool near = found.resolved && std::abs(step) < 0.5 * std::min(length, 1.0);
      found = near ? stepped(found, at, side, step) : tail(at, side, length);
    }
    return false;
  }

  // A rough bound on the difference between two laws' masses beyond a point.
  [[nodiscard]] double gap(const FiniteLaw& other, double from, double side, double length) const {
    constexpr std::array distances{0.0, 0.5, 1.2, 2.2, 4.0, 7.0, 14.0, 30.0};
    const auto ours = densities(from, side * length, distances);
    const auto theirs = other.densities(from, side * length, distances);
    double sum = 0;
    for (std::size_t i = 0; i < distances.size(); ++i) {
      sum += (0.3 + 0.6 * distances[i]) * std::abs(ours[i] - theirs[i]);
    }
    return sum * length;
  }

 private:
  template <std::size_t size>
  [[nodiscard]] std::array<double, size> densities(double from, double unit,
                                                   std::array<double, size> values) const {
    for (std::size_t k = 0; k < size; k += lanes) {
      const auto [x, y] = basis(anchor_, from + unit * load(&values[k]), false);
      Vec sum(0.0);
      for (std::size_t i = 0; i < constants_.size(); ++i) {
        const Vec term = fma(Vec(betas_.beta[i] + offsets_.beta), y,
                             fma(Vec(betas_.alpha[i] + offsets_.alpha), x, Vec(constants_[i])));
        sum += vexp(max(term, Vec(-650.0)));  // subnormals are slow
      }
      store(sum, &values[k]);
    }
    return values;
  }

  const Betas& betas_;
  Offsets offsets_;
  Anchor anchor_;
  double slack_;
  std::vector<double> constants_;
};

// The heaviest beta gives the anchor and the first guesses.
class Solver {
 public:
  Solver(const FiniteMixture& mixture, Offsets offsets, double alpha, double beta)
      : alpha_(alpha),
        beta_(beta),
        tolerance_(mixture.tolerance),
        law_(mixture.betas, offsets, Anchor(alpha / beta, 0), tolerance_),
        finer_(mixture.finer, offsets, Anchor(alpha / beta, 0), tolerance_) {}

  [[nodiscard]] double quantile(double probability, double side) const {
    if (probability > 0.5) return quantile(1 - probability, -side);
    if (!(probability >= least_tail)) return not_a_number;
    const Guess guess = guess_quantile(alpha_, beta_, probability, side);
    double at = guess.at.get(0), length = guess.length.get(0);
    if (!law_.solve(probability, side, at, length)) return not_a_number;
    const double error = law_.gap(finer_, at, side, length) / probability * (1 + length);
    // Where the first rule is nearly good enough, the finer one is far better.
    if (!(error < tolerance_ ||
          (error < 0.02 * std::sqrt(tolerance_) && finer_.solve(probability, side, at, length)))) {
      return not_a_number;
    }
    return std::log(alpha_ / beta_) + at;
  }

 private:
  double alpha_, beta_, tolerance_;
  FiniteLaw law_, finer_;
};

// Whether betas so narrow that they could slip between the nodes have any weight.
bool has_spikes(const FiniteMixture& mixture, Offsets offsets, double alpha, double beta) {
  const Betas& betas = mixture.finer;
  const double least_variance = (1 / (alpha + 1) + 1 / (beta + 1)) / 6;
  double weight = 0;
  for (std::size_t i = 0; i < betas.alpha.size(); ++i) {
    const double a = betas.alpha[i] + offsets.alpha + 1, b = betas.beta[i] + offsets.beta + 1;
    if (a + b < least_variance * a * b) weight += std::exp(betas.log_weight[i]);
  }
  return weight > 0.1 * mixture.tolerance;
}

void answer(const FiniteMixture& mixture, Offsets offsets, Query query,
            std::span<const double> points, std::span<double> out) {
  std::ranges::fill(out, not_a_number);
  const Betas& betas = mixture.betas;
  const auto heaviest = static_cast<std::size_t>(std::ranges::max_element(betas.log_weight) -
                                                 betas.log_weight.begin());
  const double alpha = betas.alpha[heaviest] + offsets.alpha;
  const double beta = betas.beta[heaviest] + offsets.beta;
  // Outside these bounds rounding, or the two scales of a tiny shape, would defeat the rule.
  const auto [smaller, larger] = std::minmax(alpha, beta);
  if (!(smaller > 0.1 && smaller < 1e16 && larger < 1e80)) return;
  if (has_spikes(mixture, offsets, alpha, beta)) return;
  const Solver solver(mixture, offsets, alpha, beta);
  for (std::size_t i = 0; i < points.size(); ++i) {
    out[i] = solver.quantile(points[i], query == Query::quantile_above ? 1 : -1);
    if (query == Query::interval) out[points.size() + i] = solver.quantile(points[i], 1);
  }
}

}  // namespace
}  // namespace overallprior::OVERALLPRIOR_ISA

namespace overallprior {

template <>
const mixture::FiniteKernels& compiled_for<mixture::FiniteKernels, this_isa>() {
  static constexpr mixture::FiniteKernels kernels{&OVERALLPRIOR_ISA::answer};
  return kernels;
}

}  // namespace overallprior

// The exact mean and variance of the entropy under a mixture of Dirichlet laws.
//
// For weights α that sum to A, let p = α/A, G = ψ(A+1) - ψ(α+1) and k(z) = z ψ'(z) - 1. The
// moments of Wolpert and Wolf (1995) rearrange into
//   mean = Σ p G,    variance = [Var_p(G) + Σ p k(α+1) - k(A+1)] / (A+1),
// where no terms of order 1 cancel. The empty cells enter as one cell of mass U: the entropy of
// their split adds its mean to that cell's G, and its variance times E U² to the whole.
#pragma once

#include <algorithm>
#include <vector>

#include "posterior/mixture.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

inline Vec trigamma_excess(Vec z) { return scaled_trigamma_excess(z) / z; }

// ψ(z + step) - ψ(z), to relative accuracy as step/z falls, given g = ψ(z + step) - log(z + step).
inline Vec digamma_rise(Vec z, Vec step, Vec g) {
  return vlog1p(step / z) + (g - digamma_minus_log(z));
}

// Sums over the seen cells, weighted by α, of e, e² and k(α+1), where e is a cell's G less that
// of the largest cell. They depend on the shift alone, so a run of equal shifts is summed once.
template <bool with_variance>
class SeenCellSums {
 public:
  SeenCellSums(const Table& table, const Mixture& mixture) : mixture_(mixture) {
    const std::vector<double>& shifts = mixture.shift;
    // A Dirichlet's shift varies from node to node, a discount's from panel to panel at most.
    step_ = mixture.base == 0 ? 1 : panel_nodes;
    std::vector<double> distinct;
    slots_.reserve(shifts.size() / step_);
    distinct.reserve(shifts.size() / step_);
    for (std::size_t i = 0; i < shifts.size(); i += step_) {
      if (distinct.empty() || shifts[i] != distinct.back()) distinct.push_back(shifts[i]);
      slots_.push_back(distinct.size() - 1);
    }
    sums_.resize(distinct.size());
    for (std::size_t i = 0; i < distinct.size() && table.size() > 0; i += lanes) {
      sum_cells(table, load(&distinct[i], distinct.size() - i), i);
    }
  }

  // Sum number `which` for components first, first + 1, ...
  Vec get(std::size_t which, std::size_t first) const {
    if (step_ > 1) return Vec(sums_[slots_[first / step_]][which]);
    std::array<double, lanes> values{};
    for (std::size_t i = 0; i < lanes; ++i) {
      values[i] = sums_[slots_[std::min(first + i, slots_.size() - 1)]][which];
    }
    return load(values.data());
  }

 private:
  void sum_cells(const Table& table, Vec shift, std::size_t first) {
    const auto weight_of = [&](std::size_t i) { return (table.count(i) + mixture_.base) + shift; };
    const Vec largest = digamma(weight_of(table.size() - 1) + 1.0);
    std::array<Vec, 3> sums{Vec(0.0), Vec(0.0), Vec(0.0)};
    Vec psi = largest;
    Vec remainder(0.0);  // ψ'(α+1) - 1/(α+1)
    for (std::size_t i = 0; i < table.size(); ++i) {
      const Vec alpha = weight_of(i);
      if (i > 0 && table.count(i) == table.count(i - 1) + 1 && table.count(i) < 100) {
        const Vec reciprocal = 1.0 / alpha;
        psi += reciprocal;
        if constexpr (with_variance) remainder -= reciprocal * reciprocal / (alpha + 1.0);
      } else {
        psi = digamma(alpha + 1.0);
        if constexpr (with_variance) remainder = trigamma_minus_reciprocal(alpha + 1.0);
      }
      const Vec mass = table.cells_with(i) * alpha;
      const Vec excess = i + 1 == table.size() ? Vec(0.0) : largest - psi;
      sums[0] = fma(mass, excess, sums[0]);
      if constexpr (with_variance) {
        sums[1] = fma(mass * excess, excess, sums[1]);
        sums[2] = fma(mass, (alpha + 1.0) * remainder, sums[2]);
      }
    }
    for (std::size_t which = 0; which < sums.size(); ++which) {
      std::array<double, lanes> values{};
      store(sums[which], values.data());
      for (std::size_t i = 0; i < lanes && first + i < sums_.size(); ++i) {
        sums_[first + i][which] = values[i];
      }
    }
  }

  const Mixture& mixture_;
  std::size_t step_;
  std::vector<std::size_t> slots_;
  std::vector<std::array<double, 3>> sums_;
};

struct VecMoments {
  Vec mean{0.0}, variance{0.0};
};

// The entropy of the empty cells' split, mixed over the spreads.
template <bool with_variance>
VecMoments split_entropy(const Table& table, const Mixture& mixture, std::size_t first,
                         const Components& part) {
  VecMoments result;
  if (table.empty() < 2) return result;
  Vec origin(0.0);
  for (std::size_t j = 0; j < mixture.spread.size(); ++j) {
    const Vec whole = load(&mixture.spread[j][first], part.left);
    const Vec each = whole / table.empty();
    const Vec mean = digamma(whole + 1.0) - digamma(each + 1.0);
    if (j == 0) origin = mean;
    result.mean += mixture.spread_weight[j] * (mean - origin);
    if constexpr (with_variance) {
      const Vec variance =
          (trigamma_excess(each + 1.0) - trigamma_excess(whole + 1.0)) / (whole + 1.0);
      result.variance += mixture.spread_weight[j] * (variance + (mean - origin) * (mean - origin));
    }
  }
  return {origin + result.mean, result.variance - result.mean * result.mean};
}

template <bool with_variance>
VecMoments component_entropy(const Table& table, const Mixture& mixture, std::size_t first,
                             const Components& part, const SeenCellSums<with_variance>& sums) {
  const VecMoments split = split_entropy<with_variance>(table, mixture, first, part);
  if (table.size() == 0) return split;
  const double largest = table.count(table.size() - 1) + mixture.base;
  const Vec others =
      (table.n + mixture.base * table.seen - largest) + (table.seen - 1) * part.shift + part.unseen;
  const Vec g = digamma_minus_log(part.total + 1.0);
  const Vec largest_term = digamma_rise(largest + part.shift + 1.0, others, g);
  const Vec unseen_excess =
      digamma_rise(part.unseen + 1.0, part.seen, g) + split.mean - largest_term;
  const Vec scale = 1.0 / part.total;
  const Vec unseen_mass = part.unseen * scale;
  const Vec excess = sums.get(0, first) * scale + unseen_mass * unseen_excess;
  VecMoments result{.mean = largest_term + excess};
  if constexpr (with_variance) {
    const Vec dispersion =
        sums.get(1, first) * scale + unseen_mass * unseen_excess * unseen_excess - excess * excess;
    const Vec curvature = sums.get(2, first) * scale +
                          unseen_mass * trigamma_excess(part.unseen + 1.0) -
                          trigamma_excess(part.total + 1.0);
    result.variance =
        (dispersion + curvature + unseen_mass * (part.unseen + 1.0) * split.variance) /
        (part.total + 1.0);
  }
  return result;
}

template <bool with_variance>
[[gnu::flatten]] Moments mixture_entropy(const Table& table, const Mixture& mixture) {
  const SeenCellSums<with_variance> sums(table, mixture);
  Vec first_moment(0.0), second_moment(0.0);
  double origin = 0;  // The first component lies within a few deviations of the mean.
  for (std::size_t i = 0; i < mixture.size(); i += lanes) {
    const Components part(table, mixture, i);
    if (i > 0 && all(part.weight < (mixture.base == 0 ? 1e-18 : 1e-11))) continue;
    const VecMoments moments = component_entropy(table, mixture, i, part, sums);
    if (i == 0) origin = moments.mean.get(0);
    const Vec offset = moments.mean - origin;
    first_moment = fma(part.weight, offset, first_moment);
    second_moment = fma(part.weight, fma(offset, offset, moments.variance), second_moment);
  }
  const double offset = reduce_add(first_moment);
  return {std::clamp(origin + offset, 0.0, std::log(table.m)),
          with_variance ? std::max(reduce_add(second_moment) - offset * offset, 0.0) : NAN};
}

inline Moments entropy(const Table& table, const Mixture& mixture, bool with_variance) {
  return with_variance ? mixture_entropy<true>(table, mixture)
                       : mixture_entropy<false>(table, mixture);
}

}  // namespace overallprior::OVERALLPRIOR_ISA

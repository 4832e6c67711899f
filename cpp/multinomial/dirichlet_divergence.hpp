// The divergences between gamma laws and between Dirichlet laws, without cancellation.
//
// Both are built from two functions that are never negative: f(r) = r - 1 - log r, and the Bregman
// divergence B of h(z) = lnΓ(z) - z log z + z.
//
// Domain: parameters from 1e-75 to 1e75, with a relative error below 2e-13. Beyond, the result is
// as good, or NaN where a ratio leaves the range of a double.
#pragma once

#include <utility>

#include "multinomial/beta_divergence.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace detail {

// A subnormal ratio has lost digits that its logarithm needs.
inline Vec normal_or_nan(Vec ratio) {
  return select(ratio >= least_normal && ratio < infinity, ratio, Vec(not_a_number));
}

// B(z0, z) = h(z0) - h(z) - dz·h'(z), where dz = z0 - z: Taylor's remainder for a short step, and
// the closed form, which then cancels at most tenfold, for a long one.
inline Vec shape_divergence(Vec z, Vec z0, Vec dz) {
  const Mask near = is_short_step(z, dz);
  const Vec x = dz / z;
  Vec result = 0.0;
  if (any(near)) {
    constexpr auto& rule = gauss_rule<8>;
    for (std::size_t i = 0; i < rule.nodes.size(); ++i) {
      const Vec growth = fma(Vec(rule.nodes[i]), x, Vec(1.0));
      const Vec weight = rule.weights[i] * (1 - rule.nodes[i]) / (growth * growth);
      result = fma(weight, scaled_trigamma_excess(z * growth), result);
    }
    result *= x * x;
  }
  if (all(near)) return result;
  const Vec t = 1.0 / (z + 1.0), ratio = normal_or_nan(z0 / z), growth = (z0 + 1.0) * t;
  const Vec closed = log_gap(ratio, x) + 0.5 * vlog(growth) +
                     z0 * log_ratio(growth / ratio, -dz * t / z0) + dz * t * digamma_ratio(t) +
                     (stirling_remainder_above_one(z0 + 1.0) - t * stirling_ratio(t));
  return select(near, result, closed);
}

// The totals of some of the parameters of two Dirichlet laws.
struct Totals {
  LongSum sum, sum0, change;

  // a0/a - sum0/sum, which is also (a0 - a)/a - change/sum: the better form for close laws.
  Vec gap(Vec a, Vec a0) const {
    const Mask near = is_short_step(a, a0 - a) && is_short_step(sum.high, change.high);
    const Vec top = select(near, a0 - a, a0);
    const Vec other = select(near, change.high, sum0.high);
    const Vec other_low = select(near, change.low, sum0.low);
    const Vec correction = fms(other / sum.high, sum.low, other_low) / sum.high;
    return ratio_gap(a, sum.high, top, other) + correction;
  }
};

}  // namespace detail

// KL(Gamma(shape, rate) || Gamma(shape0, rate0)) = B(shape0, shape) + shape0·f(mean/mean0).
inline Vec gamma_kl(Vec shape, Vec rate, Vec shape0, Vec rate0) {
  using detail::normal_or_nan;
  const Vec rate_ratio = normal_or_nan(rate / rate0);
  const Vec mean_ratio = normal_or_nan(normal_or_nan(shape / shape0) / rate_ratio);
  const Vec excess = ratio_gap(shape0, rate0, shape, rate) / rate_ratio;
  const Vec result = fma(shape0, log_gap(mean_ratio, excess),
                         detail::shape_divergence(shape, shape0, shape0 - shape));
  return select(result < infinity, result, Vec(not_a_number));
}

// One parameter of each law in every lane, and its place in its row; past the end, a repeat.
struct Parameters {
  Vec a, a0, place;
};

// KL(Dirichlet(a) || Dirichlet(a0)) for rows of `size` >= 2 parameters, which read(step) supplies
// for each step below `steps`. Either each lane has its own row, or all lanes share one.
//
// With totals s and s0, KL = Σ a0·f(a·s0/(a0·s)) + Σ B(a0, a) - B(s0, s). The last term cancels
// against a parameter that dominates the total. So the largest is split off first, by the chain
// rule, as a beta divergence against the rest.
template <bool lanes_share_row, class Reader>
Vec dirichlet_kl(const Reader& read, std::size_t steps, double size) {
  const auto pool = [](Vec values, auto reduce) {
    return lanes_share_row ? Vec(reduce(values)) : values;
  };
  const auto greatest = [](Vec values) { return reduce_max(values); };
  const auto total = [](Vec values) { return reduce_add(values); };

  Vec largest = 0.0, chosen = 0.0, faults = 0.0;
  for (std::size_t step = 0; step < steps; ++step) {
    const auto [a, a0, place] = read(step);
    faults = select(a > 0.0 && a < infinity && a0 > 0.0 && a0 < infinity, faults, Vec(1.0));
    chosen = select(a > largest && place < size, place, chosen);
    largest = select(a > largest && place < size, a, largest);
  }
  const Vec lane_largest = std::exchange(largest, pool(largest, greatest));
  chosen = pool(select(lane_largest == largest, chosen, Vec(0.0)), greatest);

  detail::Totals rest;
  Vec partner = 0.0;
  for (std::size_t step = 0; step < steps; ++step) {
    const auto [a, a0, place] = read(step);
    const Mask counted = place != chosen && place < size;
    const Vec term = select(counted, a, Vec(0.0)), term0 = select(counted, a0, Vec(0.0));
    rest.sum.add(term);
    rest.sum0.add(term0);
    rest.change.add(term0 - term, sum_error(term0, -term, term0 - term));
    partner = select(place == chosen, a0, partner);
  }
  partner = pool(partner, total);
  for (LongSum* sum : {&rest.sum, &rest.sum0, &rest.change}) {
    const LongSum parts = std::exchange(*sum, {});
    for (std::size_t i = 0; i < (lanes_share_row ? lanes : 1); ++i) {
      sum->add(lanes_share_row ? Vec(parts.high.get(i)) : parts.high);
      sum->add(lanes_share_row ? Vec(parts.low.get(i)) : parts.low);
    }
  }

  const Vec sum = rest.sum.high, sum0 = rest.sum0.high, change = rest.change.high;
  const Mask valid = pool(faults, greatest) == 0.0 && sum < infinity && sum0 < infinity;
  const BetaPair split{
      largest, sum, partner, sum0, partner - largest, change, rest.gap(largest, partner)};
  const Vec outer = beta_kl(split, lanes_share_row ? valid && lane_numbers() == 0.0 : valid);

  LongSum inner;
  const Vec growth = detail::normal_or_nan(sum0 / sum);
  for (std::size_t step = 0; step < steps && size > 2; ++step) {
    const auto [a, a0, place] = read(step);
    const Vec ratio = a0 / a;
    const Vec share = log_gap(detail::normal_or_nan(growth / ratio), -rest.gap(a, a0) / ratio);
    const Vec term = fma(a0, share, detail::shape_divergence(a, a0, a0 - a));
    inner.add(select(place != chosen && place < size, term, Vec(0.0)));
  }
  Vec result = lanes_share_row ? Vec(outer.get(0)) : outer;
  if (size > 2) {
    result += pool(inner.high + inner.low, total) - detail::shape_divergence(sum, sum0, change);
  }
  return select(result < infinity, result, Vec(not_a_number));
}

}  // namespace overallprior::OVERALLPRIOR_ISA

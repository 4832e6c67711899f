// KL(Beta(a, b) || Beta(a0, b0)) without cancellation. docs/kernels.md has the algebra.
//
// Two methods. Laws far apart use the closed form, with Stirling's leading terms cancelled by hand
// and a running bound on what still cancels. Laws close together, and lanes where the bound fails,
// use Taylor's remainder along the segment between the two pairs of shapes,
//
//   KL = ∫ (1 - t)·δ'F(t)δ dt,   F the Fisher matrix, δ = (a0 - a, b0 - b),
//
// whose integrand is arranged as a sum of three positive terms.
//
// Domain: shapes from 1e-150 to 1e150, with a relative error below 2e-13. Beyond, the result is
// as good, or NaN where a shape or a ratio of shapes is not a normal double.
#pragma once

#include "special/gamma.hpp"
#include "special/summation.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// Two beta laws. The differences come separately because a caller may know them better than the
// rounded shapes do.
struct BetaPair {
  Vec a, b, a0, b0;
  Vec da, db;  // a0 - a and b0 - b
  Vec gap;     // a0/a - b0/b

  BetaPair lane(std::size_t i) const {
    return {a.get(i), b.get(i), a0.get(i), b0.get(i), da.get(i), db.get(i), gap.get(i)};
  }
};

// a0/a - b0/b to a few ulp, however close the two ratios are.
inline Vec ratio_gap(Vec a, Vec b, Vec a0, Vec b0) {
  const Vec a_scale = unit_scale(a), b_scale = unit_scale(b);
  const Vec a_unit = a * a_scale, b_unit = b * b_scale;
  return product_difference(a0 * a_scale, b_unit, a_unit, b0 * b_scale) / (a_unit * b_unit);
}

// Whether z + dz is within a factor 1.4 of z, so that 8 Gauss nodes span the segment.
inline Mask is_short_step(Vec z, Vec dz) { return dz <= 0.4 * z && dz >= z * (-2.0 / 7); }

namespace detail {

// δ'Fδ at (a, b), from x = δa/a, y = δb/b and their difference. With w(z) = z²ψ'(z) - z, which
// falls, s = a + b, p = a/s and q = b/s, it is
//   pq(s + w(s))(x - y)² + (w(a) - w(s) + q·w(s))x² + (w(b) - w(s) + p·w(s))y².
inline Vec fisher_form(Vec a, Vec b, Vec x, Vec y, Vec difference) {
  const Mask ordered = a <= b;
  const Vec small = min(a, b), large = max(a, b), sum = a + b;
  const Vec of_small = select(ordered, x, y), of_large = select(ordered, y, x);
  const Vec p = small / sum, q = 1.0 - p;
  const Vec t_sum = 1.0 / (sum + 1.0), t_large = 1.0 / (large + 1.0);
  const auto [w_sum, w_slope] = curvature_ratio.with_slope(t_sum, t_large);
  const Vec p_w = p * w_sum;
  const Vec small_weight = scaled_trigamma_excess(small) - p_w;
  const Vec large_weight = fma(small * t_sum * t_large, w_slope, p_w);
  return fma(q * (small + p_w) * difference, difference,
             fma(small_weight * of_small, of_small, large_weight * of_large * of_large));
}

// The integral by one Gauss panel, a pair in each lane.
template <std::size_t nodes>
inline Vec beta_kl_short(const BetaPair& pair) {
  constexpr auto& rule = gauss_rule<nodes>;
  Vec sum = 0.0;
  for (std::size_t i = 0; i < nodes; ++i) {
    const Vec t = rule.nodes[i];
    const Vec a = fma(t, pair.da, pair.a), b = fma(t, pair.db, pair.b);
    const Vec a_fall = pair.a / a, b_fall = pair.b / b;
    const Vec form = fisher_form(a, b, pair.da / pair.a * a_fall, pair.db / pair.b * b_fall,
                                 pair.gap * a_fall * b_fall);
    sum = fma(form, Vec(rule.weights[i] * (1 - rule.nodes[i])), sum);
  }
  return sum;
}

// The integral for one pair, held in every lane, however far apart. Panels grow geometrically from
// each end to the middle, so that no shape changes more than threefold within one.
[[gnu::noinline]] inline double beta_kl_long(const BetaPair& pair) {
  constexpr auto& rule = gauss_rule<16>;
  Vec sum = 0.0;
  for (const bool from_start : {true, false}) {
    const Vec a_end = from_start ? pair.a : pair.a0, da = from_start ? pair.da : -pair.da;
    const Vec b_end = from_start ? pair.b : pair.b0, db = from_start ? pair.db : -pair.db;
    double reach = 2 * min(a_end / abs(da), b_end / abs(db)).get(0);
    if (!(reach >= least_normal)) return not_a_number;
    double done = 0;
    while (done < 0.5) {
      const double width = std::min(reach, 0.5 - done);
      for (std::size_t i = 0; i < rule.nodes.size(); i += lanes) {
        const Vec s = fma(load(&rule.nodes[i]), Vec(width), Vec(done));
        const Vec a = fma(s, da, a_end), b = fma(s, db, b_end);
        // The form is scaled by the panel's width squared, which keeps it in range.
        const Vec a_fall = pair.a / a, b_fall = pair.b / b;
        const Vec difference = (pair.gap * min(a_fall, b_fall)) * (width * max(a_fall, b_fall));
        const Vec form = fisher_form(a, b, da / a * width, db / b * width, difference);
        sum = fma(form * load(&rule.weights[i]), (from_start ? 1.0 - s : s) / width, sum);
      }
      done += reach;
      reach *= 3;
    }
  }
  return reduce_add(sum);
}

struct Estimate {
  Vec value;
  Mask trusted;
};

// The closed form, from lnΓ(z) = (z + 1/2) log(z + 1) - z - log z + remainder(z + 1) + constant.
inline Estimate beta_kl_closed(const BetaPair& pair) {
  const Mask ordered = pair.a <= pair.b;
  const Vec a = min(pair.a, pair.b), b = max(pair.a, pair.b);
  const Vec a0 = select(ordered, pair.a0, pair.b0), b0 = select(ordered, pair.b0, pair.a0);
  const Vec da = select(ordered, pair.da, pair.db), db = select(ordered, pair.db, pair.da);
  const Vec cross = select(ordered, pair.gap, -pair.gap) * a * b;  // a0·b - a·b0
  const Vec sum = a + b, sum0 = a0 + b0;
  const Vec t_a = 1.0 / (a + 1.0), t_b = 1.0 / (b + 1.0), t_sum = 1.0 / (sum + 1.0);
  const Vec t_sum0 = 1.0 / (sum0 + 1.0);

  // How each share (a + 1)/(a + b + 1) changes between the laws.
  const Vec a_growth = (a0 + 1.0) * t_a, b_growth = (b0 + 1.0) * t_b;
  const Vec shrinkage = (sum + 1.0) * t_sum0;
  const Vec a_share = a0 * log_ratio(a_growth * shrinkage, (cross - db) * t_a * t_sum0);
  const Vec b_share = b0 * log_ratio(b_growth * shrinkage, (-cross - da) * t_b * t_sum0);

  const Vec a_inverse_gap = b / (a * sum);  // 1/a - 1/(a + b)
  const Vec root_log = 0.5 * vlog(a_growth * shrinkage * b_growth);
  const Vec pole_log = vlog(a0 * b0 / sum0 * (sum / (a * b)));

  const auto remainder = [](Vec t) { return t * stirling_ratio(t); };
  const Vec remainders = (stirling_remainder_above_one(a0 + 1.0) - remainder(t_a)) +
                         (stirling_remainder_above_one(b0 + 1.0) - remainder(t_b)) -
                         (remainder(t_sum0) - remainder(t_sum));

  // ψ(a + b) - ψ(b) must keep its relative accuracy as a vanishes: hence the divided difference.
  const auto [at_sum, slope] = digamma_ratio.with_slope(t_sum, t_b);
  const Vec a_score = da * (a_inverse_gap + fms(t_a, digamma_ratio(t_a), t_sum * at_sum));
  const Vec b_score = db * a * fma(t_b * t_sum, fma(t_b, slope, at_sum), 1.0 / (b * sum));

  const Vec value = (a_share + b_share) + (a_score + b_score) + (root_log - pole_log + remainders);
  const Vec size = (abs(a_share) + abs(b_share)) + (abs(a_score) + abs(b_score)) +
                   (abs(root_log) + abs(pole_log) + 1.0);
  const Mask in_range = min(a, min(a0, b0)) >= 1e-100 && max(sum, sum0) <= 1e100;
  return {value, in_range && size <= 128.0 * value};
}

}  // namespace detail

// The divergence in the lanes `valid`, where all four shapes are positive and finite; else NaN.
inline Vec beta_kl(const BetaPair& pair, Mask valid) {
  // Points along the segment would be rounded to a subnormal's few digits.
  valid = valid && min(min(pair.a, pair.b), min(pair.a0, pair.b0)) >= least_normal;
  const Mask near = valid && is_short_step(pair.a, pair.da) && is_short_step(pair.b, pair.db);
  const Mask far = valid && !near;
  Vec result = not_a_number;
  if (any(far)) {
    const auto [value, trusted] = detail::beta_kl_closed(pair);
    result = select(far, value, result);
    if (const auto doubtful = (far && !trusted).mask(); doubtful != 0) [[unlikely]] {
      for (std::size_t i = 0; i < lanes; ++i) {
        if ((doubtful >> i & 1U) == 0) continue;
        const Vec careful = detail::beta_kl_long(pair.lane(i));
        result = select(lane_numbers() == static_cast<double>(i), careful, result);
      }
    }
  }
  if (any(near)) {
    const Mask nearest = near && abs(pair.da) <= 0.015 * pair.a && abs(pair.db) <= 0.015 * pair.b;
    if (any(nearest)) result = select(nearest, detail::beta_kl_short<4>(pair), result);
    if (any(near && !nearest)) {
      result = select(near && !nearest, detail::beta_kl_short<8>(pair), result);
    }
  }
  return select(result < infinity && pair.a + pair.b < infinity, result, Vec(not_a_number));
}

}  // namespace overallprior::OVERALLPRIOR_ISA

// A run of consecutive tails Q(j) = P(X > j) of the beta-binomial law, summed from the small end.
//
// Each lane follows the recurrence of the probabilities for at most 256 steps from an exact anchor,
// so drift stays below 1e-13. Sums only ever add non-negative terms, so the tails never rise.
// The relative error, below 1e-12, is mostly the anchors' own where they are near underflow.
#pragma once

#include <cmath>

#include "multinomial/beta_binomial.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace detail {

constexpr std::size_t longest_strip = 256;
// Probabilities are carried times 2^200, so those that matter are never subnormal.
constexpr double tail_shift = 200, tail_unshift = 0x1p-200;
constexpr double log_least_anchor = -840, log_negligible = -800;

using Strip = std::array<double, longest_strip>;

// xsimd's own transpose goes through memory for eight lanes; three perfect shuffles are quicker.
inline void transpose(std::array<Vec, lanes>& rows) {
#ifdef __AVX512F__
  const __m512i low = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
  const __m512i high = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
#pragma GCC unroll 3
  for (int round = 0; round < 3; ++round) {
    const std::array<Vec, lanes> before = rows;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) {
      rows[2 * i] = _mm512_permutex2var_pd(before[i], low, before[i + 4]);
      rows[2 * i + 1] = _mm512_permutex2var_pd(before[i], high, before[i + 4]);
    }
  }
#else
  xsimd::transpose(rows.data(), rows.data() + lanes);
#endif
}

// Running sums of p(top), p(top - 1), ..., a strip in each lane, stored last sum first.
inline void sum_strips(const BetaBinomial& law, Vec top, Vec anchor, std::size_t steps,
                       std::array<Strip, lanes>& strips) {
  const Vec scale = law.scale(), a = law.shapes().a * scale, b = law.shapes().b * scale;
  const Vec n = law.n();
  Vec x = top, term = anchor, sum = 0.0;
  for (std::size_t left = steps; left > 0; left -= lanes) {
    std::array<Vec, lanes> block;
#pragma GCC unroll 8
    for (std::size_t i = 1; i <= lanes; ++i) {
      block[lanes - i] = sum += term;
      const Vec y = n - x, below = x - 1.0;
      const Vec ratio = x * fma(y, scale, b) / ((y + 1.0) * fma(below, scale, a));
      term *= select(below > 0.0, ratio, Vec(0.0));
      x = below;
    }
    transpose(block);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes; ++i) store(block[i], &strips[i][left - lanes]);
  }
}

// One strip whose anchor underflows or whose recurrence overflows, from the log-probabilities.
inline void sum_strip_directly(const BetaBinomial& law, double top, std::size_t steps,
                               Strip& strip) {
  const Vec bottom = top - static_cast<double>(steps - 1);
  for (std::size_t i = 0; i < steps; i += lanes) {
    const Vec x = bottom + static_cast<double>(i) + lane_numbers();
    store(select(x > 0.0, shifted_exp(law.log_pmf(x), tail_shift), Vec(0.0)), &strip[i]);
  }
  for (std::size_t i = steps - 1; i > 0; --i) strip[i - 1] += strip[i];
}

}  // namespace detail

// Writes Q(j) to tails[j] for begin <= j < end, given floor = Q(end) and a ceiling to stay under.
inline void fill_tails(const BetaBinomial& law, std::size_t begin, std::size_t end, double floor,
                       double ceiling, double* tails) {
  using namespace detail;
  const Shapes& shapes = law.shapes();
  const Vec mean = law.n() * (shapes.a / (shapes.a + shapes.b));
  alignas(64) std::array<Strip, lanes> strips;
  while (end > begin) {
    const std::size_t blocks = (end - begin + lanes * lanes - 1) / (lanes * lanes);
    const std::size_t steps = std::min(longest_strip, blocks * lanes);
    const Vec span = static_cast<double>(steps);
    const Vec top = max(fnma(lane_numbers(), span, Vec(static_cast<double>(end))), Vec(1.0));
    const Vec log_anchor = law.log_pmf(top);
    const Mask anchored = log_anchor > log_least_anchor;
    Mask empty(false);
    if (!all(anchored)) {
      // Away from the mean, a strip's largest term is at one of its ends.
      const Vec bottom = max(top - span, Vec(1.0));
      empty = !anchored && law.log_pmf(bottom) < log_negligible && (mean < bottom || mean > top);
    }
    if (any(anchored)) sum_strips(law, top, shifted_exp(log_anchor, tail_shift), steps, strips);

    for (std::size_t lane = 0; lane < lanes && end > begin; ++lane) {
      const std::size_t count = std::min(steps, end - begin);
      end -= count;
      if ((empty.mask() >> lane & 1U) != 0) {
        std::fill_n(tails + end, count, floor);
        continue;
      }
      Strip& strip = strips[lane];
      if ((anchored.mask() >> lane & 1U) == 0 || !std::isfinite(strip[0])) {
        sum_strip_directly(law, top.get(lane), steps, strip);
      }
      for (std::size_t i = 0; i < count; i += lanes) {
        const Vec sums = load(&strip[steps - count + i], count - i);
        const Vec values = min(fma(sums, Vec(tail_unshift), Vec(floor)), Vec(ceiling));
        store(values, tails + end + i, count - i);
      }
      floor = tails[end];
    }
  }
}

}  // namespace overallprior::OVERALLPRIOR_ISA

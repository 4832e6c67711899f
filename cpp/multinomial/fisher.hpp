// The Fisher information I(a) of the symmetric Dirichlet-multinomial, with v = m·a and b = v - a.
//
// Formula (22) of Berger, Bernardo and Sun cancels in its two leading orders. This is the series of
// docs/kernels.md, which has no negative term:
//
//   I = m Σ_{k=2..n} (u_k/k)·(v+2k-1)/(v+k-1)·(1 + (-1)^k r_k).
//
// Terms fall at least like exp(-k(v+k)/n). A short series is summed by its recurrence. A long one
// is summed to k = 48, and the rest of its smooth part is an integral in log k (Gregory), the rest
// of its alternating part a weighted sum of 12 terms (Euler). So the cost is O(log n).
//
// Domain: m >= 2, 2 <= n <= 2^53, 0 < v < inf. The relative error is below 1e-13.
#pragma once

#include "special/gamma.hpp"
#include "special/summation.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace detail {

// Walks along the series. Term k, divided by u_2, is (smooth + alternating)·(v + 2k - 1).
struct FisherTerms {
  Vec a, b, v, n, smooth, alternating, k = 2.0;

  Vec factor() const { return fma(k, Vec(2.0), v - 1.0); }
  Vec term() const { return (smooth + alternating) * factor(); }

  void advance() {
    const Vec a_k = a + k, v_k = v + k, next = k + 1.0;
    const Vec shared = (k * k) * ((n - k) * (v_k - 1.0)) / ((v_k + n) * a_k * (v_k * v_k * next));
    smooth *= shared * (b + k);
    alternating *= -(shared * a_k);
    k = next;
  }

  // Adds terms until they no longer change the sum, so extra steps for a slower lane do no harm.
  Vec add_rest(Vec sum) {
    while (any(smooth * factor() > 0x1p-55 * sum)) {
      // Subnormal arithmetic is slow on some processors.
      smooth = select(smooth < 1e-100, Vec(0.0), smooth);
      alternating = select(abs(alternating) < 1e-100, Vec(0.0), alternating);
#pragma GCC unroll 4
      for (int step = 0; step < 4; ++step, advance()) sum += term();
    }
    return sum;
  }
};

// lnΓ(x+c+d) - lnΓ(x+c) - lnΓ(x+d) + lnΓ(x) for x >= 32 and c, d >= 0. No piece is much larger than
// the result.
inline Vec log_gamma_cross_difference(Vec x, Vec c, Vec d) {
  const Vec x_c = x + c, x_d = x + d, top = x_c + d;
  const Vec over_c = 1.0 / x_c, over_d = 1.0 / x_d;
  const Vec d_share = d * over_c, c_share = c * over_d;
  const Vec remainders =
      stirling_series(top) - stirling_series(x_c) - stirling_series(x_d) + stirling_series(x);
  const Vec corner = log_ratio(x * over_c * top * over_d, -d_share * c_share);
  return fma(x - 0.5, corner, fma(c, vlog1p(d_share), fma(d, vlog1p(c_share), remainders)));
}

constexpr double fisher_junction = 48;
// The series is spent where k(v+k)/n reaches this.
constexpr double fisher_decay = 36;

// The integral from the junction on of u_k/u_junction·(v+2k-1)/(k(v+k-1)), in the lanes `wanted`.
inline Vec fisher_integral(Vec a, Vec b, Vec v, Vec n, Mask wanted) {
  constexpr auto& rule = gauss_rule<16>;
  const Vec start = fisher_junction;
  const Vec end = 2 * fisher_decay * n / (v + sqrt(fma(v, v, 4 * fisher_decay * n)));
  const bool finite_m = any(a > 0.0);
  Vec integral = 0.0;
  // Panels in log(k/start), from the top down: narrow across the Gaussian fall, then wide.
  Vec top = select(wanted, vlog(end / start), Vec(0.0));
  for (double widest = 1.5; any(top > 0.0); widest = std::min(widest + 1.25, 4.25)) {
    const Vec width = min(top, Vec(widest)), bottom = top - width;
    Vec panel = 0.0;
    for (std::size_t i = 0; i < rule.nodes.size(); ++i) {
      const Vec d = start * vexpm1(fma(width, Vec(rule.nodes[i]), bottom)), k = start + d;
      Vec fall = log_gamma_cross_difference(n - k + 1.0, v + k + (start - 1.0), d);
      if (finite_m) {
        fall += log_gamma_cross_difference(start, a, d);
        fall += log_gamma_cross_difference(b + start, a, d);
      }
      panel = fma(vexp(-fall), rule.weights[i] * (1.0 + k / (v + k - 1.0)), panel);
    }
    integral += select(top > 0.0, panel * width, Vec(0.0));
    top = bottom;
  }
  return integral;
}

// The sum of the series, divided by u_2. With a = 0 it is the limit as m grows.
inline Vec fisher_series(Vec a, Vec b, Vec v, Vec n) {
  // Beyond this only the first term counts, and the recurrence would overflow.
  const Vec most = 1e60;
  const Vec first = 0.5 / (min(v, most) + 1.0);
  FisherTerms terms{
      min(a, most), min(b, most), min(v, most), n, first, first * ((a + 1.0) / (b + 1.0))};

  // From a = 8 on, terms fall like k^-8 or faster, and are spent soon whatever n is.
  constexpr double longest_recurrence = 1200;
  const Mask is_long = longest_recurrence * (v + longest_recurrence) < fisher_decay * n && a < 8.0;
  if (none(is_long)) return terms.add_rest(0.0);

  Vec sum = 0.0;
  for (int k = 2; k < fisher_junction; ++k, terms.advance()) sum += terms.term();
  const Vec u_junction = terms.smooth * fisher_junction * (v + (fisher_junction - 1));
  Vec long_sum = fma(u_junction, fisher_integral(a, b, v, n, is_long), sum);
  for (std::size_t j = 0; j < junction_terms; ++j, terms.advance()) {
    sum += terms.term();
    const Vec weighted =
        fma(terms.smooth, Vec(gregory_weights[j]), abs(terms.alternating) * euler_weights[j]);
    long_sum = fma(weighted, terms.factor(), long_sum);
  }
  terms.smooth = select(is_long, Vec(0.0), terms.smooth);
  return select(is_long, long_sum, terms.add_rest(sum));
}

// I(a)·a/(m - 1).
inline WideProduct reduced_information(Vec a, Vec b, Vec v, Vec n) {
  return WideProduct()
      .times(fisher_series(a, b, v, n) * ((b + 1.0) / (v + 1.0)) * (n * (n - 1.0)))
      .over(v + n)
      .over(v + n + 1.0)
      .over(a + 1.0);
}

}  // namespace detail

// I(a), for finite m.
inline WideProduct concentration_information(Vec a, Vec m, Vec n) {
  return detail::reduced_information(a, (m - 1.0) * a, m * a, n).times(m - 1.0).over(a);
}

// log(I(a)/m²) at a = v/m: the information about v. At m = inf it is the limit, (25) squared.
inline Vec log_strength_information(Vec v, double m, double n) {
  const Vec a = v / m;
  return detail::reduced_information(a, v - a, v, n).times(1 - 1 / m).over(v).log();
}

}  // namespace overallprior::OVERALLPRIOR_ISA

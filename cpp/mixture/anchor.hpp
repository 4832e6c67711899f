// A beta's log density in the log odds, taken from a reference point so that nothing cancels.
#pragma once

#include "special/gamma.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// A reference point θ0, at `shift` from the frame's in log odds.
struct Anchor {
  double shift, theta, complement;

  Anchor(double odds, double distance)
      : shift(distance), theta(odds / (1 + odds)), complement(1 / (1 + odds)) {}
};

// Against an anchor, a beta's log density in the log odds is constant + first·x + second·y, in
// either of two ways. Plain: α log(θ/θ0) + β log((1-θ)/(1-θ0)), exact in far tails. Centred:
// (α - sθ0) δ - s K(δ), with s = α + β and K the cumulant function, exact for huge shapes.
struct Basis {
  Vec x, y;
};

inline Basis basis(const Anchor& anchor, Vec log_odds, bool centred) {
  const Vec delta = log_odds - anchor.shift;
  const Mask near = abs(delta) < 1.0;
  const Vec growth = vexpm1(select(near, delta, Vec(0.0)));
  const Vec ratio = 1.0 / fma(growth, Vec(anchor.theta), Vec(1.0));
  const Vec up = anchor.complement * growth * ratio;
  const Vec down = -anchor.theta * growth * ratio;
  Basis result = centred
                     ? Basis{delta, anchor.theta * log1pmx(up) + anchor.complement * log1pmx(down)}
                     : Basis{vlog1p(up), vlog1p(down)};
  if (all(near)) return result;
  const double start = std::log(anchor.theta / anchor.complement);
  const double start_rest = std::log1p(std::exp(-std::abs(start)));
  const Vec total = delta + start;
  const Vec rest = start_rest - vlog1p(vexp(-abs(total)));
  const Vec left = min(total, Vec(0.0)) - std::min(start, 0.0) + rest;
  const Vec right = min(-total, Vec(0.0)) - std::min(-start, 0.0) + rest;
  if (!centred) return {select(near, result.x, left), select(near, result.y, right)};
  return {clip(delta, Vec(-1e250), Vec(1e250)),
          select(near, result.y, anchor.theta * left + anchor.complement * right)};
}

// The log density at the anchor is peak - fall, and its slope there is α - sθ0.
struct AtAnchor {
  Vec peak, fall, slope;
};

inline AtAnchor at_anchor(Vec theta, Vec complement, Vec alpha, Vec beta) {
  const Vec sum = alpha + beta;
  const Vec slope = product_difference(alpha, complement, beta, theta);
  const auto deviance = [](Vec shape, Vec expected, Vec surplus) {
    const Vec safe = max(shape, 1e-100 * expected);
    return safe * log_gap(expected / safe, surplus / safe);
  };
  return {0.5 * vlog(min(alpha, beta) * (max(alpha, beta) / sum)) - half_log_two_pi +
              stirling_remainder(sum) - stirling_remainder(alpha) - stirling_remainder(beta),
          deviance(alpha, sum * theta, -slope) + deviance(beta, sum * complement, slope), slope};
}

// Where to start the search for a quantile: its log odds less log(α/β), and its tail's length.
struct Guess {
  Vec at, length;
};

// For a probability up to 1/2 in the lower tail (`side` -1) or the upper (1): the normal quantile
// to 3e-3 (Abramowitz and Stegun 26.2.22), with a damped Cornish-Fisher term.
inline Guess guess_quantile(Vec alpha, Vec beta, Vec probability, Vec side) {
  const Vec left = trigamma(alpha), right = trigamma(beta), deviation = sqrt(left + right);
  const Vec t = sqrt(-2.0 * vlog(probability));
  const Vec z = t - (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t));
  const Vec lean = side * (right - left) * (z - 1.0) / (6.0 * deviation);
  const Vec score = z + (z + 1.0) * lean / (1.0 - 1.5 * min(lean, Vec(0.0)));
  return {digamma_minus_log(alpha) - digamma_minus_log(beta) + side * deviation * score,
          deviation / (0.8 + 0.8 * z)};
}

// Halley's outward step on the log of a tail, which exceeds its target by `excess`. `length` is the
// tail over the density, and `slope` the log density's, outward.
inline Vec halley_step(Vec excess, Vec length, Vec slope) {
  return length * excess / max(1.0 + 0.5 * excess * (1.0 + length * slope), Vec(0.5));
}

}  // namespace overallprior::OVERALLPRIOR_ISA

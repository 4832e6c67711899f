// The log-probabilities of the beta-binomial law, for n up to 2^53 and any shapes with a finite
// sum.
//
// The nine log-gammas of the textbook formula cancel. Here their leading terms are gathered into
// the deviance of the table [[x, n - x], [a, b]] from independence, a sum of four positive terms
// that all rest on one exactly computed determinant. The error is below 2e-13·max(1, |log p|).
#pragma once

#include "special/gamma.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// The low parts hold what was lost if a shape was rounded: at large n the law is sensitive to it.
struct Shapes {
  Vec a, b, a_low = 0.0, b_low = 0.0;

  Shapes mirrored() const { return {b, a, b_low, a_low}; }
};

// The shapes a and (m - 1)a of one cell among m.
inline Shapes cell_shapes(Vec a, Vec m) {
  const Vec others = m - 1.0, b = others * a;
  const Vec b_low = fma(sum_error(m, Vec(-1.0), others), a, product_error(others, a, b));
  return {a, b, 0.0, b_low};
}

class BetaBinomial {
 public:
  BetaBinomial(const Shapes& shapes, Vec n)
      : shapes_(shapes),
        n_(n),
        v_(shapes.a + shapes.b),
        total_(v_ + n),
        total_low_(sum_error(shapes.a, shapes.b, v_) + sum_error(v_, n, total_) +
                   (shapes.a_low + shapes.b_low)),
        scale_(select(v_ > 1e280, Vec(0x1p-64), Vec(1.0))),
        data_share_(n / total_),
        prior_share_(v_ / total_),
        roots_(WideProduct()
                   .times(root_factor(n))
                   .times(shapes.a)
                   .times(shapes.b)
                   .times(total_)
                   .over(v_)),
        a_remainder_(stirling_remainder(shapes.a)),
        b_remainder_(stirling_remainder(shapes.b)),
        remainders_(count_remainder(n) + (stirling_remainder(v_) - stirling_remainder(total_))) {}

  // log P(X = x), for whole x from 0 to n.
  Vec log_pmf(Vec x) const { return log_pmf(x, n_ - x, surplus(x)); }

  // The same formula between whole numbers, at x + offset, which need not be a double itself.
  Vec log_pmf(Vec x, Vec offset) const {
    LongSum shifted = surplus(x);
    shifted.add(offset * prior_share_);
    return log_pmf(x + offset, n_ - x - offset, shifted.normalised());
  }

  const Shapes& shapes() const { return shapes_; }
  Vec n() const { return n_; }
  // A factor for the shapes that keeps their products with counts in range.
  Vec scale() const { return scale_; }

 private:
  // Stirling's formula for count! has the factor √(2π·count) and a remainder; 0! has neither.
  static Vec root_factor(Vec count) {
    return select(count == 0.0, Vec(1.0), 2 * std::numbers::pi * count);
  }
  static Vec count_remainder(Vec count) {
    return select(count == 0.0, Vec(0.0), stirling_remainder_above_one(count));
  }

  // observed·log(observed/expected) + shortfall, where shortfall = expected - observed.
  //
  // A probability near underflow needs this to 1e-15, so the rounding of the quotient is put back
  // through the derivative.
  static Vec deviance(Vec observed, Vec expected, const LongSum& shortfall) {
    const Mask low = 16.0 * (observed + shortfall.high) < observed;
    const Vec quotient = select(low, expected, shortfall.high) / observed;
    const Vec ratio = select(low, max(quotient, Vec(least_normal)), quotient + 1.0);
    const Vec lost = division_remainder(shortfall.high, observed, quotient) + shortfall.low;
    const Vec value = fma(observed, log_gap(ratio, select(low, quotient - 1.0, quotient)),
                          select(low, Vec(0.0), lost * (quotient / ratio)));
    return select(expected >= 1e30 * observed, expected, value);
  }

  // x less its expectation under independence: (x·b - (n - x)·a)/(n + a + b).
  LongSum surplus(Vec x) const {
    const Vec x_scaled = x * scale_, y_scaled = (x - n_) * scale_, total = total_ * scale_;
    const Vec left = x_scaled * shapes_.b, right = y_scaled * shapes_.a;
    LongSum top{left, fma(x_scaled, shapes_.b_low, product_error(x_scaled, shapes_.b, left))};
    top.add(right, fma(y_scaled, shapes_.a_low, product_error(y_scaled, shapes_.a, right)));
    top = top.normalised();
    const Vec quotient = top.high / total;
    const Vec lost = division_remainder(top.high, total, quotient) + top.low;
    return {quotient, fnma(quotient, total_low_ * scale_, lost) / total};
  }

  Vec log_pmf(Vec x, Vec y, const LongSum& surplus) const {
    const LongSum deficit{-surplus.high, -surplus.low};
    const Vec left = shapes_.a + x, right = shapes_.b + y;
    const Vec deviances =
        (deviance(x, data_share_ * left, deficit) + deviance(y, data_share_ * right, surplus)) +
        (deviance(shapes_.a, prior_share_ * left, surplus) +
         deviance(shapes_.b, prior_share_ * right, deficit));
    const Vec roots = roots_.over(root_factor(x) * root_factor(y)).over(left).over(right).log();
    const Vec remainders = (stirling_remainder(left) - a_remainder_) +
                           (stirling_remainder(right) - b_remainder_) +
                           (remainders_ - count_remainder(x) - count_remainder(y));
    const Vec result = fma(Vec(0.5), roots, remainders) - deviances;
    return select(result > 0.0 || n_ == 0.0, Vec(0.0), result);
  }

  Shapes shapes_;
  Vec n_, v_, total_, total_low_, scale_, data_share_, prior_share_;
  WideProduct roots_;
  Vec a_remainder_, b_remainder_, remainders_;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

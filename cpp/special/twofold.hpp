// Numbers held as the sum of two doubles, for sums whose terms of 1e17 must cancel to 1e-7.
//
// Arithmetic is good to about 1e-31 of its operands, and logarithms to 1e-25 of their value.
#pragma once

#include <numbers>

#include "special/gamma.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

struct Twofold {
  Twofold(Vec high_part, Vec low_part = 0.0) : high(high_part), low(low_part) {}
  Twofold(double value) : high(value), low(0.0) {}

  static Twofold sum(Vec x, Vec y) { return {x + y, sum_error(x, y, x + y)}; }

  Twofold operator-() const { return {-high, -low}; }
  Twofold operator+(const Twofold& other) const {
    const Twofold leading = sum(high, other.high);
    return sum(leading.high, leading.low + (low + other.low));
  }
  Twofold operator-(const Twofold& other) const { return *this + -other; }
  Twofold operator*(const Twofold& other) const {
    const Vec product = high * other.high;
    return sum(product,
               product_error(high, other.high, product) + (high * other.low + low * other.high));
  }
  Twofold operator/(const Twofold& other) const {
    const Vec quotient = high / other.high;
    return sum(quotient, (*this - other * quotient).high / other.high);
  }

  Vec high, low;
};

// log(x), given also excess = x - 1, which serves near 1: 2 atanh((x - 1)/(x + 1)) by its series.
inline Twofold log_ratio(const Twofold& x, const Twofold& excess) {
  const auto [mantissa, exponent] = detail::binary(x.high);
  const Twofold reduced = Twofold(mantissa, x.low * (mantissa / x.high)) - 1.0;
  const Mask near = exponent == 0.0;
  const Twofold f(select(near, excess.high, reduced.high), select(near, excess.low, reduced.low));
  const Twofold s = f / (f + 2.0);
  const Twofold square = s * s;
  Vec tail(0.0);
  for (int k = 37; k > 13; k -= 2) tail = fma(tail, square.high, Vec(1.0 / k));
  Twofold series(tail);
  // 45045 = lcm(1, 3, ..., 13), so that the leading coefficients are exact.
  series = series * 45045.0;
  for (int k = 13; k > 0; k -= 2) series = series * square + 45045.0 / k;
  return s * series / (45045.0 / 2) + Twofold(std::numbers::ln2, 2.3190468138462996e-17) * exponent;
}

inline Twofold log(const Twofold& x) { return log_ratio(x, x - 1.0); }

// Stirling's remainder, to 1e-23 from z = 32 on and to rounding below.
inline Twofold stirling_remainder(const Twofold& z) {
  constexpr std::array later{-1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360};
  const Vec t = 1.0 / z.high;
  const Twofold series = Twofold(1.0) / (z * 12.0) + t * t * t * polynomial(t * t, later);
  const Mask large = z.high >= 32.0;
  return {select(large, series.high, stirling_remainder(z.high)),
          select(large, series.low, Vec(0.0))};
}

}  // namespace overallprior::OVERALLPRIOR_ISA

// Vector logarithms and exponentials, within about 2 ulp, subnormals, zeros and infinities
// included. The coefficients come from bench/fit_coefficients.py.
#pragma once

#include <cstdint>
#include <limits>
#include <numbers>

#include "special/simd.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double least_normal = std::numeric_limits<double>::min();
constexpr double greatest_finite = std::numeric_limits<double>::max();

namespace detail {

using Bits = xsimd::batch<std::uint64_t>;

// log 2 in two parts; the first times any exponent is exact.
constexpr double ln2_high = 0x1.62e42fee00000p-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

// (2 atanh(s)/s - 2)/s² as a polynomial in s², for |s| <= 1/5 and |s| <= 1/3.
constexpr std::array narrow_atanh{0.6666666666666693, 0.39999999999347136, 0.2857142883224327,
                                  0.2222218322734033, 0.18184586350283566, 0.15284282804627525,
                                  0.15113262524124832};
constexpr std::array wide_atanh{0.6666666666666666,  0.40000000000014485, 0.28571428567131857,
                                0.22222222715282702, 0.18181789535850842, 0.15385567462815755,
                                0.13314184076230373, 0.12000716986129578, 0.08802450517802113,
                                0.16160614324024156};
// (exp(r) - 1 - r)/r² for |r| <= log(2)/2.
constexpr std::array exp_rest{0.5,
                              0.1666666666666667,
                              0.04166666666666661,
                              0.008333333333326169,
                              0.0013888888888922628,
                              0.00019841269874719438,
                              2.480158723485835e-05,
                              2.7557255513314294e-06,
                              2.7557359970061235e-07,
                              2.5105174866279307e-08,
                              2.0885929617985397e-09};

// Horner's rule in x² on the even and the odd terms at once, which halves the latency.
template <std::size_t size>
inline Vec paired_polynomial(Vec x, const std::array<double, size>& coefficients) {
  const Vec square = x * x;
  std::array<Vec, 2> sums{Vec(coefficients[size - 1]), Vec(coefficients[size - 2])};
#pragma GCC unroll 32
  for (std::size_t i = 2; i < size; ++i) {
    sums[i % 2] = fma(sums[i % 2], square, Vec(coefficients[size - 1 - i]));
  }
  return fma(sums[size % 2], x, sums[1 - size % 2]);
}

// x = mantissa·2^exponent with the mantissa in [3/4, 3/2). At 0, inf and outside the logarithm's
// domain, exponent + log2(mantissa) is still log2(x).
struct Binary {
  Vec mantissa, exponent;
};

inline Binary binary(Vec x) {
#ifdef __AVX512F__
  const Vec mantissa = _mm512_maskz_getmant_pd(0xff, x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
  const Vec exponent = _mm512_maskz_getexp_pd(0xff, x);
  return {mantissa, select(mantissa < 1.0, exponent + 1.0, exponent)};
#else
  const auto of_normal = [](Vec normal) {
    const Bits bits = xsimd::bitwise_cast<std::uint64_t>(normal);
    const Bits field = (bits + Bits(1ULL << 51)) >> 52;
    return Binary{xsimd::bitwise_cast<double>(bits - ((field - Bits(1023)) << 52)),
                  xsimd::bitwise_cast<double>(field | Bits(0x433ULL << 52)) - (0x1p52 + 1023)};
  };
  const Mask normal = x >= least_normal && x < infinity;
  if (all(normal)) [[likely]]
    return of_normal(x);
  const Binary parts = of_normal(select(normal, x, x * 0x1p54));
  const Vec edge = select(x == 0.0, Vec(-infinity), select(x > 0.0, x, Vec(not_a_number)));
  return {parts.mantissa, select(x > 0.0 && x < infinity,
                                 parts.exponent - select(normal, Vec(0.0), Vec(54.0)), edge)};
#endif
}

// f - log(1 + f), from log(1 + f) = 2 atanh(s) with s = f/(2 + f).
template <std::size_t size>
inline Vec log_shortfall(Vec f, const std::array<double, size>& atanh_rest) {
  const Vec s = f / (f + 2.0);
  const Vec square = s * s;
  return s * fnma(square, paired_polynomial(square, atanh_rest), f);
}

inline Vec log_from_parts(Vec f, Vec exponent) {
  return fma(exponent, Vec(std::numbers::ln2), f - log_shortfall(f, narrow_atanh));
}

// exp(x) = (1 + excess)·2^exponent.
struct Exponential {
  Vec excess, exponent;
};

inline Exponential exponential(Vec x) {
  constexpr double rounder = 0x1.8p52;
  const Vec bounded = select(x < -1000.0, Vec(-1000.0), select(x > 1000.0, Vec(1000.0), x));
  const Vec exponent = fma(bounded, Vec(std::numbers::log2e), Vec(rounder)) - rounder;
  const Vec r = fnma(exponent, Vec(ln2_low), fnma(exponent, Vec(ln2_high), bounded));
  return {fma(r * r, paired_polynomial(r, exp_rest), r), exponent};
}

// x·2^exponent, for whole exponents up to 2,000 in size.
inline Vec times_power_of_two(Vec x, Vec exponent) {
#ifdef __AVX512F__
  return _mm512_maskz_scalef_pd(0xff, x, exponent);
#else
  constexpr double biased_rounder = 0x1.8p52 + 1023;
  const auto power = [](Vec biased) {
    return xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(biased) << 52);
  };
  const Vec half = fma(exponent, Vec(0.5), Vec(biased_rounder));
  return x * power(half) * power(exponent - (half - biased_rounder) + biased_rounder);
#endif
}

}  // namespace detail

inline Vec vlog(Vec x) {
  const auto [mantissa, exponent] = detail::binary(x);
  return detail::log_from_parts(mantissa - 1.0, exponent);
}

// log(ratio), given also excess = ratio - 1 to full relative accuracy. Each serves where it is
// the better: the excess near 1, the ratio elsewhere.
inline Vec log_ratio(Vec ratio, Vec excess) {
  const auto [mantissa, exponent] = detail::binary(ratio);
  const Mask near = exponent == 0.0 && ratio > 0.0;
  return detail::log_from_parts(select(near, excess, mantissa - 1.0), exponent);
}

inline Vec vlog1p(Vec t) { return log_ratio(t + 1.0, t); }

// ratio - 1 - log(ratio), which is never negative, to a few ulp. Arguments as for log_ratio.
inline Vec log_gap(Vec ratio, Vec excess) {
  const auto [mantissa, exponent] = detail::binary(ratio);
  const Mask near = excess >= -0.5 && excess <= 1.0;
  const Vec f = select(near, excess, mantissa - 1.0);
  const Vec far = fnma(min(exponent, Vec(1024.0)), Vec(std::numbers::ln2), excess - f);
  const Vec gap = detail::log_shortfall(f, detail::wide_atanh) + select(near, Vec(0.0), far);
  return select(ratio >= 0.0, gap, Vec(not_a_number));
}

inline Vec vexp(Vec x) {
  const auto [excess, exponent] = detail::exponential(x);
  return detail::times_power_of_two(excess + 1.0, exponent);
}

// exp(x)·2^shift, for a whole shift from 0 to 300: a way to keep the digits of a tiny value.
inline Vec shifted_exp(Vec x, double shift) {
  const auto [excess, exponent] = detail::exponential(x);
  return detail::times_power_of_two(excess + 1.0, exponent + shift);
}

inline Vec vexpm1(Vec x) {
  const auto [excess, exponent] = detail::exponential(select(x < -40.0, Vec(-40.0), x));
  const Vec one = detail::times_power_of_two(Vec(1.0), -exponent);
  return detail::times_power_of_two(excess + (1.0 - one), exponent);
}

// The rounding error of the product x·y, exact unless it underflows.
inline Vec product_error(Vec x, Vec y, Vec product) {
#if defined(__FMA__) || defined(__aarch64__)
  return fms(x, y, product);
#else
  // Dekker's product. Rounding the bits, in place of his multiplication, cannot overflow early.
  const auto high_half = [](Vec value) {
    const detail::Bits bits = xsimd::bitwise_cast<std::uint64_t>(value);
    return xsimd::bitwise_cast<double>((bits + detail::Bits(1ULL << 26)) >> 27 << 27);
  };
  const Vec x_high = high_half(x), x_low = x - x_high;
  const Vec y_high = high_half(y), y_low = y - y_high;
  return x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low;
#endif
}

// The rounding error of the sum x + y (Knuth).
inline Vec sum_error(Vec x, Vec y, Vec sum) {
  const Vec y_part = sum - x;
  return (x - (sum - y_part)) + (y - y_part);
}

// dividend - quotient·divisor, exactly, for a rounded quotient of the two.
inline Vec division_remainder(Vec dividend, Vec divisor, Vec quotient) {
#if defined(__FMA__) || defined(__aarch64__)
  return fnma(quotient, divisor, dividend);
#else
  const Vec product = quotient * divisor;
  return dividend - product - product_error(quotient, divisor, product);
#endif
}

// A sum kept to twice the precision of a double.
struct LongSum {
  Vec high = 0.0, low = 0.0;

  void add(Vec term, Vec term_low = 0.0) {
    const Vec sum = high + term;
    low += sum_error(high, term, sum) + term_low;
    high = sum;
  }
  LongSum normalised() const { return {high + low, sum_error(high, low, high + low)}; }
};

// a·b - c·d to about 2 ulp, however much of it cancels.
inline Vec product_difference(Vec a, Vec b, Vec c, Vec d) {
  const Vec left = a * b, right = c * d;
  return (left - right + product_error(a, b, left)) - product_error(c, d, right);
}

// The power of two that brings a positive normal x below 2^1023 into [1, 2).
inline Vec unit_scale(Vec x) {
  const detail::Bits field = xsimd::bitwise_cast<std::uint64_t>(min(x, Vec(0x1p1022))) >> 52;
  return xsimd::bitwise_cast<double>((detail::Bits(2046) - field) << 52);
}

// A product of a few positive factors that can neither overflow nor underflow on the way.
class WideProduct {
 public:
  WideProduct times(Vec factor) const {
    const auto [mantissa, exponent] = detail::binary(factor);
    return {mantissa_ * mantissa, exponent_ + exponent};
  }
  WideProduct over(Vec divisor) const {
    const auto [mantissa, exponent] = detail::binary(divisor);
    return {mantissa_ / mantissa, exponent_ - exponent};
  }
  Vec log() const { return fma(exponent_, Vec(std::numbers::ln2), vlog(mantissa_)); }
  Vec value() const {
    return detail::times_power_of_two(mantissa_, clip(exponent_, Vec(-2000.0), Vec(2000.0)));
  }

  WideProduct() = default;

 private:
  WideProduct(Vec mantissa, Vec exponent) : mantissa_(mantissa), exponent_(exponent) {}
  Vec mantissa_ = 1.0, exponent_ = 0.0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

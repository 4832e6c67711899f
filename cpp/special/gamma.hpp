// The gamma function's relatives with their leading terms removed, for any z > 0, inf included.
//
// From 1 up, each is a ratio of polynomials in 1/z (bench/fit_coefficients.py), good to a few ulp.
// Below 1, one step of the recurrence comes first. A lane's result never depends on its neighbours.
#pragma once

#include "special/elementary.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

constexpr double half_log_two_pi = 0.91893853320467274178;

namespace detail {

template <std::size_t size>
struct Rational {
  std::array<double, size> top, bottom;

  Vec operator()(Vec t) const { return polynomial(t, top) / polynomial(t, bottom); }

  // R(t) and the divided difference (R(t) - R(u))/(t - u), with no loss as u nears t.
  std::array<Vec, 2> with_slope(Vec t, Vec u) const {
    Vec top_t(top[size - 1]), bottom_t(bottom[size - 1]);
    Vec top_slope(0.0), bottom_slope(0.0);
#pragma GCC unroll 16
    for (std::size_t i = 2; i <= size; ++i) {
      top_slope = i == 2 ? top_t : fma(top_slope, u, top_t);
      bottom_slope = i == 2 ? bottom_t : fma(bottom_slope, u, bottom_t);
      top_t = fma(top_t, t, Vec(top[size - i]));
      bottom_t = fma(bottom_t, t, Vec(bottom[size - i]));
    }
    const Vec value = top_t / bottom_t;
    return {value, fnma(value, bottom_slope, top_slope) / fma(u - t, bottom_slope, bottom_t)};
  }
};

// z·stirling_remainder(z) at t = 1/z <= 1.
constexpr Rational<9> stirling_ratio{
    {0.08333333333333334, 0.4441521218711447, 1.3038591051410018, 2.1875144025719546,
     2.257707981718305, 1.3174829453626355, 0.3742768270808767, 0.022397315301678086,
     3.9519546405199954e-06},
    {1.0, 5.329825462453825, 15.67964259501067, 26.427833680565044, 27.605626691818554,
     16.63996356258002, 5.269313187170285, 0.6098986668392401, 0.01405447193356278}};
// z·(log z - ψ(z)) at t = 1/z <= 1.
constexpr Rational<9> digamma_ratio{
    {0.5, 3.088796804533133, 10.525883997424367, 21.290445698411162, 27.68663171090035,
     22.42544182658303, 10.765565529536914, 2.5573116374848226, 0.1678599024682189},
    {1.0, 6.010926942399604, 20.04994683778157, 39.25590025720506, 48.93079549520538,
     37.021980305696594, 15.967361201673311, 3.118101883284128, 0.17175450125200703}};
// z²ψ'(z) - z at t = 1/(z + 1) <= 1. It falls from 1 at z = 0 to 1/2 at infinity.
constexpr Rational<10> curvature_ratio{
    {0.5, 3.650763270801359, 14.306536258614527, 34.470292962346875, 55.67723119165175,
     62.54282805286443, 52.099420171935115, 35.39665401116172, 20.115084903655955,
     7.3342555614147305},
    {1.0, 6.9681932082693265, 25.95700811448559, 57.69885214930809, 81.47765749182182,
     70.86157113506046, 34.79979503241405, 7.329047469805052, 0.001038347138245146,
     -9.656385617402023e-05}};

// log(1 + 1/z) for z < 1, subnormals included.
inline Vec log_step(Vec z) { return -vlog(z / (z + 1.0)); }

}  // namespace detail

// log(1 + t) - t, to a few ulp.
inline Vec log1pmx(Vec t) { return -log_gap(t + 1.0, t); }

// stirling_remainder(z) for z >= 1.
inline Vec stirling_remainder_above_one(Vec z) {
  const Vec t = 1.0 / z;
  return t * detail::stirling_ratio(t);
}

// stirling_remainder(z) for z >= 32, from its series: within 2e-17, and cheaper.
inline Vec stirling_series(Vec z) {
  constexpr std::array series{1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680};
  const Vec t = 1.0 / z;
  return t * polynomial(t * t, series);
}

// lnΓ(z) - ((z - 1/2) log z - z + log(2π)/2).
inline Vec stirling_remainder(Vec z) {
  const Mask small = z < 1.0;
  if (none(small)) return stirling_remainder_above_one(z);
  const Vec step = fms(z + 0.5, detail::log_step(z), Vec(1.0));
  return stirling_remainder_above_one(select(small, z + 1.0, z)) + select(small, step, Vec(0.0));
}

// ψ(z) - log z.
inline Vec digamma_minus_log(Vec z) {
  const Mask small = z < 1.0;
  const Vec t = 1.0 / select(small, z + 1.0, z);
  const Vec shifted = -t * detail::digamma_ratio(t);
  if (none(small)) return shifted;
  return select(small, shifted + detail::log_step(z) - 1.0 / z, shifted);
}

// ψ(z), to a few ulp of max(1, |ψ|).
inline Vec digamma(Vec z) {
  const Mask small = z < 1.0;
  const Vec shifted = select(small, z + 1.0, z);
  const Vec t = 1.0 / shifted;
  const Vec value = fnma(t, detail::digamma_ratio(t), vlog(shifted));
  return none(small) ? value : select(small, value - 1.0 / z, value);
}

// z²ψ'(z) - z, for z >= 0.
inline Vec scaled_trigamma_excess(Vec z) { return detail::curvature_ratio(1.0 / (z + 1.0)); }

// ψ'(z) - 1/z.
inline Vec trigamma_minus_reciprocal(Vec z) {
  const Vec t = 1.0 / z;
  return scaled_trigamma_excess(z) * t * t;
}

// ψ'(z).
inline Vec trigamma(Vec z) {
  const Vec t = 1.0 / z;
  return fma(scaled_trigamma_excess(z), t, Vec(1.0)) * t;
}

}  // namespace overallprior::OVERALLPRIOR_ISA

// The vector type of the instruction set being compiled. Include only from *.simd.cpp files, and
// keep what uses it inside namespace overallprior::OVERALLPRIOR_ISA, with no run-time initialised
// globals: those would run on processors that lack the set.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

// GCC 12 takes the deliberately undefined operands in its own AVX-512 headers for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#include "runtime/dispatch.hpp"

namespace overallprior {

constexpr Isa this_isa = Isa::OVERALLPRIOR_ISA;

namespace OVERALLPRIOR_ISA {

using Vec = xsimd::batch<double>;
using Mask = Vec::batch_bool_type;
constexpr std::size_t lanes = Vec::size;

// The first min(count, lanes) values, the last of them repeated in any lanes left over.
inline Vec load(const double* values, std::size_t count = lanes) {
  if (count >= lanes) return Vec::load_unaligned(values);
  std::array<double, lanes> padded{};
  for (std::size_t i = 0; i < lanes; ++i) padded[i] = values[std::min(i, count - 1)];
  return Vec::load_unaligned(padded.data());
}

// Writes the first min(count, lanes) lanes.
inline void store(Vec values, double* out, std::size_t count = lanes) {
  if (count >= lanes) return values.store_unaligned(out);
  std::array<double, lanes> padded{};
  values.store_unaligned(padded.data());
  std::copy_n(padded.begin(), count, out);
}

// 0, 1, 2, ...
inline Vec lane_numbers() {
  constexpr std::array<double, 8> numbers{0, 1, 2, 3, 4, 5, 6, 7};
  return load(numbers.data());
}

// Horner's rule, constant term first.
template <std::size_t size>
inline Vec polynomial(Vec x, const std::array<double, size>& coefficients) {
  Vec sum(coefficients[size - 1]);
#pragma GCC unroll 32
  for (std::size_t i = 2; i <= size; ++i) sum = fma(sum, x, Vec(coefficients[size - i]));
  return sum;
}

}  // namespace OVERALLPRIOR_ISA
}  // namespace overallprior

// A run of numbers of any NumPy type that can hold counts, so that callers need not convert.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace overallprior {

// Doubles hold every whole number up to here, which bounds both a count and a table's total.
constexpr std::int64_t largest_count = std::int64_t{1} << 53;

// Times 2^64: the high bits of its product with an integer make a good hash.
constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

enum class Number { u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 };

struct Values {
  const void* data;  // aligned, contiguous, in native byte order
  std::size_t size;
  Number type;

  // Calls visitor(pointer), the pointer having the elements' own type.
  template <class Visitor>
  auto visit(Visitor visitor) const {
    switch (type) {
      case Number::u8:
        return visitor(static_cast<const std::uint8_t*>(data));
      case Number::u16:
        return visitor(static_cast<const std::uint16_t*>(data));
      case Number::u32:
        return visitor(static_cast<const std::uint32_t*>(data));
      case Number::u64:
        return visitor(static_cast<const std::uint64_t*>(data));
      case Number::i8:
        return visitor(static_cast<const std::int8_t*>(data));
      case Number::i16:
        return visitor(static_cast<const std::int16_t*>(data));
      case Number::i32:
        return visitor(static_cast<const std::int32_t*>(data));
      case Number::i64:
        return visitor(static_cast<const std::int64_t*>(data));
      case Number::f32:
        return visitor(static_cast<const float*>(data));
      case Number::f64:
        break;
    }
    return visitor(static_cast<const double*>(data));
  }

  Values slice(std::size_t begin, std::size_t end) const {
    return {visit([=](auto* first) -> const void* { return first + begin; }), end - begin, type};
  }
};

// The value as a count, or -1 if it is negative, fractional, NaN or above largest_count. A float
// must be below that, since largest_count + 1 rounds to it.
template <class T>
std::int64_t as_count(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!(value >= 0 && value < static_cast<T>(largest_count))) return -1;
    const auto count = static_cast<std::int64_t>(value);
    return static_cast<T>(count) == value ? count : -1;
  } else {
    const std::int64_t count = static_cast<std::int64_t>(+value);
    return count >= 0 && count <= largest_count ? count : -1;
  }
}

}  // namespace overallprior

// The vectorised inner loops of counting.
#pragma once

#include <cstddef>
#include <cstdint>

#include "counts/values.hpp"

namespace overallprior {

// A count is packed as one byte. This byte stands for any larger count, and for what is no count.
constexpr std::uint8_t escape_byte = 255;

// Entries packed at a time. They stay in the L1 cache, and no 8-bit lane's tally can overflow.
constexpr std::size_t scan_block = 2048;

template <class Index>
struct IndexKernels {
  // Whether each index exceeds the one before it.
  bool (*ascending)(const Index* indices, std::size_t size);
  // For at most 64 indices, a bit for each that lies from `least` to `greatest`.
  std::uint64_t (*within)(const Index* indices, std::size_t size, Index least, Index greatest);
};

struct PackKernel {
  // For at most scan_block values: adds each non-zero byte to histogram[256], writes the bytes to
  // `packed` unless that is null, lists the positions of the escapes and returns their number.
  std::size_t (*pack)(Values values, std::int64_t* histogram, std::uint8_t* packed,
                      std::uint16_t* escapes);
};

}  // namespace overallprior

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

struct ScanKernels {
  // For at most scan_block values: adds each non-zero byte to histogram[256], writes the bytes to
  // `packed` unless that is null, lists the positions of the escapes and returns their number.
  std::size_t (*pack)(Values values, std::int64_t* histogram, std::uint8_t* packed,
                      std::uint16_t* escapes);
  // Whether each index exceeds the one before it.
  bool (*ascending32)(const std::int32_t* indices, std::size_t size);
  bool (*ascending64)(const std::int64_t* indices, std::size_t size);
};

}  // namespace overallprior

#include "counts/scan.hpp"

#include <bit>
#include <cstring>

#include "special/simd.hpp"

namespace overallprior {
namespace OVERALLPRIOR_ISA {
namespace {

using Bytes = xsimd::batch<std::uint8_t>;

// Counts up to this, which are most of a sparse table, are tallied a vector at a time.
constexpr std::size_t commonest = 8;

template <class T>
void narrow(const T* __restrict values, std::size_t size, std::uint8_t* __restrict bytes) {
  if constexpr (std::is_floating_point_v<T>) {
    // Adding and removing 2^(digits - 1) rounds to a whole number. The compiler vectorises the
    // conversion to bytes only once the comparisons, which may trap, are out of its loop.
    using Batch = xsimd::batch<T>;
    const Batch shift(static_cast<T>(std::uint64_t{1} << (std::numeric_limits<T>::digits - 1)));
    const Batch escape(T{escape_byte});
    alignas(64) T clamped[scan_block];
    std::size_t i = 0;
    for (; i + Batch::size <= size; i += Batch::size) {
      const Batch x = Batch::load_unaligned(values + i);
      const auto small = (x >= Batch(T{0})) & (x < escape) & ((x + shift) - shift == x);
      select(small, x, escape).store_aligned(clamped + i);
    }
    for (; i < size; ++i) {
      const std::int64_t count = as_count(values[i]);
      clamped[i] = count >= 0 && count < escape_byte ? values[i] : T{escape_byte};
    }
    for (i = 0; i < size; ++i) {
      bytes[i] = static_cast<std::uint8_t>(static_cast<std::int32_t>(clamped[i]));
    }
  } else if constexpr (std::is_same_v<T, std::int8_t>) {
    for (std::size_t i = 0; i < size; ++i) {
      bytes[i] = values[i] < 0 ? escape_byte : static_cast<std::uint8_t>(values[i]);
    }
  } else {
    using Unsigned = std::make_unsigned_t<T>;  // which makes negative values large
    for (std::size_t i = 0; i < size; ++i) {
      const auto value = static_cast<Unsigned>(values[i]);
      bytes[i] = static_cast<std::uint8_t>(value < escape_byte ? value : escape_byte);
    }
  }
}

std::uint32_t lane_total(Bytes tally) {
  alignas(64) std::uint8_t parts[Bytes::size];
  tally.store_aligned(parts);
  std::uint32_t total = 0;
  for (const std::uint8_t part : parts) total += part;
  return total;
}

std::size_t pack(Values values, std::int64_t* histogram, std::uint8_t* packed,
                 std::uint16_t* escapes) {
  const std::size_t size = values.size;
  alignas(64) std::uint8_t bytes[scan_block + Bytes::size];
  values.visit([&](auto* first) { narrow(first, size, bytes); });
  std::memset(bytes + size, 0, Bytes::size);
  if (packed != nullptr) std::memcpy(packed, bytes, size);

  Bytes tallies[commonest];
  for (Bytes& tally : tallies) tally = Bytes(std::uint8_t{0});
  std::size_t escaped = 0;
  for (std::size_t start = 0; start < size; start += Bytes::size) {
    const Bytes x = Bytes::load_aligned(bytes + start);
#pragma GCC unroll 8
    for (std::size_t j = 0; j < commonest; ++j) {
      tallies[j] = incr_if(tallies[j], x == Bytes(static_cast<std::uint8_t>(j + 1)));
    }
    const std::uint64_t large = (x == Bytes(escape_byte)).mask();
    const std::uint64_t rare = (x > Bytes(std::uint8_t{commonest})).mask() & ~large;
    for (std::uint64_t left = rare; left != 0; left &= left - 1) {
      ++histogram[bytes[start + std::countr_zero(left)]];
    }
    for (std::uint64_t left = large; left != 0; left &= left - 1) {
      escapes[escaped++] = static_cast<std::uint16_t>(start + std::countr_zero(left));
    }
  }
  for (std::size_t j = 0; j < commonest; ++j) histogram[j + 1] += lane_total(tallies[j]);
  return escaped;
}

template <class Index>
bool ascending(const Index* indices, std::size_t size) {
  Index falls = 0;
  for (std::size_t i = 1; i < size; ++i) falls |= static_cast<Index>(indices[i] <= indices[i - 1]);
  return falls == 0;
}

template <class Index>
std::uint64_t within(const Index* indices, std::size_t size, Index least, Index greatest) {
  using Batch = xsimd::batch<Index>;
  std::uint64_t bits = 0;
  std::size_t i = 0;
  for (; i + Batch::size <= size; i += Batch::size) {
    const Batch x = Batch::load_unaligned(indices + i);
    bits |= ((x >= Batch(least)) & (x <= Batch(greatest))).mask() << i;
  }
  for (; i < size; ++i) bits |= std::uint64_t{indices[i] >= least && indices[i] <= greatest} << i;
  return bits;
}

constexpr PackKernel pack_kernel{pack};
template <class Index>
constexpr IndexKernels<Index> index_kernels{ascending<Index>, within<Index>};

}  // namespace
}  // namespace OVERALLPRIOR_ISA

template <>
const PackKernel& compiled_for<PackKernel, this_isa>() {
  return OVERALLPRIOR_ISA::pack_kernel;
}

template <>
const IndexKernels<std::int32_t>& compiled_for<IndexKernels<std::int32_t>, this_isa>() {
  return OVERALLPRIOR_ISA::index_kernels<std::int32_t>;
}

template <>
const IndexKernels<std::int64_t>& compiled_for<IndexKernels<std::int64_t>, this_isa>() {
  return OVERALLPRIOR_ISA::index_kernels<std::int64_t>;
}

}  // namespace overallprior

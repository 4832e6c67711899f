#include "counts/integers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <stdexcept>

#include "counts/scan.hpp"
#include "runtime/dispatch.hpp"

namespace overallprior {
namespace {

template <class T>
void count_directly(std::span<const T> values, T least, std::size_t range, IntegerCounts& out) {
  // Byte counters keep the table in cache; their carries are rare.
  std::vector<std::uint8_t> low(range);
  std::vector<std::size_t> carries;
  const auto base = static_cast<std::uint64_t>(+least);
  std::uint8_t* const counters = low.data();
  for (const T value : values) {
    const std::size_t slot = static_cast<std::uint64_t>(+value) - base;
    if (++counters[slot] == 0) carries.push_back(slot);
  }
  std::sort(carries.begin(), carries.end());
  const std::size_t most = range - std::count(low.begin(), low.end(), 0) + carries.size() + 1;
  carries.push_back(range);
  std::size_t found = out.labels.size();
  out.labels.resize(found + most);
  out.counts.resize(found + most);
  for (std::size_t slot = 0, carry = 0; slot < range; ++slot) {
    std::int64_t count = counters[slot];
    for (; carries[carry] == slot; ++carry) count += 256;
    out.labels[found] = static_cast<std::int64_t>(base + slot);
    out.counts[found] = count;
    found += static_cast<std::size_t>(count != 0);
  }
  out.labels.resize(found);
  out.counts.resize(found);
}

template <class T>
void count_first_comers(std::span<const T> values, std::int64_t* left_over, IntegerCounts& out) {
  struct Slot {
    std::int64_t label, count;  // both 0 while vacant, so the label 0 takes a slot by counting
  };
  struct alignas(32) Pair {
    std::array<Slot, 2> slots;
  };
  std::vector<Pair> pairs(std::min<std::size_t>(std::bit_ceil(values.size() / 32 + 2), 1 << 17));
  const auto pair_of = [table = pairs.data(), shift = std::countl_zero(pairs.size() - 1)](T value) {
    return table + ((static_cast<std::uint64_t>(+value) * golden_ratio) >> shift);
  };
  const std::size_t trial = 4 * pairs.size(), lookahead = 16;
  std::size_t left = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    __builtin_prefetch(pair_of(values[std::min(i + lookahead, values.size() - 1)]));
    const auto label = static_cast<std::int64_t>(+values[i]);
    auto& slots = pair_of(values[i])->slots;
    if (Slot& slot = slots[static_cast<std::size_t>(slots[0].label != label)];
        slot.label == label) {
      ++slot.count;
    } else if (slots[1].count == 0) {
      slots[static_cast<std::size_t>(slots[0].count != 0)] = {label, 1};
    } else if (i < trial || 8 * left < i || 4 * i > values.size()) {
      left_over[left++] = label;
    } else {  // The labels are too many for the table to pay.
      std::copy(values.begin(), values.end(), left_over);
      out.left_over = values.size();
      return;
    }
  }
  out.left_over = left;
  for (const Pair& pair : pairs) {
    for (const Slot& slot : pair.slots) {
      if (slot.count == 0) continue;
      out.labels.push_back(slot.label);
      out.counts.push_back(slot.count);
    }
  }
}

// False, with nothing counted, if the values' range is too wide for a direct table.
template <class T>
bool count_if_narrow(std::span<const T> values, IntegerCounts& out) {
  if (values.empty()) return true;
  T least = values[0], greatest = values[0];
  std::uint64_t width = 0;
  for (std::size_t begin = 0; begin < values.size(); begin += scan_block) {
    for (const T value : values.subspan(begin, std::min(scan_block, values.size() - begin))) {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    width = static_cast<std::uint64_t>(+greatest) - static_cast<std::uint64_t>(+least);
    if (width > 2 * values.size() + 256) return false;
  }
  count_directly(values, least, width + 1, out);
  return true;
}

// Whether a fair share of a sample fits a byte, as under a power law.
template <class T>
bool many_are_small(std::span<const T> values) {
  std::size_t sampled = 0, small = 0;
  for (std::size_t i = 0; i < values.size(); i += values.size() / 251 + 1, ++sampled) {
    small += static_cast<std::size_t>(static_cast<std::uint64_t>(+values[i]) < escape_byte);
  }
  return 5 * small > sampled;
}

// Counts the labels 0 to 254 a vector at a time, and returns the others.
template <class T>
std::span<const std::int64_t> count_small(const T* first, Values values, std::int64_t* left_over,
                                          IntegerCounts& out) {
  std::array<std::int64_t, 256> histogram{};
  std::array<std::uint16_t, scan_block> escapes;
  std::size_t left = 0;
  for (std::size_t begin = 0; begin < values.size; begin += scan_block) {
    const Values block = values.slice(begin, std::min(begin + scan_block, values.size));
    const std::size_t escaped =
        dispatch<PackKernel>().pack(block, histogram.data(), nullptr, escapes.data());
    for (const std::size_t i : std::span(escapes).first(escaped)) {
      left_over[left++] = static_cast<std::int64_t>(+first[begin + i]);
    }
  }
  histogram[0] = static_cast<std::int64_t>(values.size - left) -
                 std::reduce(histogram.begin(), histogram.end());
  for (std::int64_t label = 0; label < escape_byte; ++label) {
    if (histogram[label] == 0) continue;
    out.labels.push_back(label);
    out.counts.push_back(histogram[label]);
  }
  return {left_over, left};
}

}  // namespace

IntegerCounts count_integers(Values values, std::int64_t* left_over) {
  IntegerCounts out;
  values.visit([&]<class T>(const T* first) {
    if constexpr (std::is_integral_v<T>) {
      const std::span<const T> all(first, values.size);
      if (many_are_small(all)) {
        const auto others = count_small(first, values, left_over, out);
        if (!count_if_narrow(others, out)) out.left_over = others.size();
      } else if (!count_if_narrow(all, out)) {
        count_first_comers(all, left_over, out);
      }
    } else {
      throw std::invalid_argument("labels must be integers");
    }
  });
  return out;
}

std::size_t squeeze_runs(std::span<std::int64_t> sorted, std::int64_t* lengths) {
  if (sorted.empty()) return 0;
  std::int64_t previous = sorted[0], length = 0;
  std::size_t run = 0;
  for (const std::int64_t value : sorted) {
    const bool same = value == previous;
    run += static_cast<std::size_t>(!same);
    length = (length & -static_cast<std::int64_t>(same)) + 1;
    lengths[run] = length;
    sorted[run] = previous = value;
  }
  return run + 1;
}

}  // namespace overallprior

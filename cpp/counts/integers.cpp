#include "counts/integers.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace overallprior {
namespace {

constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;  // times 2^64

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
  out.labels.resize(most);
  out.counts.resize(most);
  std::size_t found = 0;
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
    std::int64_t label, count;
  };
  std::vector<Slot> slots(std::min<std::size_t>(std::bit_ceil(values.size() / 16 + 2), 1 << 18));
  const int shift = 64 - std::countr_zero(slots.size());
  // If most of a trial stretch finds no slot, the labels are too many for the table to pay.
  const std::size_t stretch = 2 * slots.size();
  std::size_t left = 0;
  for (std::size_t begin = 0; begin < values.size(); begin += stretch) {
    if (begin == stretch && left > stretch / 2) {
      std::copy(values.begin(), values.end(), left_over);
      out.left_over = values.size();
      return;
    }
    for (const T value : values.subspan(begin, std::min(stretch, values.size() - begin))) {
      const auto label = static_cast<std::int64_t>(+value);
      Slot& slot = slots[(static_cast<std::uint64_t>(label) * golden_ratio) >> shift];
      slot.label ^= label & -static_cast<std::int64_t>(slot.count == 0);
      const bool here = slot.label == label;
      slot.count += static_cast<std::int64_t>(here);
      left_over[left] = label;
      left += static_cast<std::size_t>(!here);
    }
  }
  out.left_over = left;
  for (const Slot& slot : slots) {
    if (slot.count == 0) continue;
    out.labels.push_back(slot.label);
    out.counts.push_back(slot.count);
  }
}

}  // namespace

IntegerCounts count_integers(Values values, std::int64_t* left_over) {
  IntegerCounts out;
  values.visit([&]<class T>(const T* first) {
    if constexpr (std::is_integral_v<T>) {
      const std::span<const T> all(first, values.size);
      if (all.empty()) return;
      const std::uint64_t widest = 2 * all.size() + 256;
      T least = all[0], greatest = all[0];
      std::uint64_t width = 0;
      for (std::size_t begin = 0; begin < all.size() && width < widest; begin += 4096) {
        for (const T value : all.subspan(begin, std::min<std::size_t>(4096, all.size() - begin))) {
          least = std::min(least, value);
          greatest = std::max(greatest, value);
        }
        width = static_cast<std::uint64_t>(+greatest) - static_cast<std::uint64_t>(+least);
      }
      if (width < widest) return count_directly(all, least, width + 1, out);
      count_first_comers(all, left_over, out);
    } else {
      throw std::invalid_argument("labels must be integers");
    }
  });
  return out;
}

std::vector<std::int64_t> squeeze_runs(std::span<std::int64_t> sorted) {
  if (sorted.empty()) return {};
  std::size_t runs = 1;
  for (std::size_t i = 1; i < sorted.size(); ++i) runs += sorted[i] != sorted[i - 1] ? 1 : 0;
  std::vector<std::int64_t> lengths(runs);
  std::int64_t previous = sorted[0], length = 0;
  std::size_t run = 0;
  for (const std::int64_t value : sorted) {
    const bool same = value == previous;
    run += static_cast<std::size_t>(!same);
    length = (length & -static_cast<std::int64_t>(same)) + 1;
    lengths[run] = length;
    sorted[run] = previous = value;
  }
  return lengths;
}

}  // namespace overallprior

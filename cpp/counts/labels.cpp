#include "counts/labels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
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

constexpr std::size_t short_string = 16;

std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// The two halves of a 128-bit product, folded.
std::uint64_t mix(std::uint64_t head, std::uint64_t tail) {
  const __uint128_t product = __uint128_t{head ^ golden_ratio} * (tail ^ 0xD6E8FEB86659FD93);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

std::uint64_t hash_long(std::string_view string) {
  std::uint64_t hash = string.size();
  for (std::size_t i = 0; i < string.size(); i += 16) {
    const char* const pair = string.data() + std::min(i, string.size() - 16);
    hash = mix(word_at(pair) ^ hash, word_at(pair + 8)) + hash;
  }
  return hash;
}

std::uint64_t slot_hash(std::uint64_t head, std::uint64_t tail, std::size_t size) {
  return mix(mix(head, size <= short_string ? tail : 0), size);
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

// Hashes a batch and prefetches its slots before it probes any, so that cache misses overlap.
template <class StringAt>
void StringCounter::add_each(std::size_t size, const char* readable_end, StringAt string_at) {
  constexpr std::size_t batch = 32;
  // Sixteen bytes read from masks[16 - k] keep a string's first k.
  static constexpr std::array<char, 2 * short_string> masks = [] {
    std::array<char, 2 * short_string> bytes{};
    std::fill_n(bytes.begin(), short_string, '\xff');
    return bytes;
  }();
  std::array<Slot, batch> keys;
  std::array<std::uint64_t, batch> hashes;
  std::array<std::string_view, batch> strings;
  for (std::size_t begin = 0; begin < size; begin += batch) {
    const std::size_t count = std::min(batch, size - begin);
    if (2 * (first_positions_.size() + batch) > slots_.size()) grow();
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view string = strings[i] = string_at(begin + i);
      Slot& key = keys[i];
      key.size = static_cast<std::uint32_t>(string.size());
      if (string.size() > short_string) {
        key.head = hash_long(string);
      } else {
        std::array<char, short_string> padded;
        const char* bytes = string.data();
        if (readable_end - bytes < std::ssize(padded)) {
          padded.fill(0);
          std::copy(string.begin(), string.end(), padded.begin());
          bytes = padded.data();
        }
        const char* const mask = masks.data() + short_string - string.size();
        key.head = word_at(bytes) & word_at(mask);
        key.tail = word_at(bytes + 8) & word_at(mask + 8);
      }
      hashes[i] = slot_hash(key.head, key.tail, key.size);
      __builtin_prefetch(&slots_[hashes[i] & (slots_.size() - 1)]);
    }
    for (std::size_t i = 0; i < count; ++i, ++position_) insert(keys[i], hashes[i], strings[i]);
  }
}

inline void StringCounter::insert(const Slot& key, std::uint64_t hash, std::string_view string) {
  const bool is_short = string.size() <= short_string;
  for (;; ++hash) {
    Slot& slot = slots_[hash & (slots_.size() - 1)];
    if (slot.count == 0) {
      slot = {key.head, is_short ? key.tail : long_strings_.size(), key.size,
              static_cast<std::uint32_t>(first_positions_.size()), 1};
      if (!is_short) long_strings_.insert(long_strings_.end(), string.begin(), string.end());
      first_positions_.push_back(position_);
      return;
    }
    if (slot.head == key.head && slot.size == key.size &&
        (is_short ? slot.tail == key.tail
                  : string == std::string_view(&long_strings_[slot.tail], slot.size))) {
      ++slot.count;
      return;
    }
  }
}

void StringCounter::grow() {
  if (slots_.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw std::length_error("there are more than 2**31 distinct labels");
  }
  std::vector<Slot> larger(2 * slots_.size());
  for (const Slot& slot : slots_) {
    if (slot.count == 0) continue;
    std::uint64_t hash = slot_hash(slot.head, slot.tail, slot.size);
    while (larger[hash & (larger.size() - 1)].count != 0) ++hash;
    larger[hash & (larger.size() - 1)] = slot;
  }
  slots_.swap(larger);
}

template <class Offset>
void StringCounter::add(std::span<const Offset> offsets, std::string_view text) {
  if (offsets.empty()) return;
  add_each(offsets.size() - 1, text.data() + text.size(), [=](std::size_t i) {
    const auto begin = static_cast<std::size_t>(offsets[i]);
    const auto end = static_cast<std::size_t>(offsets[i + 1]);
    if (begin > end || end > text.size() || end - begin > UINT32_MAX) {
      throw std::invalid_argument("a string array has corrupt offsets, or a label of over 4 GB");
    }
    return std::string_view(text.data() + begin, end - begin);
  });
}

template void StringCounter::add(std::span<const std::int32_t>, std::string_view);
template void StringCounter::add(std::span<const std::int64_t>, std::string_view);

void StringCounter::add_fixed(std::string_view text, std::size_t width) {
  add_each(text.size() / width, text.data() + text.size(),
           [=](std::size_t i) { return std::string_view(text.data() + i * width, width); });
}

std::vector<std::int64_t> StringCounter::counts() const {
  std::vector<std::int64_t> counts(first_positions_.size());
  for (const Slot& slot : slots_) {
    if (slot.count != 0) counts[slot.label] = slot.count;
  }
  return counts;
}

}  // namespace overallprior

#include "counts/strings.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace overallprior {
namespace {

using Key = StringCounter::Key;
constexpr std::size_t short_string = 16;

// Sixteen bytes read from here, at offset 16 - k, keep a string's first k.
constexpr std::array<char, 2 * short_string> masks = [] {
  std::array<char, 2 * short_string> bytes{};
  std::fill_n(bytes.begin(), short_string, '\xff');
  return bytes;
}();

std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// The two halves of a 128-bit product, folded. The constants are arbitrary odd numbers.
std::uint64_t mix(std::uint64_t left, std::uint64_t right) {
  const __uint128_t product = __uint128_t{left ^ 0x9E3779B97F4A7C15} * (right ^ 0xD6E8FEB86659FD93);
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// `text` holds the string, and bounds what may be read beyond it.
inline Key key_of(std::string_view string, std::string_view text) {
  if (string.size() > short_string) {
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < string.size(); i += 16) {
      const char* const pair = string.data() + std::min(i, string.size() - 16);
      hash += mix(word_at(pair) ^ hash, word_at(pair + 8));
    }
    return {hash, 0};
  }
  std::array<char, short_string> padded;
  const char* bytes = string.data();
  if (text.data() + text.size() - bytes < std::ssize(padded)) {
    padded.fill(0);
    std::copy(string.begin(), string.end(), padded.begin());
    bytes = padded.data();
  }
  const char* const mask = masks.data() + short_string - string.size();
  return {word_at(bytes) & word_at(mask), word_at(bytes + 8) & word_at(mask + 8)};
}

std::uint64_t hash_of(Key key, std::size_t size) {
  return mix(mix(key.head, size <= short_string ? key.tail : 0), size);
}

}  // namespace

template <class Strings>
void hash_strings(const Strings& strings, std::uint64_t* hashes) {
  for (std::size_t i = 0; i < strings.size(); ++i) {
    const std::string_view string = strings[i];
    hashes[i] = hash_of(key_of(string, strings.text), string.size());
  }
}

// Open addressing with linear probing, in a table at most half full.
inline StringCounter::Slot& StringCounter::slot_of(Key key, std::uint64_t hash,
                                                   std::string_view string, std::int64_t position) {
  const bool is_short = string.size() <= short_string;
  for (;; ++hash) {
    Slot& slot = slots_[hash & (slots_.size() - 1)];
    if (slot.code < 0) {
      if (!is_short) {
        key.tail = long_strings_.size();
        long_strings_.insert(long_strings_.end(), string.begin(), string.end());
      }
      slot = {key, static_cast<std::uint32_t>(string.size()),
              static_cast<std::int32_t>(first_positions_.size()), 0};
      first_positions_.push_back(position);
      return slot;
    }
    if (slot.key.head == key.head && slot.size == string.size() &&
        (is_short ? slot.key.tail == key.tail
                  : string == std::string_view(&long_strings_[slot.key.tail], slot.size))) {
      return slot;
    }
  }
}

// Hashes a batch and prefetches its slots before probing any, so that cache misses overlap.
template <class Strings>
void StringCounter::add(const Strings& strings, const std::int64_t* weights, std::int32_t* codes) {
  constexpr std::size_t batch = 64;
  std::array<Key, batch> keys;
  std::array<std::uint64_t, batch> hashes;
  std::array<std::string_view, batch> views;
  const std::size_t size = strings.size();
  for (std::size_t begin = 0; begin < size; begin += batch) {
    const std::size_t count = std::min(batch, size - begin);
    if (2 * (first_positions_.size() + batch) > slots_.size()) grow();
    for (std::size_t i = 0; i < count; ++i) {
      views[i] = strings[begin + i];
      keys[i] = key_of(views[i], strings.text);
      hashes[i] = hash_of(keys[i], views[i].size());
      __builtin_prefetch(&slots_[hashes[i] & (slots_.size() - 1)]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      Slot& slot = slot_of(keys[i], hashes[i], views[i], added_ + static_cast<std::int64_t>(i));
      slot.count += weights != nullptr ? weights[begin + i] : 1;
      if (codes != nullptr) codes[begin + i] = slot.code;
    }
    added_ += static_cast<std::int64_t>(count);
  }
}

void StringCounter::grow() {
  if (slots_.size() > UINT32_MAX) throw std::length_error("there are over 2**31 distinct labels");
  std::vector<Slot> larger(2 * slots_.size());
  for (const Slot& slot : slots_) {
    if (slot.code < 0) continue;
    std::uint64_t hash = hash_of(slot.key, slot.size);
    while (larger[hash & (larger.size() - 1)].code >= 0) ++hash;
    larger[hash & (larger.size() - 1)] = slot;
  }
  slots_.swap(larger);
}

std::vector<std::int64_t> StringCounter::counts() const {
  std::vector<std::int64_t> counts(first_positions_.size());
  for (const Slot& slot : slots_) {
    if (slot.code >= 0) counts[slot.code] = slot.count;
  }
  return counts;
}

std::string StringCounter::joined() const {
  std::vector<std::size_t> starts(first_positions_.size() + 1);
  for (const Slot& slot : slots_) {
    if (slot.code >= 0) starts[slot.code + 1] = slot.size;
  }
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  std::string text(starts.back(), '\0');
  for (const Slot& slot : slots_) {
    if (slot.code < 0) continue;
    const void* const bytes = slot.size <= short_string ? static_cast<const void*>(&slot.key)
                                                        : &long_strings_[slot.key.tail];
    std::memcpy(&text[starts[slot.code]], bytes, slot.size);
  }
  return text;
}

template void hash_strings(const OffsetStrings<std::int32_t>&, std::uint64_t*);
template void hash_strings(const OffsetStrings<std::int64_t>&, std::uint64_t*);
template void StringCounter::add(const OffsetStrings<std::int32_t>&, const std::int64_t*,
                                 std::int32_t*);
template void StringCounter::add(const OffsetStrings<std::int64_t>&, const std::int64_t*,
                                 std::int32_t*);
template void StringCounter::add(const FixedStrings&, const std::int64_t*, std::int32_t*);

}  // namespace overallprior

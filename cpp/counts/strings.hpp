// Counting observations whose labels are strings, without making a Python object of each.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace overallprior {

// Strings in Arrow's layout: string i runs from offsets[i] to offsets[i + 1].
template <class Offset>
struct OffsetStrings {
  std::string_view text;
  std::span<const Offset> offsets;

  std::size_t size() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  std::string_view operator[](std::size_t i) const {
    const auto begin = static_cast<std::size_t>(offsets[i]);
    const auto end = static_cast<std::size_t>(offsets[i + 1]);
    if (begin > end || end > text.size() || end - begin > UINT32_MAX) {
      throw std::invalid_argument("a string array has corrupt offsets, or a label of over 4 GB");
    }
    return {text.data() + begin, end - begin};
  }
};

// Strings of one width, as in NumPy's types.
struct FixedStrings {
  std::string_view text;
  std::size_t width;

  std::size_t size() const { return text.size() / width; }
  std::string_view operator[](std::size_t i) const { return {text.data() + i * width, width}; }
};

// Writes a 64-bit hash of each string. If no two are equal, then no two strings are.
template <class Strings>
void hash_strings(const Strings& strings, std::uint64_t* hashes);

// Numbers and counts strings in order of first appearance, over any number of calls to `add`.
class StringCounter {
 public:
  // Unless they are null, `weights` has each string's count and `codes` receives its number.
  template <class Strings>
  void add(const Strings& strings, const std::int64_t* weights, std::int32_t* codes);

  std::vector<std::int64_t> counts() const;
  // The distinct strings, end to end.
  std::string joined() const;
  const std::vector<std::int64_t>& first_positions() const { return first_positions_; }

  // A string of up to 16 bytes is its own key. Of a longer one, `head` is a hash, and `tail` is 0
  // until it is stored, then its place in long_strings_.
  struct Key {
    std::uint64_t head = 0, tail = 0;
  };

 private:
  struct alignas(32) Slot {
    Key key;
    std::uint32_t size = 0;
    std::int32_t code = -1;  // in a vacant slot
    std::int64_t count = 0;
  };

  Slot& slot_of(Key key, std::uint64_t hash, std::string_view string, std::int64_t position);
  void grow();

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::vector<char> long_strings_;
  std::vector<std::int64_t> first_positions_;
  std::int64_t added_ = 0;
};

}  // namespace overallprior

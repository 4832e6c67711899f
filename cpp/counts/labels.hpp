// Counting observations whose labels are integers or strings.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "counts/values.hpp"

namespace overallprior {

struct IntegerCounts {
  std::vector<std::int64_t> labels;  // uint64 labels keep their bits
  std::vector<std::int64_t> counts;
  std::size_t left_over = 0;
};

// Counts integers in a direct table if their range is narrow, and else in a cache-sized hash table
// whose slots go to the first comers. Values that find no slot are copied to `left_over`, which
// has room for all, for the caller to sort: among many distinct labels that beats hashing.
IntegerCounts count_integers(Values values, std::int64_t* left_over);

// Moves the distinct values of a sorted array to its front, and returns how often each occurs.
std::vector<std::int64_t> squeeze_runs(std::span<std::int64_t> sorted);

// Counts strings in order of first appearance. It keeps its own copy of each distinct string.
class StringCounter {
 public:
  // Strings in Arrow's layout. Throws if the offsets are out of order or of range.
  template <class Offset>
  void add(std::span<const Offset> offsets, std::string_view text);
  // Strings of `width` bytes, as in NumPy's fixed-width types.
  void add_fixed(std::string_view text, std::size_t width);

  std::vector<std::int64_t> counts() const;
  const std::vector<std::int64_t>& first_positions() const { return first_positions_; }

 private:
  // A string of up to 16 bytes is identified by (head, tail, size) alone. Of a longer one, `head`
  // is a hash and `tail` its place in long_strings_.
  struct alignas(32) Slot {
    std::uint64_t head = 0, tail = 0;
    std::uint32_t size = 0, label = 0;
    std::int64_t count = 0;  // 0 in a vacant slot
  };

  template <class StringAt>
  void add_each(std::size_t size, const char* readable_end, StringAt string_at);
  void insert(const Slot& key, std::uint64_t hash, std::string_view string);
  void grow();

  std::vector<Slot> slots_ = std::vector<Slot>(1024);
  std::vector<char> long_strings_;
  std::vector<std::int64_t> first_positions_;
  std::int64_t position_ = 0;
};

}  // namespace overallprior

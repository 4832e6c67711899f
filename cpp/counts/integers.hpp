// Counting observations whose labels are integers.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "counts/values.hpp"

namespace overallprior {

struct IntegerCounts {
  std::vector<std::int64_t> labels;  // uint64 labels keep their bits
  std::vector<std::int64_t> counts;
  std::size_t left_over = 0;
};

// Counts small integers by vector compares, those of a narrow range in a direct table, and others
// in a cache-sized hash table whose slots go to the first comers. The labels that these miss are
// copied to `left_over`, which has room for all, for the caller to sort: among many distinct labels
// that beats hashing.
IntegerCounts count_integers(Values values, std::int64_t* left_over);

// Moves the distinct values of a sorted array to its front, writes how often each occurs to
// `lengths`, which has room for all, and returns their number.
std::size_t squeeze_runs(std::span<std::int64_t> sorted, std::int64_t* lengths);

}  // namespace overallprior

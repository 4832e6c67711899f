// Frequencies of frequencies: how many cells hold each positive count.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "counts/values.hpp"

namespace overallprior {

struct Frequencies {
  std::vector<std::int64_t> distinct;  // ascending within each table
  std::vector<std::int64_t> multiplicities;
};

struct Totals {
  std::int64_t n = 0;
  std::int64_t seen = 0;
};

// Accumulates one table at a time: counts below 255 in a histogram, the rest in a list.
class Tally {
 public:
  // False if a value is no count. Writes each value's byte (see scan.hpp) unless `packed` is null.
  bool add(Values values, std::uint8_t* packed = nullptr);
  void add(const Tally& later);
  // The counts packed as escapes, in the order given.
  const std::vector<std::int64_t>& large() const { return large_; }
  // Appends the table to `out` and starts afresh. Nothing if its total exceeds largest_count.
  std::optional<Totals> drain(Frequencies& out);

 private:
  std::array<std::int64_t, 256> histogram_{};
  std::vector<std::int64_t> large_;
  std::vector<std::int64_t> scratch_;
};

struct Table {
  Frequencies frequencies;
  Totals totals;
  std::vector<std::int64_t> large;
};

// Checks, tallies and packs a whole table in one pass. Nothing if it is not a table of counts.
std::optional<Table> tally_table(Values values, std::uint8_t* packed);

// The table with these (count, cells) pairs. Nothing unless the counts are positive and distinct,
// the cells positive, and the total at most largest_count.
std::optional<Table> table_from_pairs(std::vector<std::pair<std::int64_t, std::int64_t>> pairs);

}  // namespace overallprior

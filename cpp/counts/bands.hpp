// Rows of a sparse matrix that is not stored by row, gathered a band of rows at a time so that
// no transposed copy of the whole is made. Index is int32 or int64.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "counts/scan.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {

// Entries are grouped into zones, and a band skips each zone whose range of rows misses it.
constexpr std::size_t zone_size = 64;

// Adds each row's number of entries to `lengths`, and writes each zone's least and greatest row
// to `zones`. False if a row is out of range.
template <class Index>
bool survey_rows(std::span<const Index> rows, std::span<std::int64_t> lengths,
                 std::span<Index> zones) {
  for (std::size_t begin = 0; begin < rows.size(); begin += zone_size) {
    const auto zone = rows.subspan(begin, std::min(zone_size, rows.size() - begin));
    Index least = zone[0], greatest = zone[0];
    for (const Index row : zone) {
      if (static_cast<std::size_t>(row) >= lengths.size()) return false;
      ++lengths[row];
      least = std::min(least, row);
      greatest = std::max(greatest, row);
    }
    zones[2 * (begin / zone_size)] = least;
    zones[2 * (begin / zone_size) + 1] = greatest;
  }
  return true;
}

template <class Index>
struct ScatteredEntries {
  std::span<const Index> rows;
  std::span<const Index> columns;  // one an entry, or if `compressed` the columns' pointers
  bool compressed;
  Values values;
  std::span<const Index> zones;
};

// Rows first_row onwards in compressed sparse row form. The pointers are given, from the survey.
template <class Index>
struct Band {
  std::size_t first_row;
  std::span<const Index> pointers;
  Index* columns;
  void* values;
};

namespace detail {

template <class Index, class T>
void gather_rows(const ScatteredEntries<Index>& entries, const T* values, const Band<Index>& band,
                 std::size_t begin, std::size_t end) {
  const std::size_t low = band.first_row + begin, height = end - begin;
  std::vector<Index> next(band.pointers.data() + begin, band.pointers.data() + end);
  const Index* const limit = band.pointers.data() + begin + 1;
  bool overflowed = false;
  std::size_t column = 0;
  const auto within = dispatch<IndexKernels<Index>>().within;
  const auto least = static_cast<Index>(low), greatest = static_cast<Index>(low + height - 1);
  for (std::size_t zone = 0, start = 0; start < entries.rows.size(); ++zone, start += zone_size) {
    if (entries.zones[2 * zone] > greatest || entries.zones[2 * zone + 1] < least) continue;
    const std::size_t size = std::min(zone_size, entries.rows.size() - start);
    std::uint64_t inside = within(&entries.rows[start], size, least, greatest);
    for (; inside != 0; inside &= inside - 1) {
      const std::size_t i = start + std::countr_zero(inside);
      const std::size_t row = static_cast<std::size_t>(entries.rows[i]) - low;
      if (row >= height || next[row] >= limit[row]) {
        overflowed = true;
        break;
      }
      while (entries.compressed && column + 2 < entries.columns.size() &&
             static_cast<std::size_t>(entries.columns[column + 1]) <= i) {
        ++column;
      }
      const Index to = next[row]++;
      band.columns[to] = entries.compressed ? static_cast<Index>(column) : entries.columns[i];
      static_cast<T*>(band.values)[to] = values[i];
    }
  }
  if (overflowed || !std::equal(next.begin(), next.end(), limit)) {
    throw std::invalid_argument("the sparse matrix was changed while it was in use");
  }
}

}  // namespace detail

template <class Index>
void gather_band(const ScatteredEntries<Index>& entries, const Band<Index>& band) {
  constexpr Index threads_pay_from = 1 << 16;  // entries
  const std::size_t rows = band.pointers.size() - 1;
  const std::size_t shares = band.pointers.back() < threads_pay_from ? 1 : thread_limit();
  parallel_for(rows, (rows + shares - 1) / shares, [&](std::size_t begin, std::size_t end) {
    entries.values.visit(
        [&](auto* values) { detail::gather_rows(entries, values, band, begin, end); });
  });
}

}  // namespace overallprior

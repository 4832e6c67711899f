#include "counts/tally.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

#include "counts/scan.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

constexpr std::size_t entries_per_chunk = std::size_t{1} << 20;
constexpr std::size_t radix_sort_pays_from = 48;

// Least-significant-byte radix sort of non-negative numbers, over the bytes that are in use.
void sort_counts(std::vector<std::int64_t>& counts, std::vector<std::int64_t>& scratch) {
  if (counts.size() < radix_sort_pays_from) return std::sort(counts.begin(), counts.end());
  scratch.resize(counts.size());
  const std::int64_t bits =
      std::reduce(counts.begin(), counts.end(), std::int64_t{0}, std::bit_or{});
  for (int shift = 0; (bits >> shift) != 0; shift += 8) {
    std::array<std::size_t, 256> next{};
    for (const std::int64_t count : counts) ++next[(count >> shift) & 255];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
    for (const std::int64_t count : counts) scratch[next[(count >> shift) & 255]++] = count;
    counts.swap(scratch);
  }
}

std::optional<Totals> totals_from(const Frequencies& frequencies, std::size_t first) {
  Totals totals;
  for (std::size_t i = first; i < frequencies.distinct.size(); ++i) {
    std::int64_t part = 0;
    if (__builtin_mul_overflow(frequencies.distinct[i], frequencies.multiplicities[i], &part) ||
        part > largest_count - totals.n) {
      return std::nullopt;
    }
    totals.n += part;
    totals.seen += frequencies.multiplicities[i];
  }
  return totals;
}

}  // namespace

bool Tally::add(Values values, std::uint8_t* packed) {
  const auto pack = dispatch<PackKernel>().pack;
  std::array<std::uint16_t, scan_block> escapes;
  for (std::size_t begin = 0; begin < values.size; begin += scan_block) {
    const Values block = values.slice(begin, std::min(begin + scan_block, values.size));
    const std::size_t escaped =
        pack(block, histogram_.data(), packed ? packed + begin : nullptr, escapes.data());
    const std::size_t before = large_.size();
    large_.resize(before + escaped);
    const bool valid = block.visit([&](auto* first) {
      std::int64_t signs = 0;
      for (std::size_t i = 0; i < escaped; ++i) {
        signs |= large_[before + i] = as_count(first[escapes[i]]);
      }
      return signs >= 0;
    });
    if (!valid) return false;
  }
  return true;
}

void Tally::add(const Tally& later) {
  for (std::size_t i = 0; i < histogram_.size(); ++i) histogram_[i] += later.histogram_[i];
  large_.insert(large_.end(), later.large_.begin(), later.large_.end());
}

std::optional<Totals> Tally::drain(Frequencies& out) {
  const std::size_t first = out.distinct.size();
  // Written without a branch, since which counts occur is unpredictable.
  std::array<std::int64_t, 256> counts, cells;
  std::size_t found = 0;
  for (std::size_t count = 1; count < escape_byte; ++count) {
    counts[found] = static_cast<std::int64_t>(count);
    cells[found] = histogram_[count];
    found += static_cast<std::size_t>(histogram_[count] != 0);
  }
  out.distinct.insert(out.distinct.end(), counts.data(), counts.data() + found);
  out.multiplicities.insert(out.multiplicities.end(), cells.data(), cells.data() + found);

  sort_counts(large_, scratch_);
  for (std::size_t begin = 0, end = 0; begin < large_.size(); begin = end) {
    while (end < large_.size() && large_[end] == large_[begin]) ++end;
    out.distinct.push_back(large_[begin]);
    out.multiplicities.push_back(static_cast<std::int64_t>(end - begin));
  }
  histogram_.fill(0);
  large_.clear();
  return totals_from(out, first);
}

std::optional<Table> tally_table(Values values, std::uint8_t* packed) {
  std::vector<Tally> parts(values.size / entries_per_chunk + 1);
  std::atomic<bool> valid{true};
  parallel_for(values.size, entries_per_chunk, [&](std::size_t begin, std::size_t end) {
    if (!parts[begin / entries_per_chunk].add(values.slice(begin, end), packed + begin)) {
      valid = false;
    }
  });
  if (!valid) return std::nullopt;
  Tally& whole = parts.front();
  for (std::size_t i = 1; i < parts.size(); ++i) whole.add(std::exchange(parts[i], {}));

  Table table{.frequencies = {}, .totals = {}, .large = whole.large()};
  const std::optional<Totals> totals = whole.drain(table.frequencies);
  if (!totals) return std::nullopt;
  table.totals = *totals;
  return table;
}

std::optional<Table> table_from_pairs(std::vector<std::pair<std::int64_t, std::int64_t>> pairs) {
  if (!std::is_sorted(pairs.begin(), pairs.end())) std::sort(pairs.begin(), pairs.end());
  Table table;
  table.frequencies.distinct.reserve(pairs.size());
  table.frequencies.multiplicities.reserve(pairs.size());
  std::int64_t previous = 0;
  for (const auto& [count, cells] : pairs) {
    if (count <= std::exchange(previous, count) || cells <= 0) return std::nullopt;
    table.frequencies.distinct.push_back(count);
    table.frequencies.multiplicities.push_back(cells);
  }
  const std::optional<Totals> totals = totals_from(table.frequencies, 0);
  if (!totals) return std::nullopt;
  table.totals = *totals;
  return table;
}

}  // namespace overallprior

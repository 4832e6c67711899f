#include "counts/rows.hpp"

#include <algorithm>
#include <bit>

#include "counts/scan.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

constexpr std::size_t entries_per_chunk = std::size_t{1} << 18;
constexpr std::size_t row_cost_in_entries = 256;

template <class Index>
bool is_canonical_row(std::span<const Index> indices, std::int64_t columns) {
  return indices.empty() ||
         (indices.front() >= 0 && indices.back() < columns &&
          dispatch<IndexKernels<Index>>().ascending(indices.data(), indices.size()));
}

template <class Index>
bool is_range(Index begin, Index end, std::size_t size) {
  return begin >= 0 && begin <= end && static_cast<std::size_t>(end) <= size;
}

// Sums an unsorted row by column, in a hash table that grows with the row and not with m.
class ColumnSums {
 public:
  // The sums, or nothing on a bad index, value or total.
  template <class Index>
  std::optional<Values> of(std::span<const Index> indices, Values values, std::int64_t columns) {
    const std::size_t slots = std::bit_ceil(4 * indices.size() + 4);
    const int shift = 64 - std::countr_zero(slots);
    first_entry_.assign(slots, vacant);
    sums_.assign(indices.size(), 0);
    const bool valid = values.visit([&](auto* first) {
      for (std::size_t i = 0; i < indices.size(); ++i) {
        const Index column = indices[i];
        const std::int64_t count = as_count(first[i]);
        if (count < 0 || column < 0 || column >= columns) return false;
        std::size_t slot = (static_cast<std::uint64_t>(column) * golden_ratio) >> shift;
        while (first_entry_[slot] != vacant && indices[first_entry_[slot]] != column) {
          slot = (slot + 1) & (slots - 1);
        }
        first_entry_[slot] = std::min(first_entry_[slot], i);
        std::int64_t& sum = sums_[first_entry_[slot]];
        sum += count;
        if (sum > largest_count) return false;
      }
      return true;
    });
    if (!valid) return std::nullopt;
    return Values{sums_.data(), sums_.size(), Number::i64};
  }

 private:
  static constexpr std::size_t vacant = SIZE_MAX;
  std::vector<std::size_t> first_entry_;
  std::vector<std::int64_t> sums_;
};

void append(std::vector<std::int64_t>& to, const std::vector<std::int64_t>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Each chunk of rows takes its own copy of `row_values`, which may hold working space.
template <class RowValues>
RowTallies tally_rows(std::size_t rows, std::size_t entries, const RowValues& row_values) {
  if (rows == 0) return {};
  const std::size_t chunk = entries_per_chunk / (entries / rows + row_cost_in_entries) + 1;
  std::vector<RowTallies> parts((rows + chunk - 1) / chunk);
  parallel_for(rows, chunk, [&](std::size_t begin, std::size_t end) {
    RowTallies part;
    RowValues values_of = row_values;
    Tally tally;
    for (std::size_t row = begin; row < end && !part.bad_row; ++row) {
      const std::optional<Values> values = values_of(row);
      if (!values || !tally.add(*values) || !tally.drain(part.frequencies)) part.bad_row = row;
      part.offsets.push_back(std::ssize(part.frequencies.distinct));
    }
    parts[begin / chunk] = std::move(part);
  });

  RowTallies whole = std::move(parts.front());
  for (std::size_t i = 1; i < parts.size() && !whole.bad_row; ++i) {
    const RowTallies& part = parts[i];
    const std::int64_t before = whole.offsets.back();
    for (std::size_t j = 1; j < part.offsets.size(); ++j) {
      whole.offsets.push_back(before + part.offsets[j]);
    }
    append(whole.frequencies.distinct, part.frequencies.distinct);
    append(whole.frequencies.multiplicities, part.frequencies.multiplicities);
    whole.bad_row = part.bad_row;
  }
  return whole;
}

}  // namespace

RowTallies tally_dense_rows(Values values, std::size_t rows) {
  return tally_rows(rows, values.size, [=](std::size_t row) {
    const std::size_t columns = values.size / rows;
    return values.slice(row * columns, (row + 1) * columns);
  });
}

template <class Index>
RowTallies tally_sparse_rows(std::span<const Index> pointers, std::span<const Index> indices,
                             Values values, std::int64_t columns) {
  if (pointers.empty()) return {};
  const std::size_t stored = std::min(indices.size(), values.size);
  const bool whole = is_range(pointers.front(), pointers.back(), stored);
  return tally_rows(pointers.size() - 1, whole ? pointers.back() - pointers.front() : 0,
                    [=, sums = ColumnSums()](std::size_t row) mutable -> std::optional<Values> {
                      const Index begin = pointers[row], end = pointers[row + 1];
                      if (!is_range(begin, end, stored)) return std::nullopt;
                      const auto row_indices = indices.subspan(begin, end - begin);
                      const Values row_values = values.slice(begin, end);
                      if (is_canonical_row(row_indices, columns)) return row_values;
                      return sums.of(row_indices, row_values, columns);
                    });
}

template <class Index>
bool is_canonical(std::span<const Index> pointers, std::span<const Index> indices,
                  std::int64_t columns) {
  for (std::size_t row = 1; row < pointers.size(); ++row) {
    const Index begin = pointers[row - 1], end = pointers[row];
    if (!is_range(begin, end, indices.size()) ||
        !is_canonical_row(indices.subspan(begin, end - begin), columns)) {
      return false;
    }
  }
  return true;
}

using Indices32 = std::span<const std::int32_t>;
using Indices64 = std::span<const std::int64_t>;
template RowTallies tally_sparse_rows(Indices32, Indices32, Values, std::int64_t);
template RowTallies tally_sparse_rows(Indices64, Indices64, Values, std::int64_t);
template bool is_canonical(Indices32, Indices32, std::int64_t);
template bool is_canonical(Indices64, Indices64, std::int64_t);

}  // namespace overallprior

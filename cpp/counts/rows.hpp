// Frequencies of frequencies of each row of a matrix, read in place. Index is int32 or int64.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "counts/tally.hpp"

namespace overallprior {

struct RowTallies {
  std::vector<std::int64_t> offsets{0};  // row i has entries offsets[i] to offsets[i + 1]
  Frequencies frequencies;
  // The first row with a bad value, total or index. The other members are then incomplete.
  std::optional<std::size_t> bad_row;
};

RowTallies tally_dense_rows(Values values, std::size_t rows);

// Rows in compressed sparse row form. Entries of one row and column are summed.
template <class Index>
RowTallies tally_sparse_rows(std::span<const Index> pointers, std::span<const Index> indices,
                             Values values, std::int64_t columns);

// Whether the pointers are in order and in range, and every row's indices strictly ascend within
// [0, columns).
template <class Index>
bool is_canonical(std::span<const Index> pointers, std::span<const Index> indices,
                  std::int64_t columns);

}  // namespace overallprior

// A table of counts reduced to all that its likelihood depends on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace overallprior {

// multiplicities[i] cells hold the count distinct[i]. The counts are positive and ascending.
struct Table {
  Table(std::span<const std::int64_t> counts, std::span<const std::int64_t> cells_holding,
        double cells)
      : distinct(counts), multiplicities(cells_holding), m(cells) {
    for (std::size_t i = 0; i < size(); ++i) {
      seen += cells_with(i);
      n += cells_with(i) * count(i);
    }
  }

  std::size_t size() const { return distinct.size(); }
  double count(std::size_t i) const { return static_cast<double>(distinct[i]); }
  double cells_with(std::size_t i) const { return static_cast<double>(multiplicities[i]); }
  double empty() const { return m - seen; }
  // (m - K)/m, and its limit at m = inf.
  double empty_share() const { return 2 * seen < m ? 1 - seen / m : empty() / m; }

  std::span<const std::int64_t> distinct;
  std::span<const std::int64_t> multiplicities;
  double m;  // may be infinite
  double n = 0;
  double seen = 0;
};

}  // namespace overallprior

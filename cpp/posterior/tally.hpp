// Sums over the sizes of many tables, at a cost that does not grow with their number.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "posterior/posterior.hpp"

namespace overallprior {

// Distinct values, ascending, each with the weight it carries.
using Tally = std::vector<std::pair<double, double>>;

inline Tally merged(Tally entries) {
  if (!std::ranges::is_sorted(entries)) std::ranges::sort(entries);
  std::size_t kept = 0;
  for (const auto& entry : entries) {
    if (kept > 0 && entries[kept - 1].first == entry.first) {
      entries[kept - 1].second += entry.second;
    } else {
      entries[kept++] = entry;
    }
  }
  entries.resize(kept);
  return entries;
}

// The values of table.*field over the tables that have at least `least_n` observations.
inline Tally tally_of(Tables tables, double Table::* field, double least_n) {
  Tally entries;
  for (const Table& table : tables) {
    if (table.n >= least_n) entries.emplace_back(table.*field, 1);
  }
  return merged(std::move(entries));
}

// Fewer whole values that give the same sum of any function analytic in the log of its argument.
// A crowded range, from x to 1.5 x, is replaced by 16 Chebyshev points with Lagrange's weights, to
// about 1e-15.
inline Tally condensed(Tally tally) {
  constexpr int points = 16;
  constexpr int crowded = 32;
  if (tally.size() <= crowded) return tally;
  Tally result;
  for (auto first = tally.begin(), last = first; first != tally.end(); first = last) {
    last = std::find_if(first, tally.end(),
                        [&](const auto& entry) { return entry.first > 1.5 * first->first; });
    if (last - first <= crowded) {
      result.insert(result.end(), first, last);
      continue;
    }
    const double half = 0.5 * (std::prev(last)->first - first->first);
    Tally nodes;
    for (int k = 0; k < points; ++k) {
      const double offset = half * (1 - std::cos(std::numbers::pi * k / (points - 1)));
      nodes.emplace_back(first->first + std::round(offset), 0);
    }
    nodes = merged(std::move(nodes));
    for (auto& [node, weight] : nodes) {
      for (auto [value, share] : std::span(first, last)) {
        for (const auto& other : nodes) {
          if (other.first != node) share *= (value - other.first) / (node - other.first);
        }
        weight += share;
      }
    }
    result.insert(result.end(), nodes.begin(), nodes.end());
  }
  return result;
}

}  // namespace overallprior

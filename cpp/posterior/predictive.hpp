// The probability of further counts under one component of the mixture.
//
// It is a product of three Dirichlet-multinomial laws: how many fall in empty cells, how the rest
// fall among the seen cells, and how those fall among the empty ones. At m = inf no named empty
// cell has any probability, so the last is that of the same counts in any distinct empty cells.
#pragma once

#include <cmath>
#include <cstddef>

#include "multinomial/fisher.hpp"
#include "multinomial/likelihood.hpp"
#include "posterior/posterior.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

class Forecast {
 public:
  Forecast(const Table& table, double base, const NewCounts& counts)
      : table_(table),
        base_(base),
        counts_(counts),
        idle_cells_(table.seen),
        idle_counts_(table.n) {
    for (std::size_t i = 0; i < counts.old.size(); ++i) {
      const double cells = counts.cells[i];
      if (counts.old[i] > 0) {
        in_seen_ += cells * counts.fresh[i];
        idle_cells_ -= cells;
        idle_counts_ -= cells * counts.old[i];
      } else {
        in_empty_ += cells * counts.fresh[i];
        new_cells_ += cells;
      }
    }
  }

  Vec log_among_seen(Vec shift) const {
    if (in_seen_ == 0) return Vec(0.0);
    const DirichletMultinomial law(in_seen_, seen_weight(shift));
    Vec sum = law.log_empty_cells((idle_counts_ + base_ * idle_cells_) + idle_cells_ * shift) -
              law.log_divisor();
    for (std::size_t i = 0; i < counts_.old.size(); ++i) {
      if (counts_.old[i] == 0) continue;
      sum += counts_.cells[i] * law.log_cell(counts_.fresh[i], (counts_.old[i] + base_) + shift);
    }
    return sum;
  }

  // The other two factors. `spread` is the summed weight of the empty cells' split.
  Vec log_unseen(Vec shift, Vec unseen, Vec spread) const {
    Vec sum(0.0);
    if (table_.n > 0 && table_.empty() > 0) {
      const Vec seen = seen_weight(shift);
      const DirichletMultinomial law(in_seen_ + in_empty_, seen + unseen);
      sum = law.log_cell(in_seen_, seen) + law.log_cell(in_empty_, unseen) - law.log_divisor();
    }
    if (in_empty_ == 0) return sum;
    const double empty = table_.empty();
    const DirichletMultinomial law(in_empty_, spread);
    sum += law.log_empty_cells(spread * (1 - new_cells_ / empty)) - law.log_divisor() +
           new_cells_ * (vlog(spread) - (std::isinf(empty) ? 0 : std::log(empty)));
    for (std::size_t i = 0; i < counts_.old.size(); ++i) {
      if (counts_.old[i] > 0) continue;
      sum += counts_.cells[i] * law.log_cell_per_weight(counts_.fresh[i], spread / empty);
    }
    return sum;
  }

  // The rounding error of the sum of the three.
  double noise() const { return 1e-15 * (in_seen_ + in_empty_); }

 private:
  Vec seen_weight(Vec shift) const {
    return (table_.n + base_ * table_.seen) + table_.seen * shift;
  }

  Table table_;
  double base_;
  NewCounts counts_;
  double idle_cells_, idle_counts_;  // the seen cells that receive nothing, and their old counts
  double in_seen_ = 0, in_empty_ = 0, new_cells_ = 0;
};

// log[(b)_k/(a + b)_k], to relative accuracy: the log chance that a cell of weight a, against b, is
// missed in k draws. k need not be whole, and a may be negative if a + b is not.
inline Vec log_miss(Vec a, Vec b, Vec k) {
  constexpr double asymptotic = 32;
  Vec sum(0.0);
  // Four steps of the recurrence a logarithm.
  while (any(min(b, a + b) < asymptotic)) {
    Vec excess(0.0);
    for (int step = 0; step < 4; ++step, b += 1.0) {
      const Vec more = a / b * (k / (a + b + k));
      excess = fma(excess, more, excess + more);
    }
    sum += vlog1p(excess);
  }
  // The cross difference would lose a small a to rounding, and a huge b to underflow.
  const Vec slope = vlog1p(k / b) + (digamma_minus_log(b + k) - digamma_minus_log(b));
  Vec rest = select(abs(a) < 1e-4, a * (slope + 0.5 * a * (trigamma(b + k) - trigamma(b))),
                    detail::log_gamma_cross_difference(b, a, k));
  if (any(b > 1e40)) rest = select(b > 1e40, k * vlog1p(a / b), rest);
  return -(sum + rest);
}

}  // namespace overallprior::OVERALLPRIOR_ISA

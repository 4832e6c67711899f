// Tail probabilities and quantiles to any depth, from tables built as they are needed.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "quadrature/table.hpp"

namespace overallprior::quadrature {

// Each point is answered by the shallowest table that is accurate there, so no answer depends on
// earlier calls. Every call must pass the same density. Safe to use from many threads.
class Law {
 public:
  explicit Law(Domain domain) : domain_(std::move(domain)) {}

  // The table to the domain's own depths.
  const Table& table(const LogDensity& log_density);
  // The table that follows the tails this many e-folds down. Null if it cannot be made or
  // contradicts the first, as when a formula is mere rounding error that far out.
  const Table* deepened(const LogDensity& log_density, double lower_depth, double upper_depth);
  void log_tails(const LogDensity& log_density, Side from, std::span<const double> points,
                 std::span<double> out);
  void quantiles(const LogDensity& log_density, Side from, std::span<const double> probabilities,
                 std::span<double> out);

 private:
  // A table that is accurate where one tail is as small as e^log_tail, or else the deepest there
  // is.
  const Table& reaching(const LogDensity& log_density, Side side, double log_tail);

  Domain domain_;
  std::mutex mutex_;
  std::map<std::pair<double, double>, std::optional<Table>> tables_;
};

}  // namespace overallprior::quadrature

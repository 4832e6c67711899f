// Finding where a density lies, from a rough guess.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "quadrature/panel.hpp"

namespace overallprior::quadrature {

// Writes an unnormalised log density at each point. It is called a few times, on large batches,
// and only strictly inside the bounds.
using LogDensity = std::function<void(std::span<const double>, std::span<double>)>;

struct Domain {
  double centre = 0;  // rough guesses
  double scale = 1;
  Interval bounds{-infinity, infinity};
  std::vector<double> breaks;  // kinks, jumps, poles and far modes
  // How many e-folds below the whole mass each tail is followed.
  double lower_depth = 60;
  double upper_depth = 60;
  double noise = 0;  // known rounding error in the log density, which saves discovering it
};

struct Survey {
  double peak;                // near the highest point
  std::vector<double> edges;  // ascending; panels double in width away from the peak
};

// Throws std::domain_error if the density is nowhere positive or does not fall off.
Survey survey(const LogDensity& log_density, const Domain& domain);

}  // namespace overallprior::quadrature

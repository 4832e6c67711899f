// Adaptive piecewise-polynomial approximation of a log density.
#pragma once

#include "quadrature/survey.hpp"

namespace overallprior::quadrature {

// Tail masses within this many e-folds of a domain's depth have less than full accuracy.
constexpr double depth_margin = 28;

struct Approximation {
  double height;              // about the greatest log density
  std::vector<Panel> panels;  // of the log density less that; ascending, with gaps where it is 0
};

// The error is about 1e-12 times (1 + the depth of the panel), or the density's own noise.
// Throws std::domain_error on a NaN or a pole that matters, or a density too rough to follow.
Approximation refine(const LogDensity& log_density, const Domain& domain, const Survey& survey);

// The highest point of a function with one maximum in the bracket.
double maximise(const LogDensity& function, Interval bracket);

}  // namespace overallprior::quadrature

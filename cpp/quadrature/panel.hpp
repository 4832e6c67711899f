// A log density on one interval, as a polynomial, and the integrals of its exponential.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "quadrature/legendre.hpp"

namespace overallprior::quadrature {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double epsilon = std::numeric_limits<double>::epsilon();

// Which end a cumulative probability is summed from.
enum class Side { lower, upper };

inline Side opposite(Side side) { return side == Side::lower ? Side::upper : Side::lower; }

inline double log_add(double a, double b) {
  const double larger = a < b ? b : a;
  return larger == -infinity ? larger : larger + std::log1p(std::exp(-std::abs(a - b)));
}

// log(1 - e^x) for x <= 0.
inline double log_complement(double x) {
  return x > -0.7 ? std::log(-std::expm1(x)) : std::log1p(-std::exp(x));
}

struct Interval {
  double lower;
  double upper;
};

struct Panel {
  double lower = 0;
  double upper = 0;
  Polynomial shape;  // of the position in [-1, 1]
  // Beside a pole or zero at one edge, closer than doubles resolve, the mass within d of that
  // edge is e^shape(0) (d / width)^power instead. Elsewhere power is 0.
  double power = 0;
  Side pole = Side::lower;

  [[nodiscard]] double width() const { return upper - lower; }
  [[nodiscard]] double position(double u) const { return (u - lower) / width() * 2 - 1; }
  // Log of the mass between one edge and u.
  [[nodiscard]] double log_mass(Side from, double u) const;
  // The u at which e^log_base, the mass beyond one edge, has grown to e^log_target.
  [[nodiscard]] double invert(Side from, double log_base, double log_target) const;
  // Appends intervals on which the Gauss rule integrates the density, down to e^log_floor.
  void divide(Interval part, double log_floor, std::vector<Interval>& cells) const;
  // That rule on one such interval: distances from its lower end, and log weights.
  void rule(Interval cell, Values& distances, Values& log_weights) const;
};

}  // namespace overallprior::quadrature

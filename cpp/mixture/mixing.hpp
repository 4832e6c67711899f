// A law of z, in panels, on each of which two beta shapes are affine in e^z.
#pragma once

#include <span>
#include <vector>

#include "quadrature/panel.hpp"

namespace overallprior::mixture {

using quadrature::Interval;
using quadrature::order;
using quadrature::Values;

struct AffineShape {
  double constant;
  double slope;
};

struct MixingPanel {
  quadrature::Panel density;
  AffineShape alpha;
  AffineShape beta;
  quadrature::Polynomial log_spread;
};

// What one element of a vector of mixtures adds to the two shapes.
struct Offsets {
  double alpha;
  double beta;
  bool operator==(const Offsets&) const = default;
};

// The Gauss rule on part of a panel.
struct Segment {
  const MixingPanel* panel;
  Interval part;
  Values strengths;  // e^z
  Values log_weights;
  Values spreads;
};

struct Shapes {
  Values alpha;
  Values beta;
};

struct Moments {
  double mean;
  double deviation;
};

// With `cells` above 1, the quantity is a beta variable U times an independent share of it,
// Beta(c / cells, c - c / cells), where c is the spread.
class Mixing {
 public:
  Mixing(std::vector<MixingPanel> panels, double cells);
  Mixing(const Mixing&) = delete;  // segments point into panels_
  Mixing& operator=(const Mixing&) = delete;

  // Segments on which the rule integrates the law of z, heaviest first.
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] Segment segment(const MixingPanel& panel, Interval part) const;
  [[nodiscard]] bool is_shared() const { return cells_ > 1; }

  // The betas at a segment's nodes. A share of U is replaced by one beta with its exact mean.
  [[nodiscard]] Shapes shapes(const Segment& segment, Offsets offsets) const;
  // Exact, shares included.
  [[nodiscard]] Moments moments(Offsets offsets) const;
  // The log odds of the mode if it lies at or beside 0 or 1, else NaN.
  [[nodiscard]] double edge_mode(Offsets offsets) const;
  [[nodiscard]] double log_density_at_end(Offsets offsets, quadrature::Side end) const;

 private:
  // A beta's weight, and how far its shapes exceed 1: first the shape that governs the given end.
  struct Excess {
    double log_weight, near, far;
  };

  [[nodiscard]] std::vector<Excess> excesses(Offsets offsets, quadrature::Side end) const;
  void divide(const MixingPanel& panel, Interval part, int level);

  std::vector<MixingPanel> panels_;
  double cells_;
  double log_mass_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace overallprior::mixture

// A distribution tabulated from its log density: cumulative sums from both ends, and quantiles.
#pragma once

#include "quadrature/refine.hpp"

namespace overallprior::quadrature {

// Tail probabilities and their quantiles have full accuracy down to e^-(depth - depth_margin).
// A table keeps no reference to the density, and may be read from many threads.
class Table {
 public:
  Table(const LogDensity& log_density, const Domain& domain);

  [[nodiscard]] double peak() const { return peak_; }
  // The log normaliser is height() + log_mass(); a large height would round the sum.
  [[nodiscard]] double height() const { return height_; }
  [[nodiscard]] double log_mass() const { return log_mass_; }

  // Log of the probability between one end and u.
  [[nodiscard]] double log_tail(Side from, double u) const;
  // Its inverse.
  [[nodiscard]] double quantile(Side from, double log_probability) const;
  // Quantiles of many plain probabilities; NaN outside [0, 1]. Returns the places, left unwritten,
  // of those with a positive tail below `least`.
  [[nodiscard]] std::vector<std::size_t> quantiles(Side from, std::span<const double> probabilities,
                                                   std::span<double> out, double least) const;

  // Ascending intervals on which the Gauss rule integrates the density, down to a mass of e^-depth.
  [[nodiscard]] std::vector<Interval> cells(double depth) const;
  // That rule on a cell or part of one: distances from its lower end, and normalised log weights.
  void rule(Interval cell, Values& distances, Values& log_weights) const;
  // Where a function is highest on those cells, or ±inf if it still rises at their end.
  [[nodiscard]] double highest(const LogDensity& function, double depth) const;

 private:
  [[nodiscard]] std::size_t panel_at(double u) const;
  [[nodiscard]] double summed_tail(Side from, double u) const;

  Interval bounds_;
  std::vector<double> corners_;  // bounds and breaks
  double peak_;
  double height_;
  double log_mass_;
  std::vector<Panel> panels_;
  std::vector<double> below_;  // log mass of the panels before each, and last of all panels
  std::vector<double> above_;  // log mass of each panel and those after it, and last -inf
};

}  // namespace overallprior::quadrature

// The posterior of a table's hyperparameters, and the mixture of Dirichlet laws that it implies.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "multinomial/draws.hpp"
#include "multinomial/table.hpp"

namespace overallprior {

enum class Prior { hierarchical, approximate, heavy_tailed, automatic };

// `moments` is for means and deviations. `tails` reaches e^-50 of the peak, and its panels
// interpolate the log density. `strength_margin` also spaces the discounts closely enough to
// integrate them out at a fixed strength.
enum class Detail { moments, tails, strength_margin };

constexpr std::size_t panel_nodes = 16;
using NodeValues = std::array<double, panel_nodes>;

// A quadrature rule on an interval of z, the log of the strength, at one discount d. It is
// Gauss-Legendre's, except perhaps for the moments under heavy tails.
struct Panel {
  double lower = 0;
  double upper = 0;
  double gap = 1;         // 1 - d, which keeps its digits as d nears 1; 1 for a Dirichlet
  double log_weight = 0;  // of this d, in the rule over discounts
  NodeValues nodes{}, weights{};
  NodeValues log_density{};  // includes log_weight; all panels together integrate to 1
};

struct Hyperposterior {
  Prior prior = Prior::hierarchical;
  std::vector<Panel> panels;
  double log_normaliser = 0;  // what was subtracted from the model's log density
  double log_origin = 0;      // what the model itself had subtracted
};

// Component i gives a seen cell the weight (x + base) + shift[i] and the empty cells together
// unseen[i]. They split their total by a symmetric Dirichlet whose weights sum to spread[j][i],
// with probability spread_weight[j]. Under the paper's priors base is 0 and the one spread equals
// unseen. Under heavy tails base is -1 and shift is 1 - d.
struct Mixture {
  double base = 0;
  std::vector<double> weight, shift, unseen;
  std::vector<double> spread_weight;
  std::vector<std::vector<double>> spread;

  std::size_t size() const { return weight.size(); }
  Mixture component(std::size_t i) const {
    Mixture alone{base, {1}, {shift[i]}, {unseen[i]}, spread_weight, {}};
    for (const auto& values : spread) alone.spread.push_back({values[i]});
    return alone;
  }
};

// The shift and the unseen weight across one panel, as intercept + slope * e^z.
struct PanelShapes {
  std::array<double, 2> shift{}, unseen{};
};

// A seen cell's mean is (x + base) * per_count + per_cell.
struct MeanProbabilities {
  double unseen_mass = 0;
  double per_count = 0;
  double per_cell = 0;
};

struct Moments {
  double mean = 0;
  double variance = 0;
};

// Further counts: cells[i] cells that held old[i] (0 if empty) each receive fresh[i] > 0.
struct NewCounts {
  std::span<const double> old, fresh, cells;
};

// One element for each draw. Here the shift includes the base, and a Dirichlet needs no spread.
struct ComponentDraws {
  std::span<double> shift, unseen, spread;
};

// Several tables, all of one m, share their hyperparameters.
using Tables = std::span<const Table>;

struct PosteriorKernels {
  Hyperposterior (*tabulate)(Tables, Prior, Detail);
  // The log probability of the observed partitions, less a term that depends on them alone.
  double (*log_evidence)(Tables, const Hyperposterior&);
  // Normalised densities of z = log strength, and of log(1 - d).
  void (*log_strength_density)(Tables, const Hyperposterior&, std::span<const double> z,
                               std::span<double> out);
  void (*log_gap_density)(Tables, const Hyperposterior&, std::span<const double> log_gap,
                          std::span<double> out);
  // The v that maximises (3), or its product with (22). The caller checks that one exists.
  double (*best_strength)(Tables, bool with_prior);
  // The unnormalised density of z under (22) or (24).
  void (*log_prior_density)(double m, std::span<const double> sizes, bool exact,
                            std::span<const double> z, std::span<double> out);
  void (*log_marginal_likelihood)(const Table&, std::span<const double> a, std::span<double> out);

  PanelShapes (*shapes)(const Table&, Prior, const Panel&);
  Mixture (*mixture)(const Table&, const Hyperposterior&);
  void (*draw_components)(const Table&, const Hyperposterior&, const DrawKey&,
                          const ComponentDraws&);
  MeanProbabilities (*mean_probabilities)(const Table&, const Mixture&);
  Moments (*entropy)(const Table&, const Mixture&, bool with_variance);
  double (*log_predictive)(Tables, const Hyperposterior&, const Table&, const NewCounts&);
  double (*fixed_log_predictive)(const Table&, double strength, const NewCounts&);
  // log[(b)_k/(a + b)_k], element by element.
  void (*log_misses)(const double* a, const double* b, const double* k, std::span<double> out);
};

// The mixture of one that a fixed prior of strength v gives.
inline Mixture fixed_mixture(const Table& table, double strength) {
  const double unseen = strength * table.empty_share();
  return {0, {1}, {strength / table.m}, {unseen}, {1}, {{unseen}}};
}

}  // namespace overallprior

// From the hyperposterior's panels to a mixture of Dirichlet laws, and its mean probabilities.
#pragma once

#include <algorithm>
#include <cmath>

#include "multinomial/spread.hpp"
#include "posterior/pitman_yor.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// Panels end where the cap on the unseen weight begins, so one form serves a whole panel.
inline PanelShapes shapes(const Table& table, Prior prior, const Panel& panel) {
  if (prior != Prior::heavy_tailed) return {{0, 1 / table.m}, {0, table.empty_share()}};
  const double cap = capping_strength(table.m, table.seen, panel.gap);
  if (cap <= 0 || (cap < 1e100 && std::exp(0.5 * (panel.lower + panel.upper)) > cap)) {
    return {{panel.gap, 0}, {table.empty(), 0}};
  }
  return {{panel.gap, 0}, {unseen_intercept(table.seen, panel.gap), 1}};
}

inline void spread_heavy_tails(const Table& table, std::span<const Panel> panels,
                               Mixture& mixture) {
  mixture.spread_weight.assign(spread_weights.begin(), spread_weights.end());
  mixture.spread.assign(spread_weights.size(), mixture.unseen);
  Spread spread(panels[0].gap, table.empty());
  for (std::size_t p = 0; p < panels.size(); ++p) {
    if (p > 0 && panels[p].gap != panels[p - 1].gap) spread = Spread(panels[p].gap, table.empty());
    for (std::size_t j = 0; j < spread_weights.size(); ++j) {
      for (std::size_t i = p * panel_nodes; i < (p + 1) * panel_nodes; i += lanes) {
        store(spread.at(j, load(&mixture.unseen[i])), &mixture.spread[j][i]);
      }
    }
  }
}

// One component for each node of each panel, in order.
[[gnu::flatten]] inline Mixture mixture(const Table& table, const Hyperposterior& posterior) {
  Mixture result;
  for (auto* column : {&result.weight, &result.shift, &result.unseen}) {
    column->resize(posterior.panels.size() * panel_nodes);
  }
  std::size_t first = 0;
  for (const Panel& panel : posterior.panels) {
    const auto [shift, unseen] = shapes(table, posterior.prior, panel);
    for (std::size_t i = 0; i < panel_nodes; i += lanes) {
      const Vec strength = vexp(nodes_of(panel, i));
      store(masses_of(panel, i), &result.weight[first + i]);
      store(shift[0] + shift[1] * strength, &result.shift[first + i]);
      store(unseen[0] + unseen[1] * strength, &result.unseen[first + i]);
    }
    first += panel_nodes;
  }
  if (posterior.prior == Prior::heavy_tailed) {
    result.base = -1;
    spread_heavy_tails(table, posterior.panels, result);
  } else {
    result.spread_weight = {1};
    result.spread.push_back(result.unseen);
  }
  return result;
}

// Components first, first + 1, ... of a mixture. Lanes past its end have no weight.
struct Components {
  Components(const Table& table, const Mixture& mixture, std::size_t first)
      : left(mixture.size() - first),
        weight(select(lane_numbers() < static_cast<double>(left),
                      load(&mixture.weight[first], left), Vec(0.0))),
        shift(load(&mixture.shift[first], left)),
        unseen(load(&mixture.unseen[first], left)),
        seen((table.n + mixture.base * table.seen) + table.seen * shift),
        total(seen + unseen) {}

  std::size_t left;
  Vec weight, shift, unseen;
  Vec seen, total;  // the weights of all seen cells, and of all cells
};

inline MeanProbabilities mean_probabilities(const Table& table, const Mixture& mixture) {
  Vec unseen_mass(0.0), per_count(0.0), per_cell(0.0);
  for (std::size_t i = 0; i < mixture.size(); i += lanes) {
    const Components part(table, mixture, i);
    const Vec share = part.weight / part.total;
    unseen_mass += share * part.unseen;
    per_count += share;
    per_cell += share * part.shift;
  }
  return {table.n == 0 ? 1 : std::min(reduce_add(unseen_mass), 1.0), reduce_add(per_count),
          reduce_add(per_cell)};
}

}  // namespace overallprior::OVERALLPRIOR_ISA

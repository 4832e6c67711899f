// The 16-point Gauss-Legendre rule on [-1, 1], with the matrices that act on values at its nodes.
#pragma once

#include <cmath>
#include <cstddef>

#include "posterior/posterior.hpp"
#include "special/elementary.hpp"
#include "special/summation.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

using NodeMatrix = std::array<NodeValues, panel_nodes>;

struct PanelRule {
  NodeValues nodes{}, weights{};
  NodeMatrix coefficient{};  // [k]: values -> the interpolant's coefficient of P_k
  NodeMatrix integral{};     // [j][i]: value j -> its integral from -1 to node i
  // The 16-point Lobatto rule, whose error has the other sign and is a few times larger.
  NodeMatrix to_lobatto{};  // [j][i]: value j -> the interpolant at Lobatto node i
  NodeValues lobatto_nodes{}, lobatto_weights{};
};

consteval std::array<double, panel_nodes + 1> legendre_polynomials(double x) {
  std::array<double, panel_nodes + 1> p{1, x};
  for (std::size_t k = 1; k < panel_nodes; ++k) {
    const auto degree = static_cast<double>(k);
    p[k + 1] = ((2 * degree + 1) * x * p[k] - degree * p[k - 1]) / (degree + 1);
  }
  return p;
}

consteval PanelRule make_panel_rule() {
  constexpr std::size_t size = panel_nodes;
  constexpr auto& gauss = gauss_rule<size>;
  PanelRule rule;
  std::array<std::array<double, size + 1>, size> at_gauss{}, at_lobatto{};
  for (std::size_t j = 0; j < size; ++j) {
    rule.nodes[j] = 2 * gauss.nodes[j] - 1;
    rule.weights[j] = 2 * gauss.weights[j];
    at_gauss[j] = legendre_polynomials(rule.nodes[j]);
    // Newton's method on x P_15 - P_14, from just outside the Gauss node.
    double x = rule.nodes[j] * (1.065 - 0.055 * rule.nodes[j] * rule.nodes[j]);
    for (int step = 0; step < 10; ++step) {
      const auto& p = at_lobatto[j] = legendre_polynomials(x);
      x -= (x * p[size - 1] - p[size - 2]) / (size * p[size - 1]);
      rule.lobatto_nodes[j] = x;
      rule.lobatto_weights[j] = 2 / (size * (size - 1) * p[size - 1] * p[size - 1]);
    }
  }
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t k = 0; k < size; ++k) {
      const double norm = static_cast<double>(k) + 0.5;
      const double c = rule.coefficient[k][j] = norm * rule.weights[j] * at_gauss[j][k];
      for (std::size_t i = 0; i < size; ++i) {
        rule.to_lobatto[j][i] += c * at_lobatto[i][k];
        rule.integral[j][i] +=
            c *
            (k == 0 ? rule.nodes[i] + 1 : (at_gauss[i][k + 1] - at_gauss[i][k - 1]) / (2 * norm));
      }
    }
  }
  return rule;
}

inline constexpr PanelRule panel_rule = make_panel_rule();

// start + Σ_j values[j] matrix[j].
inline NodeValues add_product(NodeValues start, const NodeValues& values,
                              const NodeMatrix& matrix) {
  for (std::size_t i = 0; i < panel_nodes; i += lanes) {
    Vec even = load(&start[i]), odd(0.0);
    for (std::size_t j = 0; j < panel_nodes; j += 2) {
      even = fma(Vec(values[j]), load(&matrix[j][i]), even);
      odd = fma(Vec(values[j + 1]), load(&matrix[j + 1][i]), odd);
    }
    store(even + odd, &start[i]);
  }
  return start;
}

inline double dot(const NodeValues& x, const NodeValues& y) {
  Vec sum(0.0);
  for (std::size_t i = 0; i < panel_nodes; i += lanes) sum = fma(load(&x[i]), load(&y[i]), sum);
  return reduce_add(sum);
}

inline Panel gauss_panel(double lower, double upper) {
  Panel panel{.lower = lower, .upper = upper};
  const double half = 0.5 * (upper - lower);
  for (std::size_t i = 0; i < panel_nodes; i += lanes) {
    store(fma(load(&panel_rule.nodes[i]), Vec(half), Vec(0.5 * (upper + lower))), &panel.nodes[i]);
    store(half * load(&panel_rule.weights[i]), &panel.weights[i]);
  }
  return panel;
}

// Nodes i, i + 1, ... of a panel.
inline Vec nodes_of(const Panel& panel, std::size_t i) { return load(&panel.nodes[i]); }

template <class Function>
NodeValues at_nodes(const Panel& panel, const Function& function) {
  NodeValues values;
  for (std::size_t i = 0; i < panel_nodes; i += lanes) {
    store(function(nodes_of(panel, i)), &values[i]);
  }
  return values;
}

// The masses of nodes i, i + 1, ... of a panel, times e^-offset.
inline Vec masses_of(const Panel& panel, std::size_t i, double offset = 0) {
  return load(&panel.weights[i]) * vexp(load(&panel.log_density[i]) - offset);
}

inline double highest(const NodeValues& values) {
  Vec top = load(values.data());
  for (std::size_t i = lanes; i < panel_nodes; i += lanes) top = max(top, load(&values[i]));
  return reduce_max(top);
}

[[gnu::flatten]] inline double log_integral(std::span<const Panel> panels) {
  double top = -HUGE_VAL;
  for (const Panel& panel : panels) top = std::max(top, highest(panel.log_density));
  Vec sum(0.0);
  for (const Panel& panel : panels) {
    for (std::size_t i = 0; i < panel_nodes; i += lanes) sum += masses_of(panel, i, top);
  }
  return top + std::log(reduce_add(sum));
}

}  // namespace overallprior::OVERALLPRIOR_ISA

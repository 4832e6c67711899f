#include "quadrature/legendre.hpp"

#include <cmath>
#include <numbers>

namespace overallprior::quadrature {
namespace {

using Wide = long double;

std::array<Wide, order + 1> legendre_values(Wide x) {
  std::array<Wide, order + 1> p{1, x};
  for (std::size_t k = 1; k < order; ++k) {
    const auto n = static_cast<Wide>(k);
    p[k + 1] = ((2 * n + 1) * x * p[k] - n * p[k - 1]) / (n + 1);
  }
  return p;
}

GaussRule make_rule() {
  GaussRule rule{};
  for (std::size_t i = 0; i < order; ++i) {
    Wide x = -std::cos(std::numbers::pi * (static_cast<double>(i) + 0.75) / (order + 0.5));
    Wide slope = 0;
    for (int step = 0; step < 8; ++step) {
      const auto p = legendre_values(x);
      slope = order * (x * p[order] - p[order - 1]) / (x * x - 1);
      x -= p[order] / slope;
    }
    const Wide weight = 2 / ((1 - x * x) * slope * slope);
    rule.nodes[i] = static_cast<double>(x);
    rule.weights[i] = static_cast<double>(weight);
    const auto p = legendre_values(x);
    for (std::size_t k = 0; k < order; ++k) {
      rule.to_legendre[i][k] = static_cast<double>((static_cast<Wide>(k) + 0.5L) * weight * p[k]);
    }
  }
  rule.to_powers[0][0] = rule.to_powers[1][1] = 1;
  for (std::size_t k = 1; k + 1 < order; ++k) {
    const auto n = static_cast<double>(k);
    for (std::size_t j = 0; j < order; ++j) {
      const double raised = j > 0 ? rule.to_powers[k][j - 1] : 0;
      rule.to_powers[k + 1][j] = ((2 * n + 1) * raised - n * rule.to_powers[k - 1][j]) / (n + 1);
    }
  }
  return rule;
}

}  // namespace

const GaussRule& gauss_rule() {
  static const GaussRule rule = make_rule();
  return rule;
}

double roughness(const Values& values) {
  const GaussRule& rule = gauss_rule();
  double even = 0;
  double odd = 0;
  for (std::size_t i = 0; i < order; ++i) {
    even += rule.to_legendre[i][order - 2] * values[i];
    odd += rule.to_legendre[i][order - 1] * values[i];
  }
  return std::abs(even) + std::abs(odd);
}

// By way of the Legendre coefficients, whose decay keeps the powers' coefficients small.
Polynomial::Polynomial(const Values& at_nodes) {
  const GaussRule& rule = gauss_rule();
  const double level = at_nodes[order / 2];
  Values series{};
  for (std::size_t i = 0; i < order; ++i) {
    const double value = at_nodes[i] - level;
    for (std::size_t k = 0; k < order; ++k) series[k] += rule.to_legendre[i][k] * value;
  }
  for (std::size_t k = 0; k < order; ++k) {
    for (std::size_t j = 0; j < order; ++j) powers_[j] += rule.to_powers[k][j] * series[k];
  }
  powers_[0] += level;
  roughness_ = std::abs(series[order - 1]) + std::abs(series[order - 2]);
  levels_off_ = std::abs(series[order - 5]) + std::abs(series[order - 6]) < 4 * roughness_;
}

Values Polynomial::operator()(const Values& x) const {
  Values sum{};
  for (std::size_t k = order; k-- > 0;) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < order; ++i) sum[i] = sum[i] * x[i] + powers_[k];
  }
  return sum;
}

double Polynomial::slope(double x) const {
  double sum = 0;
  for (std::size_t k = order; k-- > 1;) sum = sum * x + static_cast<double>(k) * powers_[k];
  return sum;
}

}  // namespace overallprior::quadrature

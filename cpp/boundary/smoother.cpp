#include "boundary/smoother.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace overallprior::smoother {
namespace {

using Row = std::array<double, max_order + 1>;
using Square = std::array<Row, max_order>;

// Rotates `other` into `pivot` so that its leading entry `b` vanishes, over columns from..to.
// Returns the pivot's new leading entry, which was `a`.
inline double rotate(double a, double b, Row& pivot, Row& other, std::size_t from, std::size_t to) {
  const double norm = std::sqrt((a * a) + (b * b));
  if (norm == 0) return a;
  const double cosine = a / norm;
  const double sine = b / norm;
  for (std::size_t column = from; column <= to; ++column) {
    const double upper = pivot[column];
    pivot[column] = (cosine * upper) + (sine * other[column]);
    other[column] = (cosine * other[column]) - (sine * upper);
  }
  return norm;
}

// Moves a state one point on; `drive` is the part of w that does not depend on the state.
inline void advance(Row& state, std::size_t order, const double* step, double drive) {
  for (std::size_t j = 0; j < order; ++j) drive -= step[j] * state[j];
  state[order] = drive;
  for (std::size_t j = 0; j < order; ++j) state[j] += state[j + 1];
}

// The order is a template argument so that the small loops unroll into registers.
template <std::size_t Order>
Totals filter(std::span<const double> x, std::span<const double> weights, double gamma,
              std::span<double> first, std::span<double> steps) {
  std::array<Row, Order> information{};
  Totals totals{.residual = 0, .log_det = 0};
  const double root_gamma = std::sqrt(gamma);
  for (std::size_t i = x.size(); i-- > 0;) {
    // Write s[i + 1] in terms of s[i] and w, then eliminate w; bottom up keeps the triangle.
    Row law{};
    double root_precision = root_gamma;
    for (std::size_t j = Order; j-- > 0;) {
      Row& row = information[j];
      const double on_w = row[Order - 1];
      for (std::size_t column = Order - 1; column > j; --column) row[column] += row[column - 1];
      root_precision = rotate(root_precision, on_w, law, row, j, Order);
    }
    if (!steps.empty()) {
      double* step = &steps[i * step_width(Order)];
      for (std::size_t j = 0; j <= Order; ++j) step[j] = law[j] / root_precision;
      step[Order + 1] = 1 / root_precision;
      totals.log_det += 2 * std::log(root_precision / root_gamma);
    }
    Row observation{};
    observation[0] = weights.empty() ? 1 : std::sqrt(weights[i]);
    observation[Order] = observation[0] * x[i];
    for (std::size_t j = 0; j < Order; ++j) {
      Row& row = information[j];
      row[j] = rotate(row[j], observation[j], row, observation, j + 1, Order);
    }
    totals.residual += observation[Order] * observation[Order];
  }
  for (std::size_t j = 0; j < Order; ++j) {
    std::copy_n(information[j].begin(), Order + 1, &first[j * (Order + 1)]);
  }
  return totals;
}

}  // namespace

Totals factor(std::span<const double> x, std::span<const double> weights, std::size_t order,
              double gamma, std::span<double> first, std::span<double> steps) {
  static constexpr std::array filters{filter<1>, filter<2>, filter<3>, filter<4>,
                                      filter<5>, filter<6>, filter<7>, filter<max_order>};
  static_assert(filters.size() == max_order);
  return filters.at(order - 1)(x, weights, gamma, first, steps);
}

void path(std::span<const double> steps, std::span<const double> start,
          std::span<const double> noise, std::span<double> series) {
  const std::size_t order = start.size();
  Row state{};
  std::ranges::copy(start, state.begin());
  for (std::size_t i = 0; i < series.size(); ++i) {
    series[i] = state[0];
    const double* step = &steps[i * step_width(order)];
    advance(state, order, step, step[order] + (noise.empty() ? 0 : step[order + 1] * noise[i]));
  }
}

void variances(std::span<const double> steps, std::size_t order, std::span<const double> start,
               std::span<double> result) {
  Square covariance{};
  for (std::size_t j = 0; j < order; ++j) {
    std::copy_n(&start[j * order], order, covariance[j].begin());
  }
  for (std::size_t i = 0; i < result.size(); ++i) {
    result[i] = covariance[0][0];
    const double* step = &steps[i * step_width(order)];
    // T Σ Tᵀ: advance the rows, transpose, and advance them again.
    for (std::size_t j = 0; j < order; ++j) advance(covariance[j], order, step, 0);
    for (std::size_t j = 0; j < order; ++j) {
      for (std::size_t l = 0; l < j; ++l) std::swap(covariance[j][l], covariance[l][j]);
    }
    for (std::size_t j = 0; j < order; ++j) advance(covariance[j], order, step, 0);
    covariance[order - 1][order - 1] += step[order + 1] * step[order + 1];
  }
}

void sensitivities(std::span<const double> steps, std::span<const double> functional,
                   std::span<double> by_start, std::span<double> by_noise) {
  const std::size_t order = by_start.size();
  Row adjoint{};
  for (std::size_t i = functional.size(); i-- > 0;) {
    const double* step = &steps[i * step_width(order)];
    const double by_w = adjoint[order - 1];
    by_noise[i] = by_w * step[order + 1];
    for (std::size_t j = order; j-- > 0;) {
      adjoint[j] += (j > 0 ? adjoint[j - 1] : functional[i]) - (by_w * step[j]);
    }
  }
  std::copy_n(adjoint.begin(), order, by_start.begin());
}

}  // namespace overallprior::smoother

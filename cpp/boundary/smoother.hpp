// Penalised least squares, Σ weight (x - μ)² + γ Σ (Δᵏμ)², in O(n k²).
//
// Method: a square-root information filter (Bierman 1977) on the state s = (μ, Δμ, ..., Δᵏ⁻¹μ),
// run from the last point to the first. A Cholesky factor of I + γDᵀD loses a digit for each
// factor of ten in γ; in differences the problem is only badly scaled, which rotations ignore.
#pragma once

#include <cstddef>
#include <span>

namespace overallprior::smoother {

inline constexpr std::size_t max_order = 8;

// Row i of a table of steps gives the law of w = Δᵏμ[i] given s[i] and the data, at unit noise:
// w = row[k] - row[0..k)·s + row[k + 1] ε, with ε standard normal.
constexpr std::size_t step_width(std::size_t order) { return order + 2; }

struct Totals {
  double residual;  // the least value of the penalised sum
  double log_det;   // Σ log(posterior precision of w / γ); 0 if no steps were asked for
};

// Fills `first`, k × (k + 1), with the upper-triangular [R | z] that says R s[0] ~ N(z, I), and
// `steps` unless it is empty. Empty `weights` are all 1.
Totals factor(std::span<const double> x, std::span<const double> weights, std::size_t order,
              double gamma, std::span<double> first, std::span<double> steps);

// The series that starts from the state `start` and is driven by `noise` (empty for the mean).
void path(std::span<const double> steps, std::span<const double> start,
          std::span<const double> noise, std::span<double> series);

// The variance of each μ[i], given the k × k covariance of s[0].
void variances(std::span<const double> steps, std::size_t order, std::span<const double> start,
               std::span<double> result);

// The derivatives of Σ functional[i] μ[i] by s[0] and by each ε: the transpose of `path`.
void sensitivities(std::span<const double> steps, std::span<const double> functional,
                   std::span<double> by_start, std::span<double> by_noise);

}  // namespace overallprior::smoother

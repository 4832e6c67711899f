// The 16-point Gauss-Legendre rule on [-1, 1], and the polynomial through values at its nodes.
#pragma once

#include <array>
#include <cstddef>

namespace overallprior::quadrature {

constexpr std::size_t order = 16;
using Values = std::array<double, order>;

struct GaussRule {
  Values nodes;  // ascending
  Values weights;
  std::array<Values, order> to_legendre;  // [node][degree]
  std::array<Values, order> to_powers;    // [degree][power]
};

const GaussRule& gauss_rule();

// The size of the two highest Legendre coefficients: a bound on the error of interpolation.
double roughness(const Values& values);

class Polynomial {
 public:
  Polynomial() = default;
  explicit Polynomial(const Values& at_nodes);

  // Four interleaved Horner chains, since one would wait on each multiplication.
  [[nodiscard]] double operator()(double x) const {
    const double square = x * x;
    const double fourth = square * square;
    std::array sums{powers_[12], powers_[13], powers_[14], powers_[15]};
#pragma GCC unroll 12
    for (std::size_t k = 12; k > 0; --k) {
      sums[(k - 1) % 4] = sums[(k - 1) % 4] * fourth + powers_[k - 1];
    }
    return sums[0] + (x * sums[1] + square * (sums[2] + x * sums[3]));
  }
  [[nodiscard]] Values operator()(const Values& x) const;
  void add(double constant) { powers_[0] += constant; }
  [[nodiscard]] double slope(double x) const;
  [[nodiscard]] double roughness() const { return roughness_; }
  // The highest coefficients have stopped falling, as they do at the level of rounding noise.
  [[nodiscard]] bool levels_off() const { return levels_off_; }

 private:
  Values powers_{};
  double roughness_ = 0;
  bool levels_off_ = false;
};

}  // namespace overallprior::quadrature

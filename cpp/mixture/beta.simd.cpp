// The tail away from the mean is the density of the log odds over a continued fraction, in the form
// of DiDonato and Morris (1992), where nothing cancels. The error is about 1e-14·max(1, |log p|).
#include "mixture/beta.hpp"

#include "mixture/anchor.hpp"

namespace overallprior::OVERALLPRIOR_ISA {
namespace {

using mixture::Query;

// For the lower tail at x, with slope = a(1 - x) - bx >= 0. NaN where it converges slowly: at the
// centre of a very narrow beta, or just past the mean of a tiny shape.
Vec continued_fraction(Vec a, Vec b, Vec x, Vec slope, Mask open) {
  Vec value = a * ((slope + 1.0) / (a + 1.0));
  Vec upper = value, lower(0.0), before = 1.0 / (a + 1.0);
  for (double m = 1; m < 500 && any(open); ++m) {
    const Vec after = 1.0 / (a + (2 * m + 1));
    const Vec common = m * (b - m) * x * before;
    const Vec top = (a + (m - 1)) * before * ((a + b + (m - 1)) * x) * common;
    const Vec bottom = m + common + (a + m) * after * (slope + 1.0 + m * (2.0 - x));
    // Lentz's method.
    lower = 1.0 / fma(top, lower, bottom);
    upper = bottom + top / upper;
    value = select(open, value * (upper * lower), value);
    open = open && abs(upper * lower - 1.0) > 1e-15;
    before = after;
  }
  return select(open, Vec(not_a_number), value);
}

void answer(Query query, const double* alphas, const double* betas, const double* thetas,
            std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); i += lanes) {
    const std::size_t left = out.size() - i;
    const Vec a = load(alphas + i, left), b = load(betas + i, left);
    const Vec x = load(thetas + i, left), y = 1.0 - x;
    Mask valid = x > 1e-100 && x < 1.0 && min(a, b) > 1e-50 && max(a, b) < 1e50;
    const auto [peak, fall, slope] = at_anchor(x, y, a, b);
    Vec result = peak - fall;
    if (query == Query::log_density) {
      result -= vlog(x * y);
    } else {
      const Mask below = slope >= 0.0;
      result -= vlog(continued_fraction(select(below, a, b), select(below, b, a),
                                        select(below, x, y), abs(slope), valid));
      valid = valid && result < -0.05;  // or the other tail would lose digits
      result = select(query == Query::log_below ? below : !below, result, vlog1p(-vexp(result)));
    }
    store(select(valid, result, Vec(not_a_number)), &out[i], left);
  }
}

}  // namespace
}  // namespace overallprior::OVERALLPRIOR_ISA

namespace overallprior {

template <>
const mixture::BetaKernels& compiled_for<mixture::BetaKernels, this_isa>() {
  static constexpr mixture::BetaKernels kernels{&OVERALLPRIOR_ISA::answer};
  return kernels;
}

}  // namespace overallprior

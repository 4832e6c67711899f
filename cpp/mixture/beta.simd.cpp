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
  for (int step = 1; step < 500 && any(open); ++step) {
    const double m = step;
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

Mask in_range(Vec a, Vec b, Vec x, Vec y) {
  return min(x, y) > 1e-100 && min(a, b) > 1e-50 && max(a, b) < 1e50;
}

// The log of the tail on `side` (-1 or 1) of x = 1 - y.
Vec log_tail(Vec a, Vec b, Vec x, Vec y, const AtAnchor& at, Vec side, Mask wanted) {
  const Mask below = at.slope >= 0.0;
  const Vec away = at.peak - at.fall -
                   vlog(continued_fraction(select(below, a, b), select(below, b, a),
                                           select(below, x, y), abs(at.slope), wanted));
  const Vec result = select(select(below, -side, side) > 0.0, away, vlog1p(-vexp(away)));
  // Nearer to 1, the other tail would lose digits.
  return select(wanted && away < -0.05, result, Vec(not_a_number));
}

Vec quantile(Vec a, Vec b, Vec probability, Vec side) {
  side = select(probability > 0.5, -side, side);
  probability = min(probability, 1.0 - probability);
  const Vec target = vlog(probability);
  Vec at = guess_quantile(a, b, probability, side).at;
  Mask open = probability > 0.0 && min(a, b) < 1e16, settled(false);
  for (int iteration = 0; iteration < 20 && any(open); ++iteration) {
    const Vec odds = a / b * vexp(at), y = 1.0 / (1.0 + odds), x = odds * y;
    open = open && in_range(a, b, x, y);
    const AtAnchor here = at_anchor(x, y, a, b);
    const Vec tail = log_tail(a, b, x, y, here, side, open);
    const Vec length = vexp(tail - (here.peak - here.fall));
    const Vec step = halley_step(tail - target, length, side * here.slope);
    at = select(open, fma(side, step, at), at);
    settled =
        settled || (open && abs(tail - target) < 1e-3 && abs(step) < 2e-5 * min(length, Vec(1.0)));
    open = open && !settled;
  }
  return select(settled, vlog(a / b) + at, Vec(not_a_number));
}

Vec answer_one(Query query, Vec a, Vec b, Vec x) {
  const Vec side = query == Query::log_above || query == Query::quantile_above ? 1.0 : -1.0;
  if (is_quantile(query)) return quantile(a, b, x, side);
  const Vec y = 1.0 - x;
  const AtAnchor at = at_anchor(x, y, a, b);
  if (query != Query::log_density) return log_tail(a, b, x, y, at, side, in_range(a, b, x, y));
  return select(in_range(a, b, x, y), at.peak - at.fall - vlog(x * y), Vec(not_a_number));
}

void answer(Query query, const double* alphas, const double* betas, const double* points,
            std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); i += lanes) {
    const std::size_t left = out.size() - i;
    store(answer_one(query, load(alphas + i, left), load(betas + i, left), load(points + i, left)),
          &out[i], left);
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

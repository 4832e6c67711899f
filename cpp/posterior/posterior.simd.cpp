#include "posterior/posterior.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "posterior/component_draws.hpp"
#include "posterior/dirichlet.hpp"
#include "posterior/entropy.hpp"
#include "posterior/pitman_yor_quadrature.hpp"
#include "posterior/predictive.hpp"

namespace overallprior {
namespace OVERALLPRIOR_ISA {
namespace {

// Moments come out within 1e-9 for the Dirichlet and 1e-6 for heavy tails.
constexpr Accuracy dirichlet_moments{23, 3e-10, 1e-6, false};
constexpr Accuracy heavy_moments{19, 1e-7, 1e-3, false};
constexpr Accuracy ridge_moments{30, 1e-8, 1e-3, false};
constexpr Accuracy dirichlet_tails{52, 1e-11, 1e-10, true};
constexpr Accuracy heavy_tails{46, 1e-8, 1e-7, true};
constexpr double log_decisive_bayes_factor = std::numbers::ln10;

std::vector<Panel> heavy_panels(Tables tables, Detail detail, double& log_origin) {
  const PitmanYorModel model(tables);
  log_origin = model.log_origin();
  PitmanYorQuadrature quadrature(
      model, [&](double y) { return model.line(y); },
      detail != Detail::moments ? heavy_tails
      : model.has_ridge()       ? ridge_moments
                                : heavy_moments);
  return quadrature.panels(detail == Detail::strength_margin);
}

double log_evidence(Tables tables, const Hyperposterior& posterior) {
  if (posterior.prior == Prior::heavy_tailed)
    return posterior.log_origin + posterior.log_normaliser;
  return DirichletPosterior(tables, posterior.prior).log_evidence(posterior.panels);
}

Hyperposterior tabulate(Tables tables, Prior prior, Detail detail) {
  if (prior == Prior::automatic) {
    Hyperposterior dirichlet = tabulate(tables, Prior::hierarchical, detail);
    Hyperposterior heavy = tabulate(tables, Prior::heavy_tailed, detail);
    const DirichletPosterior model(tables, Prior::hierarchical);
    const double to_beat = log_evidence(tables, heavy) - log_decisive_bayes_factor;
    double evidence = model.log_evidence(dirichlet.panels, true);
    if (std::abs(evidence - to_beat) < 0.5) evidence = model.log_evidence(dirichlet.panels);
    return evidence < to_beat ? std::move(heavy) : std::move(dirichlet);
  }
  Hyperposterior result;
  result.prior = prior;
  result.panels =
      prior == Prior::heavy_tailed
          ? heavy_panels(tables, detail, result.log_origin)
          : DirichletPosterior(tables, prior)
                .panels(detail == Detail::moments ? dirichlet_moments : dirichlet_tails);
  // A large normaliser is rounded, so what it leaves is taken out in a second pass.
  for (double excess = HUGE_VAL; std::abs(excess) > 1e4;) {
    excess = log_integral(result.panels);
    result.log_normaliser += excess;
    for (Panel& panel : result.panels) {
      for (double& value : panel.log_density) value -= excess;
    }
  }
  return result;
}

template <class Function>
void evaluate(const Function& log_density, std::span<const double> z, std::span<double> out) {
  for (std::size_t i = 0; i < z.size(); i += lanes) {
    store(continued_linearly(log_density, load(&z[i], z.size() - i)), &out[i], z.size() - i);
  }
}

// The polynomial through a panel's values, by the barycentric formula.
double interpolate(const Panel& panel, double z) {
  const double x = (2 * z - (panel.upper + panel.lower)) / (panel.upper - panel.lower);
  double numerator = 0;
  double denominator = 0;
  for (std::size_t j = 0; j < panel_nodes; ++j) {
    if (x == panel_rule.nodes[j]) return panel.log_density[j];
    const double term = panel_rule.coefficient[panel_nodes - 1][j] / (x - panel_rule.nodes[j]);
    numerator += term * panel.log_density[j];
    denominator += term;
  }
  return numerator / denominator;
}

// Inside the panels their values are the more accurate; outside, the formula serves, unless the
// table is so large that only the integral of the score will do.
void log_dirichlet_density(Tables tables, const Hyperposterior& posterior,
                           std::span<const double> z, std::span<double> out) {
  std::vector<std::size_t> outside;
  std::vector<double> points;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const auto panel = std::ranges::find_if(posterior.panels, [&](const Panel& candidate) {
      return candidate.lower <= z[i] && z[i] <= candidate.upper;
    });
    if (panel != posterior.panels.end()) {
      out[i] = interpolate(*panel, z[i]);
    } else {
      outside.push_back(i);
      points.push_back(z[i]);
    }
  }
  if (outside.empty()) return;
  const DirichletPosterior model(tables, posterior.prior);
  const double offset = model.offset(posterior.panels);
  evaluate([&](Vec point) { return model.log_density(point) - offset; }, points, points);
  const auto [first, last] = std::ranges::minmax_element(posterior.panels, {}, &Panel::lower);
  for (std::size_t i = 0; i < outside.size(); ++i) {
    const double point = z[outside[i]];
    out[outside[i]] = points[i];
    if (std::abs(point) < 600 && std::abs(points[i]) < 1e7 * model.noise_of_values()) {
      const double edge = point < first->lower ? first->lower : last->upper;
      out[outside[i]] = interpolate(point < edge ? *first : *last, edge) + model.rise(edge, point);
    }
  }
}

void log_strength_density(Tables tables, const Hyperposterior& posterior, std::span<const double> z,
                          std::span<double> out) {
  if (posterior.prior != Prior::heavy_tailed) {
    return log_dirichlet_density(tables, posterior, z, out);
  }
  const PitmanYorModel model(tables);
  std::vector<decltype(model.line(0))> lines;
  std::vector<double> log_weights;
  double last_gap = NAN;
  for (const Panel& panel : posterior.panels) {
    if (panel.gap == last_gap) continue;
    last_gap = panel.gap;
    lines.push_back(model.line(std::log(panel.gap)));
    log_weights.push_back(panel.log_weight - posterior.log_normaliser);
  }
  const auto summed_over_discounts = [&](Vec point) {
    Vec top(-1e300), sum(0.0);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const Vec term = lines[i](point) + log_weights[i];
      const Vec ratio = vexp(-abs(term - top));
      sum = select(term > top, fma(sum, ratio, Vec(1.0)), sum + ratio);
      top = max(top, term);
    }
    return top + vlog(sum);
  };
  evaluate(summed_over_discounts, z, out);
}

void log_gap_density(Tables tables, const Hyperposterior& posterior,
                     std::span<const double> log_gap, std::span<double> out) {
  const PitmanYorModel model(tables);
  const auto at = [&](double y) {
    PitmanYorQuadrature quadrature(
        model, [&](double point) { return model.line(point); }, dirichlet_moments);
    return quadrature.integrate_line(y) - posterior.log_normaliser;
  };
  for (std::size_t i = 0; i < log_gap.size(); ++i) {
    // Below -100 the density is a power of 1 - d.
    const double y = log_gap[i];
    out[i] = y >= -100 ? at(y) : at(-100) + (at(-100) - at(-101)) * (y + 100);
  }
}

double best_strength(Tables tables, bool with_prior) {
  return DirichletPosterior(tables, Prior::hierarchical).best_strength(with_prior);
}

void log_prior_density(double m, std::span<const double> sizes, bool exact,
                       std::span<const double> z, std::span<double> out) {
  Tally informative;
  for (const double n : sizes) {
    if (n >= 2) informative.emplace_back(n, 1);
  }
  const StrengthPrior prior(merged(std::move(informative)), m, exact);
  evaluate([&](Vec point) { return prior.log_density(vexp(point), point); }, z, out);
}

// Many new counts move and narrow the hyperposterior, so the product is integrated afresh.
double log_dirichlet_predictive(Tables tables, const Hyperposterior& posterior, const Table& table,
                                const NewCounts& counts) {
  const DirichletPosterior model(tables, posterior.prior);
  const Forecast forecast(table, 0, counts);
  ValueLine line{[&](Vec z) {
    const Vec v = vexp(z);
    const Vec unseen = v * table.empty_share();
    return model.log_density(z) + forecast.log_among_seen(v / table.m) +
           forecast.log_unseen(v / table.m, unseen, unseen);
  }};
  std::vector<Panel> panels;
  march(line, line.peak({posterior.panels[0].lower, 0.1}, 0.3),
        {.accuracy = dirichlet_moments, .noise = forecast.noise() + 1e-14 * table.seen}, panels);
  return log_integral(panels) - model.offset(posterior.panels);
}

double log_predictive(Tables tables, const Hyperposterior& posterior, const Table& table,
                      const NewCounts& counts) {
  if (posterior.prior != Prior::heavy_tailed) {
    return log_dirichlet_predictive(tables, posterior, table, counts);
  }
  const PitmanYorModel model(tables);
  const Forecast forecast(table, -1, counts);
  double result = -HUGE_VAL;
  for (std::size_t j = 0; j < spread_weights.size(); ++j) {
    const auto make_line = [&](double y) {
      const double gap = std::exp(y);
      return [&, gap, joint = model.line(y), among_seen = forecast.log_among_seen(Vec(gap)),
              spread = Spread(gap, table.empty())](Vec z) {
        const Vec unseen = min(vexp(z) + unseen_intercept(table.seen, gap), Vec(table.empty()));
        return joint(z) + among_seen + forecast.log_unseen(Vec(gap), unseen, spread.at(j, unseen));
      };
    };
    PitmanYorQuadrature quadrature(model, make_line, heavy_moments);
    const double term = std::log(spread_weights[j]) + log_integral(quadrature.panels(false));
    result = std::max(result, term) + std::log1p(std::exp(-std::abs(result - term)));
  }
  return result - posterior.log_normaliser;
}

double fixed_log_predictive(const Table& table, double strength, const NewCounts& counts) {
  const Vec shift(strength / table.m);
  const Vec unseen(strength * table.empty_share());
  const Forecast forecast(table, 0, counts);
  return (forecast.log_among_seen(shift) + forecast.log_unseen(shift, unseen, unseen)).get(0);
}

void log_misses(const double* a, const double* b, const double* k, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); i += lanes) {
    const std::size_t left = out.size() - i;
    store(log_miss(load(a + i, left), load(b + i, left), load(k + i, left)), &out[i], left);
  }
}

constexpr PosteriorKernels kernels{tabulate,
                                   log_evidence,
                                   log_strength_density,
                                   log_gap_density,
                                   best_strength,
                                   log_prior_density,
                                   log_marginal_likelihood,
                                   shapes,
                                   mixture,
                                   draw_components,
                                   mean_probabilities,
                                   entropy,
                                   log_predictive,
                                   fixed_log_predictive,
                                   log_misses};

}  // namespace
}  // namespace OVERALLPRIOR_ISA

template <>
const PosteriorKernels& compiled_for<PosteriorKernels, this_isa>() {
  return OVERALLPRIOR_ISA::kernels;
}

}  // namespace overallprior

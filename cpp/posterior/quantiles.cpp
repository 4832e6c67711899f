#include "posterior/quantiles.hpp"

#include <algorithm>
#include <cmath>

#include "mixture/beta.hpp"
#include "mixture/marginal.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

// The part of each component's two shapes that does not depend on the count.
mixture::Betas betas_of(const Table& table, const Mixture& parts, bool unseen, double lightest) {
  mixture::Betas betas;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts.weight[i] < lightest) continue;
    betas.log_weight.push_back(std::log(parts.weight[i]));
    betas.alpha.push_back(unseen ? parts.unseen[i] : parts.shift[i]);
    betas.beta.push_back(unseen ? table.seen * parts.shift[i]
                                : (table.seen - 1) * parts.shift[i] + parts.unseen[i]);
  }
  return betas;
}

}  // namespace

void cell_quantiles(const Table& table, const Mixture& coarse, const Mixture& fine,
                    std::span<const double> counts, mixture::Query query,
                    std::span<const double> probabilities, std::span<double> out) {
  const bool unseen = counts.empty();
  const double tolerance = coarse.base < 0 ? 2e-7 : 1e-10;
  const mixture::FiniteMixture law{betas_of(table, coarse, unseen, 1e-4 * tolerance),
                                   betas_of(table, fine, unseen, 1e-6 * tolerance), tolerance};
  const std::size_t rows = unseen ? 1 : counts.size();
  const std::size_t width = out.size() / rows;
  std::ranges::fill(out, quadrature::not_a_number);
  parallel_for(rows, 16, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (!unseen && counts[i] + coarse.base < 0) continue;
      const double own = unseen ? 0 : counts[i] + coarse.base;
      dispatch<mixture::FiniteKernels>().answer(
          law, {own, table.n + coarse.base * table.seen - own}, query, probabilities,
          out.subspan(i * width, width));
    }
  });
}

std::array<double, 2> unseen_interval(const Table& table, const Mixture& coarse,
                                      const Hyperposterior& fine, double tail) {
  if (table.empty() == 0) return {-HUGE_VAL, -HUGE_VAL};
  if (table.seen == 0) return {HUGE_VAL, HUGE_VAL};
  const auto& kernels = dispatch<PosteriorKernels>();
  std::array<double, 2> ends{};
  if (fine.panels.empty()) {
    const double seen = table.n + table.seen * coarse.shift[0];
    const auto answer = dispatch<mixture::BetaKernels>().answer;
    answer(mixture::Query::quantile_below, coarse.unseen.data(), &seen, &tail, {ends.data(), 1});
    answer(mixture::Query::quantile_above, coarse.unseen.data(), &seen, &tail, {&ends[1], 1});
    return ends;
  }
  cell_quantiles(table, coarse, kernels.mixture(table, fine), {}, mixture::Query::interval,
                 {&tail, 1}, ends);
  if (!std::isnan(ends[0] + ends[1])) return ends;
  std::vector<mixture::MixingPanel> panels;
  for (const Panel& panel : fine.panels) {
    const auto [shift, unseen] = kernels.shapes(table, fine.prior, panel);
    panels.push_back({{panel.lower, panel.upper, quadrature::Polynomial(panel.log_density)},
                      {unseen[0], unseen[1]},
                      {table.seen * shift[0], table.seen * shift[1]},
                      {}});
  }
  const mixture::Mixing mixing(std::move(panels), 1);
  mixture::Marginal(mixing, {0, table.n + coarse.base * table.seen})
      .answer(mixture::Query::interval, {&tail, 1}, ends);
  return ends;
}

}  // namespace overallprior

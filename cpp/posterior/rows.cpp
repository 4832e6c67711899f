#include "posterior/rows.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "posterior/quantiles.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

constexpr std::size_t rows_a_chunk = 16;

// For each row, the first with the same frequencies. Only small tables are compared: they repeat
// often, and their wide posteriors are the dearest to integrate.
std::vector<std::size_t> first_alike(Tables rows) {
  constexpr double small = 64;
  std::map<std::vector<std::int64_t>, std::size_t> met;
  std::vector<std::size_t> first(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    first[i] = i;
    if (rows[i].n > small) continue;
    std::vector<std::int64_t> key(rows[i].distinct.begin(), rows[i].distinct.end());
    key.insert(key.end(), rows[i].multiplicities.begin(), rows[i].multiplicities.end());
    first[i] = met.try_emplace(std::move(key), i).first->second;
  }
  return first;
}

// finer_than(i, mixture) gives the panels that unseen_interval takes.
template <class MixtureOf, class FinerThan>
void summarise(Tables rows, const MixtureOf& mixture_of, const FinerThan& finer_than, RowTail tail,
               std::span<RowSummary> out) {
  const auto& kernels = dispatch<PosteriorKernels>();
  const std::vector<std::size_t> first = first_alike(rows);
  parallel_for(rows.size(), rows_a_chunk, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (first[i] != i) continue;
      const Mixture mixture = mixture_of(i);
      const MeanProbabilities means = kernels.mean_probabilities(rows[i], mixture);
      const Moments entropy = kernels.entropy(rows[i], mixture, tail.has_value());
      out[i] = {mixture.base,   means.unseen_mass, means.per_count,
                means.per_cell, entropy.mean,      entropy.variance};
      if (tail)
        out[i].unseen_interval = unseen_interval(rows[i], mixture, finer_than(i, mixture), *tail);
    }
  });
  for (std::size_t i = 0; i < rows.size(); ++i) out[i] = out[first[i]];
}

// The likelihood falls towards v = inf iff Σ x(x-1) > n(n-1)/m, decided here in integers.
bool is_overdispersed(Tables tables) {
  using Wide = unsigned __int128;
  Wide observed_pairs = 0;
  Wide all_pairs = 0;
  for (const Table& table : tables) {
    for (std::size_t i = 0; i < table.size(); ++i) {
      const auto x = static_cast<Wide>(table.distinct[i]);
      observed_pairs += static_cast<Wide>(table.multiplicities[i]) * x * (x - 1);
    }
    const auto n = static_cast<Wide>(table.n);
    all_pairs += n * n - n;
  }
  return observed_pairs > all_pairs / static_cast<Wide>(std::min(tables[0].m, 0x1p127));
}

}  // namespace

void summarise_separately(Tables rows, Prior prior, RowTail tail, std::span<RowSummary> out) {
  const auto& kernels = dispatch<PosteriorKernels>();
  const auto mixture_of = [&](std::size_t i) {
    return kernels.mixture(rows[i], kernels.tabulate(rows.subspan(i, 1), prior, Detail::moments));
  };
  const auto finer_than = [&](std::size_t i, const Mixture& coarse) {
    const Prior chosen = coarse.base < 0 ? Prior::heavy_tailed : Prior::hierarchical;
    return kernels.tabulate(rows.subspan(i, 1), prior == Prior::automatic ? chosen : prior,
                            Detail::tails);
  };
  summarise(rows, mixture_of, finer_than, tail, out);
}

void summarise_shared(Tables rows, const Hyperposterior& coarse, const Hyperposterior& fine,
                      RowTail tail, std::span<RowSummary> out) {
  const auto& kernels = dispatch<PosteriorKernels>();
  const auto mixture_of = [&](std::size_t i) { return kernels.mixture(rows[i], coarse); };
  summarise(rows, mixture_of, [&](auto&&...) -> const auto& { return fine; }, tail, out);
}

void summarise_fixed(Tables rows, std::span<const double> strengths, RowTail tail,
                     std::span<RowSummary> out) {
  const auto mixture_of = [&](std::size_t i) { return fixed_mixture(rows[i], strengths[i]); };
  summarise(rows, mixture_of, [](auto&&...) { return Hyperposterior{}; }, tail, out);
}

double best_strength(Tables tables, bool with_prior) {
  if (std::ranges::all_of(tables, [](const Table& table) { return table.seen < 2; })) return 0;
  if (!with_prior && !is_overdispersed(tables)) return HUGE_VAL;
  return dispatch<PosteriorKernels>().best_strength(tables, with_prior);
}

void best_strength_of_each(Tables rows, bool with_prior, std::span<double> out) {
  parallel_for(rows.size(), rows_a_chunk, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      out[i] = best_strength(rows.subspan(i, 1), with_prior);
    }
  });
}

}  // namespace overallprior

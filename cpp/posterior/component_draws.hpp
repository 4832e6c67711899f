// Independent draws of a mixture's component from the hyperposterior's panels.
//
// The strength is continuous: where a cell's law given the strength is narrower than the spacing
// of the nodes, draws from the nodes would show the gaps. Each panel is cut into slices, one is
// chosen by the area of its bounding box, and a point in that box is kept if it lies under the
// density. The discount is drawn from its nodes, between which no cell's law is narrow.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "posterior/mixture.hpp"
#include "quadrature/legendre.hpp"
#include "runtime/threads.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

class PanelSampler {
 public:
  explicit PanelSampler(std::span<const Panel> panels) : panels_(panels) {
    double total = 0;
    for (const Panel& panel : panels) {
      const auto& log_density = polynomials_.emplace_back(panel.log_density);
      for (std::size_t slice = 0; slice < slices; ++slice) {
        // On a panel that the rule integrates, a slice arches by well under 0.05.
        const double left = position(slice, 0);
        ceilings_.push_back(std::max(log_density(left), log_density(position(slice, 1))) + 0.05);
        total += std::exp(ceilings_.back()) * (panel.upper - panel.lower);
        cumulative_.push_back(total);
      }
    }
  }

  // A panel's index, and the log strength.
  std::pair<std::size_t, double> operator()(std::mt19937_64& engine) const {
    const auto uniform = [&] { return static_cast<double>(engine() >> 11U) * 0x1p-53; };
    while (true) {
      const auto found = std::ranges::lower_bound(cumulative_, uniform() * cumulative_.back());
      const auto box = static_cast<std::size_t>(found - cumulative_.begin());
      const std::size_t index = box / slices;
      const double x = position(box % slices, uniform());
      const double shortfall = polynomials_[index](x) - ceilings_[box];
      const double height = uniform();
      if (height < 1 + shortfall || height < std::exp(shortfall)) {
        const Panel& panel = panels_[index];
        return {index, 0.5 * ((panel.upper + panel.lower) + x * (panel.upper - panel.lower))};
      }
    }
  }

 private:
  static constexpr std::size_t slices = 32;
  static double position(std::size_t slice, double share) {
    return (static_cast<double>(slice) + share) * (2.0 / slices) - 1;
  }

  std::span<const Panel> panels_;
  std::vector<quadrature::Polynomial> polynomials_;
  std::vector<double> ceilings_, cumulative_;
};

inline void draw_components(const Table& table, const Hyperposterior& posterior, std::uint64_t seed,
                            const ComponentDraws& out) {
  const bool heavy = posterior.prior == Prior::heavy_tailed;
  const PanelSampler sampler(posterior.panels);
  std::vector<PanelShapes> forms;
  std::vector<Spread> spreads;
  for (const Panel& panel : posterior.panels) {
    forms.push_back(shapes(table, posterior.prior, panel));
    spreads.emplace_back(panel.gap, table.empty());
  }
  parallel_for(out.shift.size(), 16384, [&](std::size_t begin, std::size_t end) {
    std::seed_seq sequence{seed, seed >> 32U, std::uint64_t{begin}, std::uint64_t{begin} >> 32U};
    std::mt19937_64 engine(sequence);
    std::discrete_distribution<std::size_t> spread_node(spread_weights.begin(),
                                                        spread_weights.end());
    for (std::size_t i = begin; i < end; ++i) {
      const auto [index, z] = sampler(engine);
      const auto& [shift, unseen] = forms[index];
      const double strength = std::exp(z);
      // A singleton's weight, 1 - d, must outlive the subtraction.
      out.shift[i] = heavy ? std::max(shift[0], 0x1p-53) - 1 : shift[1] * strength;
      out.unseen[i] = unseen[0] + unseen[1] * strength;
      out.spread[i] =
          heavy ? spreads[index].at(spread_node(engine), Vec(out.unseen[i])).get(0) : out.unseen[i];
    }
  });
}

}  // namespace overallprior::OVERALLPRIOR_ISA

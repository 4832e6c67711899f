// Independent draws of a mixture's component from the hyperposterior's panels.
//
// The strength is continuous: where a cell's law given the strength is narrower than the spacing
// of the nodes, draws from the nodes would show the gaps. Each panel is cut into slices, one is
// chosen by the area of its bounding box, and a point in that box is kept if it lies under the
// density. The discount is drawn from its nodes, between which no cell's law is narrow.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "multinomial/draws_gamma.hpp"
#include "posterior/mixture.hpp"
#include "quadrature/legendre.hpp"
#include "runtime/threads.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// Walker's alias method: an index in proportion to its weight, from one uniform in (0, 1].
class AliasTable {
 public:
  explicit AliasTable(std::vector<double> weights) : entries_(weights.size()) {
    double total = 0;
    for (const double weight : weights) total += weight;
    std::vector<std::size_t> light, heavy;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weights[i] *= static_cast<double>(weights.size()) / total;
      entries_[i] = {1, i};
      (weights[i] < 1 ? light : heavy).push_back(i);
    }
    while (!light.empty() && !heavy.empty()) {
      const std::size_t donor = heavy.back();
      entries_[light.back()] = {weights[light.back()], donor};
      weights[donor] -= 1 - weights[light.back()];
      light.pop_back();
      if (weights[donor] < 1) {
        light.push_back(donor);
        heavy.pop_back();
      }
    }
  }

  std::size_t operator()(double uniform) const {
    const double scaled = (1 - uniform) * static_cast<double>(std::ssize(entries_));
    const auto column = static_cast<std::ptrdiff_t>(scaled);
    const Entry& entry = entries_[column];
    const std::array<std::size_t, 2> choices{entry.alias, static_cast<std::size_t>(column)};
    return choices[scaled - static_cast<double>(column) < entry.kept ? 1 : 0];
  }

 private:
  struct Entry {
    double kept;
    std::size_t alias;
  };
  std::vector<Entry> entries_;
};

// Across a slice, at t from 0 to 1, the log density less its ceiling is a cubic to about 1e-7.
struct Slice {
  std::size_t panel;
  double start, width, ceiling;
  std::array<double, 4> cubic;
};

inline std::vector<Slice> slices_of(std::span<const Panel> panels) {
  constexpr double count = 32;
  std::vector<Slice> slices;
  for (std::size_t p = 0; p < panels.size(); ++p) {
    if (highest(panels[p].log_density) < -40) continue;  // rarer than a uniform resolves
    const quadrature::Polynomial log_density(panels[p].log_density);
    const double width = (panels[p].upper - panels[p].lower) / count;
    for (int index = 0; index < count; ++index) {
      const auto at = [&](double t) { return log_density((index + t) * (2 / count) - 1); };
      const double f0 = at(0), f1 = at(1.0 / 3) - f0, f2 = at(2.0 / 3) - f0, f3 = at(1) - f0;
      const double c2 = 18 * f2 - 22.5 * f1 - 4.5 * f3;
      const double c3 = 13.5 * (f1 - f2) + 4.5 * f3;
      // The cubic exceeds its chord by t (1 - t) (-c2 - c3 (1 + t)).
      const double rise = std::max(f3, 0.0) + 0.25 * (std::abs(c2) + 2 * std::abs(c3));
      slices.push_back(
          {p, panels[p].lower + index * width, width, f0 + rise, {-rise, f3 - c2 - c3, c2, c3}});
    }
  }
  return slices;
}

class ComponentSampler {
 public:
  ComponentSampler(const Table& table, const Hyperposterior& posterior)
      : slices_(slices_of(posterior.panels)),
        slice_table_(areas(slices_)),
        spread_table_({spread_weights.begin(), spread_weights.end()}) {
    for (const Panel& panel : posterior.panels) {
      shapes_.push_back(shapes(table, posterior.prior, panel));
      if (posterior.prior != Prior::heavy_tailed) continue;
      spreads_.emplace_back(panel.gap, table.empty());
      // A singleton's weight, 1 - d, must outlive the subtraction.
      shapes_.back().shift[0] = std::max(panel.gap, 0x1p-53) - 1;
    }
  }

  void draw(UniformStream& stream, std::size_t next, std::size_t end,
            const ComponentDraws& out) const {
    constexpr std::size_t batch = 128;
    std::array<std::array<double, batch>, 4> uniforms;
    std::array<double, batch> strength, chance;
    std::array<std::size_t, batch> panel;
    while (next < end) {
      for (auto& row : std::span(uniforms).first(spreads_.empty() ? 3 : 4)) {
        stream.fill(row.data(), batch);
      }
      for (std::size_t i = 0; i < batch; ++i) {
        const Slice& slice = slices_[slice_table_(uniforms[0][i])];
        const double t = uniforms[1][i];
        panel[i] = slice.panel;
        strength[i] = slice.start + t * slice.width;
        chance[i] =
            slice.cubic[0] + t * (slice.cubic[1] + t * (slice.cubic[2] + t * slice.cubic[3]));
      }
      for (std::size_t i = 0; i < batch; i += lanes) {
        store(vexp(load(&strength[i])), &strength[i]);
        store(vexp(load(&chance[i])), &chance[i]);
      }
      for (std::size_t i = 0; i < batch && next < end; ++i) {
        const auto& [shift, unseen] = shapes_[panel[i]];
        const double u = unseen[0] + unseen[1] * strength[i];
        out.shift[next] = shift[0] + shift[1] * strength[i];
        out.unseen[next] = u;
        if (!spreads_.empty()) {
          out.spread[next] = spreads_[panel[i]].at(spread_table_(uniforms[3][i]), Vec(u)).get(0);
        }
        next += uniforms[2][i] <= chance[i] ? 1 : 0;
      }
    }
  }

 private:
  static std::vector<double> areas(const std::vector<Slice>& slices) {
    std::vector<double> result;
    result.reserve(slices.size());
    for (const Slice& slice : slices) result.push_back(slice.width * std::exp(slice.ceiling));
    return result;
  }

  std::vector<Slice> slices_;
  AliasTable slice_table_, spread_table_;
  std::vector<PanelShapes> shapes_;
  std::vector<Spread> spreads_;
};

inline void draw_components(const Table& table, const Hyperposterior& posterior, const DrawKey& key,
                            const ComponentDraws& out) {
  const ComponentSampler sampler(table, posterior);
  parallel_for(out.shift.size(), 32768, [&](std::size_t begin, std::size_t end) {
    UniformStream stream(key, begin);
    sampler.draw(stream, begin, end, out);
  });
}

}  // namespace overallprior::OVERALLPRIOR_ISA

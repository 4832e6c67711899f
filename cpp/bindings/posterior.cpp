#include "posterior/posterior.hpp"

#include <pybind11/stl.h>

#include <memory>
#include <stdexcept>

#include "bindings/bindings.hpp"
#include "posterior/quantiles.hpp"
#include "posterior/rows.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

using Doubles = Array<double>;
using Integers = Array<std::int64_t>;
using NoGil = py::call_guard<py::gil_scoped_release>;

const PosteriorKernels& kernels() { return dispatch<PosteriorKernels>(); }

// Tables that keep their arrays alive. Table i is entries offsets[i] to offsets[i + 1].
class Tallies {
 public:
  Tallies(std::span<const std::int64_t> offsets, const Integers& distinct,
          const Integers& multiplicities, double m)
      : distinct_(distinct), multiplicities_(multiplicities) {
    if (offsets.size() < 2 || offsets.front() != 0 || offsets.back() != distinct.size() ||
        distinct.size() != multiplicities.size() || !std::ranges::is_sorted(offsets)) {
      throw std::invalid_argument("the tallies' offsets do not fit their counts");
    }
    tables.reserve(offsets.size() - 1);
    for (std::size_t i = 1; i < offsets.size(); ++i) {
      const auto size = static_cast<std::size_t>(offsets[i] - offsets[i - 1]);
      tables.emplace_back(std::span(distinct_.data() + offsets[i - 1], size),
                          std::span(multiplicities_.data() + offsets[i - 1], size), m);
    }
  }
  Tallies(const Tallies&) = delete;
  Tallies& operator=(const Tallies&) = delete;

  std::vector<Table> tables;

 private:
  Integers distinct_, multiplicities_;
};

using Shared = std::shared_ptr<Tallies>;

struct Tabulation {
  Shared data;
  Hyperposterior posterior;
};

struct TableMixture {
  Shared data;
  Mixture mixture;
};

Doubles as_array(const std::vector<double>& values) {
  return Doubles(static_cast<py::ssize_t>(values.size()), values.data());
}

// kernel(points, out) over a flat array, in chunks and without the GIL.
template <class Kernel>
Doubles elementwise(const Doubles& points, const Kernel& kernel) {
  Doubles result(points.size());
  const auto in = view(points);
  const auto out = mutable_view(result);
  const py::gil_scoped_release released;
  parallel_for(in.size(), 512, [&](std::size_t begin, std::size_t end) {
    kernel(in.subspan(begin, end - begin), out.subspan(begin, end - begin));
  });
  return result;
}

// A row for each table, holding the fields of RowSummary.
template <class Summarise>
Doubles row_summaries(const Tallies& rows, const Summarise& summarise) {
  std::vector<RowSummary> summaries(rows.tables.size());
  {
    const py::gil_scoped_release released;
    summarise(std::span(summaries));
  }
  return Doubles({summaries.size(), sizeof(RowSummary) / sizeof(double)}, &summaries[0].base);
}

// A row for each panel: lower, upper, shift[2], unseen[2], log_density[16].
Doubles panel_table(const Tabulation& self, const Tallies& target) {
  std::vector<double> flat;
  for (const Panel& panel : self.posterior.panels) {
    const PanelShapes shapes = kernels().shapes(target.tables[0], self.posterior.prior, panel);
    flat.insert(flat.end(), {panel.lower, panel.upper, shapes.shift[0], shapes.shift[1],
                             shapes.unseen[0], shapes.unseen[1]});
    flat.insert(flat.end(), panel.log_density.begin(), panel.log_density.end());
  }
  const std::size_t panels = self.posterior.panels.size();
  return Doubles({panels, flat.size() / panels}, flat.data());
}

NewCounts new_counts(const Doubles& old, const Doubles& fresh, const Doubles& cells) {
  if (old.size() != fresh.size() || old.size() != cells.size()) {
    throw std::invalid_argument("the new counts' arrays differ in length");
  }
  return {view(old), view(fresh), view(cells)};
}

// A row for each component: the mean and the variance.
Doubles entropy_of_each(const TableMixture& self) {
  std::vector<Moments> found;
  found.reserve(self.mixture.size());
  for (std::size_t i = 0; i < self.mixture.size(); ++i) {
    found.push_back(kernels().entropy(self.data->tables[0], self.mixture.component(i), true));
  }
  return Doubles({found.size(), std::size_t{2}}, &found[0].mean);
}

// Shaped (counts, ends, probabilities).
Doubles quantiles(const TableMixture& self, const TableMixture& fine, const Doubles& counts,
                  mixture::Query query, const Doubles& probabilities) {
  const py::ssize_t ends = query == mixture::Query::interval ? 2 : 1;
  Doubles result({std::max<py::ssize_t>(counts.size(), 1), ends, probabilities.size()});
  const auto out = mutable_view(result);
  {
    const py::gil_scoped_release released;
    cell_quantiles(self.data->tables[0], self.mixture, fine.mixture, view(counts), query,
                   view(probabilities), out);
  }
  return result;
}

void register_mixture(py::module_& module) {
  py::class_<TableMixture>(module, "Mixture")
      .def(py::init([](const Shared& data, double strength) {
        return TableMixture{data, fixed_mixture(data->tables[0], strength)};
      }))
      .def(py::init([](const Shared& data, const Tabulation& from) {
        return TableMixture{data, kernels().mixture(data->tables[0], from.posterior)};
      }))
      .def("components",
           [](const TableMixture& self) {
             const Mixture& mixture = self.mixture;
             py::list spread;
             for (const auto& factors : mixture.spread) spread.append(as_array(factors));
             return py::make_tuple(mixture.base, as_array(mixture.weight), as_array(mixture.shift),
                                   as_array(mixture.unseen), as_array(mixture.spread_weight),
                                   spread);
           })
      .def("entropy_of_each", &entropy_of_each)
      .def("quantiles", &quantiles)
      .def(
          "entropy",
          [](const TableMixture& self) {
            const Moments moments = kernels().entropy(self.data->tables[0], self.mixture, true);
            return std::pair(moments.mean, moments.variance);
          },
          NoGil());
}

void register_tabulation(py::module_& module) {
  py::class_<Tabulation>(module, "Tabulation")
      .def(py::init([](const Shared& data, int prior, int detail) {
        const py::gil_scoped_release released;
        return Tabulation{data, kernels().tabulate(data->tables, static_cast<Prior>(prior),
                                                   static_cast<Detail>(detail))};
      }))
      .def_property_readonly(
          "prior", [](const Tabulation& self) { return static_cast<int>(self.posterior.prior); })
      .def(
          "log_evidence",
          [](const Tabulation& self) {
            return kernels().log_evidence(self.data->tables, self.posterior);
          },
          NoGil())
      .def("panel_table", &panel_table)
      .def("draw_components",
           [](const Tabulation& self, const Tallies& target, py::ssize_t size, const DrawKey& key) {
             Doubles shift(size), unseen(size);
             Doubles spread = self.posterior.prior == Prior::heavy_tailed ? Doubles(size) : unseen;
             const ComponentDraws out{mutable_view(shift), mutable_view(unseen),
                                      mutable_view(spread)};
             {
               const py::gil_scoped_release released;
               kernels().draw_components(target.tables[0], self.posterior, key, out);
             }
             return py::make_tuple(shift, unseen, spread);
           })
      .def("log_strength_density",
           [](const Tabulation& self, const Doubles& z) {
             return elementwise(z, [&](auto in, auto out) {
               kernels().log_strength_density(self.data->tables, self.posterior, in, out);
             });
           })
      .def("log_gap_density",
           [](const Tabulation& self, const Doubles& log_gap) {
             return elementwise(log_gap, [&](auto in, auto out) {
               kernels().log_gap_density(self.data->tables, self.posterior, in, out);
             });
           })
      .def("log_predictive", [](const Tabulation& self, const Tallies& target, const Doubles& old,
                                const Doubles& fresh, const Doubles& cells) {
        const NewCounts counts = new_counts(old, fresh, cells);
        const py::gil_scoped_release released;
        return kernels().log_predictive(self.data->tables, self.posterior, target.tables[0],
                                        counts);
      });
}

void register_rows(py::module_& module) {
  module.def("summarise_separately", [](const Tallies& rows, int prior, RowTail tail) {
    return row_summaries(rows, [&](auto out) {
      summarise_separately(rows.tables, static_cast<Prior>(prior), tail, out);
    });
  });
  module.def("summarise_shared", [](const Tallies& rows, const Tabulation& coarse,
                                    const Tabulation& fine, RowTail tail) {
    return row_summaries(rows, [&](auto out) {
      summarise_shared(rows.tables, coarse.posterior, fine.posterior, tail, out);
    });
  });
  module.def("summarise_fixed", [](const Tallies& rows, const Doubles& strengths, RowTail tail) {
    if (view(strengths).size() != rows.tables.size()) {
      throw std::invalid_argument("one strength is needed for each row");
    }
    return row_summaries(
        rows, [&](auto out) { summarise_fixed(rows.tables, view(strengths), tail, out); });
  });
  module.def("best_strength_of_each", [](const Tallies& rows, bool with_prior) {
    Doubles result(static_cast<py::ssize_t>(rows.tables.size()));
    const auto out = mutable_view(result);
    const py::gil_scoped_release released;
    best_strength_of_each(rows.tables, with_prior, out);
    return result;
  });
}

}  // namespace

void register_posterior(py::module_ module) {
  py::class_<Tallies, Shared>(module, "Tallies")
      .def(py::init([](const Integers& distinct, const Integers& multiplicities, double m) {
        const std::array<std::int64_t, 2> offsets{0, distinct.size()};
        return std::make_shared<Tallies>(offsets, distinct, multiplicities, m);
      }))
      .def(py::init([](const Integers& offsets, const Integers& distinct,
                       const Integers& multiplicities, double m) {
        return std::make_shared<Tallies>(view(offsets), distinct, multiplicities, m);
      }))
      .def("sizes", [](const Tallies& self) {
        std::vector<double> n, seen;
        for (const Table& table : self.tables) {
          n.push_back(table.n);
          seen.push_back(table.seen);
        }
        return py::make_tuple(as_array(n), as_array(seen));
      });
  register_tabulation(module);
  register_mixture(module);
  register_rows(module);

  module.def(
      "best_strength",
      [](const Tallies& data, bool with_prior) { return best_strength(data.tables, with_prior); },
      NoGil());
  module.def("log_prior_density", [](double m, const Doubles& sizes, bool exact, const Doubles& z) {
    return elementwise(
        z, [&](auto in, auto out) { kernels().log_prior_density(m, view(sizes), exact, in, out); });
  });
  module.def("log_marginal_likelihood", [](const Tallies& data, const Doubles& a) {
    return elementwise(
        a, [&](auto in, auto out) { kernels().log_marginal_likelihood(data.tables[0], in, out); });
  });
  module.def("log_misses", [](const Doubles& a, const Doubles& b, const Doubles& k) {
    if (a.size() != b.size() || a.size() != k.size()) {
      throw std::invalid_argument("a, b and k differ in length");
    }
    Doubles result(a.size());
    kernels().log_misses(a.data(), b.data(), k.data(), mutable_view(result));
    return result;
  });
  module.def("fixed_log_predictive", [](const Tallies& data, double strength, const Doubles& old,
                                        const Doubles& fresh, const Doubles& cells) {
    return kernels().fixed_log_predictive(data.tables[0], strength, new_counts(old, fresh, cells));
  });
}

}  // namespace overallprior

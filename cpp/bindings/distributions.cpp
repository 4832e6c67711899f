#include "bindings/bindings.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <string>

#include "mixture/beta.hpp"
#include "mixture/marginal.hpp"
#include "quadrature/law.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

using mixture::Marginals;
using mixture::Query;
using quadrature::Interval;
using quadrature::Law;
using quadrature::order;
using quadrature::Side;
using quadrature::Table;
using Doubles = Array<double>;

Side side(bool upper) { return upper ? Side::upper : Side::lower; }

Doubles shaped_like(const Doubles& array) {
  return Doubles(std::vector<py::ssize_t>(array.shape(), array.shape() + array.ndim()));
}

quadrature::LogDensity batch_callback(const py::function& function) {
  return [&function](std::span<const double> where, std::span<double> out) {
    const py::gil_scoped_acquire locked;
    const Doubles values(function(Doubles(std::ssize(where), where.data())));
    if (values.size() != std::ssize(where)) {
      throw py::value_error("the log density returned " + std::to_string(values.size()) +
                            " values for " + std::to_string(where.size()) + " points");
    }
    std::ranges::copy(view(values), out.begin());
  };
}

template <auto method>
Doubles map_law(Law& law, const py::function& log_density, const Doubles& points, bool upper) {
  Doubles result = shaped_like(points);
  const auto out = mutable_view(result);
  {
    const py::gil_scoped_release unlocked;
    (law.*method)(batch_callback(log_density), side(upper), view(points), out);
  }
  return result;
}

Doubles table_cells(const Table& table, double depth) {
  const std::vector<Interval> cells = table.cells(depth);
  Doubles result({std::ssize(cells), py::ssize_t{2}});
  const auto out = mutable_view(result);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    out[2 * i] = cells[i].lower;
    out[2 * i + 1] = cells[i].upper;
  }
  return result;
}

py::tuple table_rule(const Table& table, const Doubles& cells) {
  Doubles distances({cells.size() / 2, py::ssize_t{order}});
  Doubles log_weights = shaped_like(distances);
  const auto edges = view(cells);
  quadrature::Values where{};
  quadrature::Values weights{};
  for (std::size_t i = 0; i < edges.size() / 2; ++i) {
    table.rule({edges[2 * i], edges[2 * i + 1]}, where, weights);
    std::ranges::copy(where, distances.mutable_data() + i * order);
    std::ranges::copy(weights, log_weights.mutable_data() + i * order);
  }
  return py::make_tuple(distances, log_weights);
}

void register_quadrature(py::module_& module) {
  py::class_<Table>(module, "Table")
      .def_property_readonly("peak", &Table::peak)
      .def_property_readonly("height", &Table::height)
      .def_property_readonly("log_mass", &Table::log_mass)
      .def("cells", &table_cells)
      .def("rule", &table_rule)
      .def("highest", [](const Table& table, const py::function& function, double depth) {
        return table.highest(batch_callback(function), depth);
      });
  py::class_<Law>(module, "Law")
      .def(py::init(
          [](double centre, double scale, double lower, double upper, std::vector<double> breaks) {
            return std::make_unique<Law>(
                quadrature::Domain{centre, scale, {lower, upper}, std::move(breaks)});
          }))
      .def(
          "table",
          [](Law& law, const py::function& log_density) {
            return &law.table(batch_callback(log_density));
          },
          py::return_value_policy::reference_internal)
      .def(
          "deepened",
          [](Law& law, const py::function& log_density, double lower, double upper) {
            return law.deepened(batch_callback(log_density), lower, upper);
          },
          py::return_value_policy::reference_internal)
      .def("log_tails", &map_law<&Law::log_tails>)
      .def("quantiles", &map_law<&Law::quantiles>);
  module.attr("DEPTH") = quadrature::Domain{}.lower_depth;
  module.attr("DEPTH_MARGIN") = quadrature::depth_margin;
}

quadrature::Polynomial through(std::span<const double> values) {
  quadrature::Values at_nodes{};
  std::copy_n(values.begin(), order, at_nodes.begin());
  return quadrature::Polynomial(at_nodes);
}

// A row of `table` is a panel: its two ends, alpha's and beta's coefficients, and at the nodes the
// log density and the log spread.
py::tuple make_marginals(const Doubles& table, double cells, const Doubles& alpha_offsets,
                         const Doubles& beta_offsets) {
  constexpr std::size_t columns = 6 + 2 * order;
  if (table.size() == 0 || view(table).size() % columns != 0 ||
      alpha_offsets.size() != beta_offsets.size()) {
    throw py::value_error("the panels or the offsets have the wrong size");
  }
  std::vector<mixture::MixingPanel> panels;
  for (auto row = view(table); !row.empty(); row = row.subspan(columns)) {
    panels.push_back({{row[0], row[1], through(row.subspan(6))},
                      {row[2], row[3]},
                      {row[4], row[5]},
                      through(row.subspan(6 + order))});
  }
  Array<std::int64_t> numbers(alpha_offsets.size());
  auto made = std::make_unique<Marginals>(std::move(panels), cells, view(alpha_offsets),
                                          view(beta_offsets), mutable_view(numbers));
  return py::make_tuple(std::move(made), numbers);
}

Doubles answer(Marginals& marginals, Query query, const Array<std::int64_t>& starts,
               const Doubles& points) {
  const auto edges = view(starts);
  if (edges.size() != marginals.size() + 1 || edges.front() != 0 || edges.back() != points.size() ||
      !std::ranges::is_sorted(edges)) {
    throw py::value_error("the starts do not divide the points among the mixtures");
  }
  Doubles result(points.size() * (query == Query::interval ? 2 : 1));
  const auto out = mutable_view(result);
  {
    const py::gil_scoped_release unlocked;
    marginals.answer(query, edges, view(points), out);
  }
  return result;
}

Doubles answer_betas(Query query, const Doubles& alpha, const Doubles& beta, const Doubles& theta) {
  if (alpha.size() != theta.size() || beta.size() != theta.size()) {
    throw py::value_error("the shapes and the points differ in length");
  }
  Doubles result = shaped_like(theta);
  const auto out = mutable_view(result);
  {
    const py::gil_scoped_release unlocked;
    parallel_for(out.size(), 8192, [&](std::size_t begin, std::size_t end) {
      dispatch<mixture::BetaKernels>().answer(query, alpha.data() + begin, beta.data() + begin,
                                              theta.data() + begin,
                                              out.subspan(begin, end - begin));
    });
  }
  return result;
}

// Calls fill on `rows` rows with one column for each mixture.
template <class Fill>
Doubles for_each_mixture(const Marginals& marginals, std::size_t rows, Fill fill) {
  Doubles result({rows, marginals.size()});
  const auto out = mutable_view(result);
  {
    const py::gil_scoped_release unlocked;
    fill(out);
  }
  return result;
}

void register_mixture(py::module_& module) {
  py::enum_<Query>(module, "Query")
      .value("log_density", Query::log_density)
      .value("log_below", Query::log_below)
      .value("log_above", Query::log_above)
      .value("quantile_below", Query::quantile_below)
      .value("quantile_above", Query::quantile_above)
      .value("interval", Query::interval);
  py::class_<Marginals>(module, "Marginals")
      .def("__len__", &Marginals::size)
      .def("answer", &answer)
      .def("modes",
           [](Marginals& self) {
             return for_each_mixture(self, 1, [&](std::span<double> out) { self.modes(out); });
           })
      .def("moments", [](const Marginals& self) {
        return for_each_mixture(self, 2, [&](std::span<double> out) {
          self.moments(out.first(self.size()), out.last(self.size()));
        });
      });
  module.def("answer_betas", &answer_betas);
  module.def("marginals", &make_marginals);
}

}  // namespace

void register_distributions(py::module_ module) {
  register_quadrature(module);
  register_mixture(module);
}

}  // namespace overallprior

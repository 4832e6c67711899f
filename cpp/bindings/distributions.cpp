#include "bindings/bindings.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <string>

#include "quadrature/table.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace {

using quadrature::Interval;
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
    const Doubles values(function(Doubles(std::ssize(where), where.data())));
    if (values.size() != std::ssize(where)) {
      throw py::value_error("the log density returned " + std::to_string(values.size()) +
                            " values for " + std::to_string(where.size()) + " points");
    }
    std::ranges::copy(view(values), out.begin());
  };
}

template <double (Table::*method)(Side, double) const>
Doubles map_table(const Table& table, const Doubles& points, bool upper) {
  Doubles result = shaped_like(points);
  const auto in = view(points);
  const auto out = mutable_view(result);
  const py::gil_scoped_release unlocked;
  parallel_for(in.size(), 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) out[i] = (table.*method)(side(upper), in[i]);
  });
  return result;
}

Doubles table_quantiles(const Table& table, const Doubles& probabilities, bool upper) {
  Doubles result = shaped_like(probabilities);
  const auto out = mutable_view(result);
  const py::gil_scoped_release unlocked;
  table.quantiles(side(upper), view(probabilities), out);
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
  using Pair = std::pair<double, double>;
  py::class_<Table>(module, "Table")
      .def(py::init([](const py::function& log_density, double centre, double scale, Pair bounds,
                       std::vector<double> breaks, Pair depths) {
        return Table(batch_callback(log_density), {centre,
                                                   scale,
                                                   {bounds.first, bounds.second},
                                                   std::move(breaks),
                                                   depths.first,
                                                   depths.second});
      }))
      .def_property_readonly("peak", &Table::peak)
      .def_property_readonly("height", &Table::height)
      .def_property_readonly("log_mass", &Table::log_mass)
      .def("log_tail", &map_table<&Table::log_tail>)
      .def("quantiles", &table_quantiles)
      .def("cells", &table_cells)
      .def("rule", &table_rule);
  module.def("maximise", [](const py::function& function, double lower, double upper) {
    return quadrature::maximise(batch_callback(function), {lower, upper});
  });
  module.attr("DEPTH") = quadrature::Domain{}.lower_depth;
  module.attr("DEPTH_MARGIN") = quadrature::depth_margin;
}

}  // namespace

void register_distributions(py::module_ module) { register_quadrature(module); }

}  // namespace overallprior

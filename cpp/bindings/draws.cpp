#include "multinomial/draws.hpp"

#include <pybind11/stl.h>

#include "bindings/bindings.hpp"
#include "runtime/dispatch.hpp"

namespace overallprior {
namespace {

Array<double> dirichlet(const Array<double>& counts, const Array<double>& shift,
                        const Array<double>& unseen_weight, const Array<double>& empty_shape,
                        const DrawKey& key, bool log, bool needs_logs) {
  if (counts.size() == 0 || empty_shape.size() != shift.size() ||
      (unseen_weight.size() != 0 && unseen_weight.size() != shift.size())) {
    throw py::value_error("expected at least one cell, and arrays with one entry a draw");
  }
  Array<double> out({shift.size(), counts.size()});
  const DrawRequest request{view(counts), view(shift), view(unseen_weight), view(empty_shape),
                            key,          log,         needs_logs,          out.mutable_data()};
  {
    const py::gil_scoped_release released;
    dispatch<DrawKernels>().draw(request);
  }
  return out;
}

}  // namespace

void register_draws(py::module_ module) { module.def("dirichlet", &dirichlet); }

}  // namespace overallprior

#include <pybind11/complex.h>
#include <pybind11/stl.h>

#include <vector>

#include "bindings/bindings.hpp"
#include "models/kernels.hpp"
#include "runtime/dispatch.hpp"

namespace overallprior {
namespace {

template <class T>
Array<T> shaped_like(const Array<T>& array) {
  return Array<T>(std::vector<py::ssize_t>(array.shape(), array.shape() + array.ndim()));
}

template <ModelKernels::Map ModelKernels::* kernel>
Array<double> map(const Array<double>& z) {
  Array<double> out = shaped_like(z);
  (dispatch<ModelKernels>().*kernel)(view(z), mutable_view(out));
  return out;
}

Array<double> draw_means(const Array<double>& x, const Array<double>& kept, double unit,
                         const DrawKey& key) {
  Array<double> out({kept.size(), x.size()});
  const MeansRequest request{view(x), view(kept), unit, key, mutable_view(out)};
  {
    const py::gil_scoped_release released;
    dispatch<ModelKernels>().draw_means(request);
  }
  return out;
}

Array<std::complex<double>> log_product_moment(const Array<double>& a, const Array<double>& b,
                                               const Array<double>& repeats, double least,
                                               const Array<std::complex<double>>& gaps) {
  if (b.size() != a.size() || repeats.size() != a.size()) {
    throw py::value_error("expected arrays with one entry a factor");
  }
  Array<std::complex<double>> out = shaped_like(gaps);
  const BetaFactors factors{view(a), view(b), view(repeats), least};
  const auto results = mutable_view(out);
  {
    const py::gil_scoped_release released;
    dispatch<ModelKernels>().log_product_moment(factors, view(gaps), results);
  }
  return out;
}

}  // namespace

void register_models(py::module_ module) {
  module.def("stirling_remainder", &map<&ModelKernels::stirling_remainder>);
  module.def("scaled_trigamma_excess", &map<&ModelKernels::scaled_trigamma_excess>);
  module.def("draw_means", &draw_means);
  module.def("log_product_moment", &log_product_moment);
}

}  // namespace overallprior

#include "multinomial/kernels.hpp"

#include <pybind11/stl.h>

#include <array>
#include <string_view>

#include "bindings/bindings.hpp"
#include "bindings/ufunc.hpp"
#include "runtime/dispatch.hpp"

namespace overallprior {
namespace {

// Elements worth a thread, for kernels that take nanoseconds and microseconds an element.
constexpr std::size_t light_chunk = 8192, medium_chunk = 1024, heavy_chunk = 64;

struct Entry {
  std::string_view name;
  std::size_t inputs;
  Kernels::Loop Kernels::* loop;
  std::size_t chunk;
};

constexpr std::array entries{
    Entry{"beta_kl", 4, &Kernels::beta_kl, light_chunk},
    Entry{"gamma_kl", 4, &Kernels::gamma_kl, light_chunk},
    Entry{"cell_logpmf", 4, &Kernels::cell_logpmf, light_chunk},
    Entry{"tail", 4, &Kernels::tail, heavy_chunk},
    Entry{"log_tail", 4, &Kernels::log_tail, heavy_chunk},
    Entry{"beta_binomial_logpmf", 4, &Kernels::beta_binomial_logpmf, light_chunk},
    Entry{"beta_binomial_log_tail", 4, &Kernels::beta_binomial_log_tail, heavy_chunk},
    Entry{"fisher_information", 3, &Kernels::fisher_information, medium_chunk},
    Entry{"log_fisher_information", 3, &Kernels::log_fisher_information, medium_chunk},
    Entry{"reference_distance", 3, &Kernels::reference_distance, heavy_chunk},
    Entry{"optimal_concentration", 2, &Kernels::optimal_concentration, heavy_chunk},
};

py::object ufunc(const std::string& name, const std::string& doc,
                 const std::vector<std::string>& parameters) {
  const Kernels& kernels = dispatch<Kernels>();
  if (name == "dirichlet_kl" && parameters.size() == 2) {
    return row_pair_ufunc({name, doc, parameters}, kernels.dirichlet_kl, light_chunk);
  }
  for (const Entry& entry : entries) {
    if (entry.name == name && entry.inputs == parameters.size()) {
      return elementwise_ufunc({name, doc, parameters}, kernels.*entry.loop, entry.chunk);
    }
  }
  throw py::value_error("no kernel '" + name + "' has these parameters");
}

bool fill_tails(double a, double m, Array<double> out) {
  const std::span<double> tails = mutable_view(out);
  const py::gil_scoped_release no_gil;
  return dispatch<Kernels>().tails(a, m, tails);
}

}  // namespace

void register_kernels(py::module_ module) {
  module.def("ufunc", &ufunc);
  module.def("fill_tails", &fill_tails, py::arg("a"), py::arg("m"), py::arg("out").noconvert());
}

}  // namespace overallprior

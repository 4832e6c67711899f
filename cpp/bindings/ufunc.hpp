// NumPy ufuncs of doubles that use threads, stop on Ctrl-C and take their inputs by name too.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bindings/bindings.hpp"
#include "multinomial/kernels.hpp"

namespace overallprior {

struct UfuncText {
  std::string name, doc;
  std::vector<std::string> parameters;
};

// `chunk` is the number of elements that is worth a thread.
py::object elementwise_ufunc(UfuncText text, Kernels::Loop loop, std::size_t chunk);

// A generalised ufunc with the signature (k),(k)->(). `chunk` counts entries, not rows.
py::object row_pair_ufunc(UfuncText text, decltype(Kernels::dirichlet_kl) loop, std::size_t chunk);

}  // namespace overallprior

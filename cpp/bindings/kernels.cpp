#include "bindings/bindings.hpp"

namespace overallprior {

void register_kernels(py::module_ /*module*/) {}

}  // namespace overallprior

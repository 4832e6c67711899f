#include "bindings/bindings.hpp"

namespace overallprior {

void register_distributions(py::module_ /*module*/) {}

}  // namespace overallprior

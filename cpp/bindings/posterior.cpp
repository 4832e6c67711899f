#include "bindings/bindings.hpp"

namespace overallprior {

void register_posterior(py::module_ /*module*/) {}

}  // namespace overallprior

#include "bindings/bindings.hpp"

namespace overallprior {

void register_draws(py::module_ /*module*/) {}

}  // namespace overallprior

#include "bindings/bindings.hpp"

namespace overallprior {

void register_counts(py::module_ /*module*/) {}

}  // namespace overallprior

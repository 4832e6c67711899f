#include "bindings/bindings.hpp"

#include <pybind11/stl.h>

#include "runtime/dispatch.hpp"
#include "runtime/threads.hpp"

namespace overallprior {

void register_runtime(py::module_ module) {
  active_isa();  // A bad OVERALLPRIOR_SIMD fails the import, not some later kernel.
  set_interrupt_check([] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  module.def("instruction_set", [] { return isa_name(active_isa()); });
  module.def("supported_instruction_sets", &supported_isa_names);
  module.def("thread_limit", &thread_limit);
  module.def("set_thread_limit", &set_thread_limit);
}

}  // namespace overallprior

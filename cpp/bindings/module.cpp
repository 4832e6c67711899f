#include "bindings/bindings.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace overallprior;
  register_runtime(module.def_submodule("runtime"));
  register_kernels(module.def_submodule("kernels"));
  register_counts(module.def_submodule("counts"));
  register_distributions(module.def_submodule("distributions"));
  register_posterior(module.def_submodule("posterior"));
  register_draws(module.def_submodule("draws"));
  register_models(module.def_submodule("models"));
  register_boundary(module.def_submodule("boundary"));
}

// One registration function per submodule of _core, and the array types they share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstddef>
#include <span>

namespace overallprior {

namespace py = pybind11;

// An argument converted, if need be, to an aligned C-ordered array of native T.
template <class T>
using Array = py::array_t<T, int{py::array::c_style} | int{py::array::forcecast} |
                                 int{py::detail::npy_api::NPY_ARRAY_ALIGNED_}>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

void register_runtime(py::module_ module);
void register_kernels(py::module_ module);
void register_counts(py::module_ module);
void register_distributions(py::module_ module);
void register_posterior(py::module_ module);
void register_draws(py::module_ module);
void register_models(py::module_ module);
void register_boundary(py::module_ module);

}  // namespace overallprior

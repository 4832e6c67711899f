#include "bindings/ufunc.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <memory>
#include <span>
#include <utility>

#include "runtime/threads.hpp"

namespace overallprior {
namespace {

constexpr std::size_t most_inputs = 4;
constexpr std::size_t block_size = 256;
constexpr npy_intp double_size = sizeof(double);

// What a ufunc of ours knows about itself. Its `obj` field owns this, in a capsule.
struct Definition {
  UfuncText text;
  std::size_t chunk;
  Kernels::Loop element_loop = nullptr;
  decltype(Kernels::dirichlet_kl) row_loop = nullptr;
  vectorcallfunc numpy_call = nullptr;
};

const Definition& definition_of(PyObject* ufunc) {
  return *static_cast<Definition*>(
      PyCapsule_GetPointer(reinterpret_cast<PyUFuncObject*>(ufunc)->obj, nullptr));
}

// One operand of NumPy's inner loop.
struct Operand {
  char* start;
  npy_intp step;

  double* at(std::size_t i) const {
    return reinterpret_cast<double*>(start + static_cast<npy_intp>(i) * step);
  }
  bool is_contiguous() const { return step == double_size; }
};

// Copies a block of results out. Returns whether one is NaN although had_nan(index) is false.
template <class HadNan>
bool deliver(const double* results, std::size_t begin, std::size_t count, Operand out,
             const HadNan& had_nan) {
  std::size_t nans = 0;
  for (std::size_t i = 0; i < count; ++i) nans += std::isnan(results[i]) ? 1 : 0;
  bool invalid = false;
  for (std::size_t i = 0; nans > 0 && i < count && !invalid; ++i) {
    invalid = std::isnan(results[i]) && !had_nan(begin + i);
  }
  if (out.is_contiguous()) {
    std::copy_n(results, count, out.at(begin));
  } else {
    for (std::size_t i = 0; i < count; ++i) *out.at(begin + i) = results[i];
  }
  return invalid;
}

bool element_block(const Definition& ufunc, const Operand* operands, std::size_t begin,
                   std::size_t count) {
  const std::size_t inputs = ufunc.text.parameters.size();
  std::array<std::array<double, block_size>, most_inputs + 1> buffers;
  std::array<const double*, most_inputs> arguments{};
  for (std::size_t k = 0; k < inputs; ++k) {
    arguments[k] = operands[k].is_contiguous() ? operands[k].at(begin) : buffers[k].data();
    if (operands[k].is_contiguous()) continue;
    for (std::size_t i = 0; i < count; ++i) buffers[k][i] = *operands[k].at(begin + i);
  }
  ufunc.element_loop(arguments.data(), buffers.back().data(), count);
  return deliver(buffers.back().data(), begin, count, operands[inputs], [&](std::size_t i) {
    return std::any_of(operands, operands + inputs,
                       [&](Operand x) { return std::isnan(*x.at(i)); });
  });
}

bool row_block(const Definition& ufunc, const Operand* operands, const npy_intp* column_steps,
               std::size_t columns, std::size_t begin, std::size_t count) {
  const auto rows = [&](std::size_t k) {
    return StridedRows{operands[k].at(begin), operands[k].step / double_size,
                       column_steps[k] / double_size};
  };
  std::array<double, block_size> results;
  ufunc.row_loop(rows(0), rows(1), columns, results.data(), count);
  return deliver(results.data(), begin, count, operands[2], [&](std::size_t i) {
    for (std::size_t k = 0; k < 2; ++k) {
      const Operand row{reinterpret_cast<char*>(operands[k].at(i)), column_steps[k]};
      for (std::size_t j = 0; j < columns; ++j) {
        if (std::isnan(*row.at(j))) return true;
      }
    }
    return false;
  });
}

// NumPy may split a long call into many short loops, none long enough to look for Ctrl-C itself.
void check_signals_now_and_then() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point last_check = Clock::now();
  if (Clock::now() - last_check < std::chrono::milliseconds(50)) return;
  const py::gil_scoped_acquire gil;
  last_check = Clock::now();
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// Turns the exception being handled into Python's error state.
void report_to_python() {
  const py::gil_scoped_acquire gil;
  py::detail::try_translate_exceptions();
}

int inner_loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
               const npy_intp* steps, NpyAuxData* /*unused*/) try {
  check_signals_now_and_then();
  const Definition& ufunc = definition_of(context->caller);
  std::array<Operand, most_inputs + 1> operands{};
  for (std::size_t k = 0; k <= ufunc.text.parameters.size(); ++k) operands[k] = {data[k], steps[k]};
  const bool has_rows = ufunc.row_loop != nullptr;
  const std::size_t columns = has_rows ? static_cast<std::size_t>(dimensions[1]) : 1;
  const std::size_t chunk = ufunc.chunk / std::max<std::size_t>(columns, 1) + 1;

  // Kernels raise floating-point flags in lanes that they discard. Only a new NaN is reported.
  const int earlier_flags = std::fetestexcept(FE_ALL_EXCEPT);
  std::atomic<bool> invalid{false};
  parallel_for(static_cast<std::size_t>(dimensions[0]), has_rows ? chunk : ufunc.chunk,
               [&](std::size_t begin, std::size_t end) {
                 for (; begin < end; begin += block_size) {
                   const std::size_t count = std::min(block_size, end - begin);
                   if (has_rows
                           ? row_block(ufunc, operands.data(), steps + 3, columns, begin, count)
                           : element_block(ufunc, operands.data(), begin, count)) {
                     invalid = true;
                   }
                 }
               });
  std::feclearexcept(FE_ALL_EXCEPT - earlier_flags);
  if (invalid) std::feraiseexcept(FE_INVALID);
  return 0;
} catch (...) {
  report_to_python();
  return -1;
}

int promote_to_double(PyObject* ufunc, PyArray_DTypeMeta* const* /*given*/,
                      PyArray_DTypeMeta* const* requested, PyArray_DTypeMeta** chosen) {
  for (int k = 0; k < reinterpret_cast<PyUFuncObject*>(ufunc)->nargs; ++k) {
    chosen[k] = requested[k] != nullptr ? requested[k] : &PyArray_DoubleDType;
    Py_INCREF(chosen[k]);
  }
  return 0;
}

// NumPy holds integers beyond 64 bits as objects, which it will not cast by itself.
py::object with_long_integers_cast(py::handle input) {
  auto result = py::reinterpret_borrow<py::object>(input);
  if (PyLong_Check(input.ptr())) return py::float_(result);
  if (PyList_Check(input.ptr()) || PyTuple_Check(input.ptr())) result = py::array(result);
  const bool holds_objects =
      PyArray_CheckExact(result.ptr()) &&
      PyArray_TYPE(reinterpret_cast<PyArrayObject*>(result.ptr())) == NPY_OBJECT;
  return holds_objects ? result.attr("astype")("float64") : result;
}

// NumPy's dispatch costs several times a kernel, so plain numbers go straight to the loop. NaN
// leaves the call to NumPy, which has the warning to give.
double of_plain_numbers(const Definition& ufunc, std::span<PyObject* const> given) {
  if (ufunc.element_loop == nullptr || given.size() != ufunc.text.parameters.size()) return NAN;
  std::array<double, most_inputs> values{};
  std::array<const double*, most_inputs> arguments{};
  for (std::size_t k = 0; k < given.size(); ++k) {
    if (!PyFloat_CheckExact(given[k]) && !PyLong_CheckExact(given[k])) return NAN;
    values[k] = PyFloat_AsDouble(given[k]);
    if (PyErr_Occurred() != nullptr) throw py::error_already_set();
    arguments[k] = &values[k];
  }
  double result = 0;
  ufunc.element_loop(arguments.data(), &result, 1);
  return result;
}

// Moves inputs given by name to their places, then lets NumPy take the call.
PyObject* call_ufunc(PyObject* self, PyObject* const* given, std::size_t count_and_flag,
                     PyObject* given_names) try {
  const Definition& ufunc = definition_of(self);
  const std::vector<std::string>& parameters = ufunc.text.parameters;
  const auto by_position = static_cast<std::size_t>(PyVectorcall_NARGS(count_and_flag));
  double plain = given_names == nullptr ? of_plain_numbers(ufunc, {given, by_position}) : NAN;
  if (!std::isnan(plain)) return PyArray_Scalar(&plain, PyArray_DoubleDType.singleton, nullptr);
  const std::size_t positional = std::max(by_position, parameters.size());
  std::vector<PyObject*> arguments(given, given + by_position);
  arguments.resize(positional);

  py::list option_names;
  for (Py_ssize_t i = 0; given_names != nullptr && i < PyTuple_GET_SIZE(given_names); ++i) {
    const py::handle name = PyTuple_GET_ITEM(given_names, i);
    PyObject* value = given[by_position + static_cast<std::size_t>(i)];
    const auto found = std::find(parameters.begin(), parameters.end(), name.cast<std::string>());
    if (found == parameters.end()) {
      option_names.append(name);
      arguments.push_back(value);
    } else if (std::exchange(arguments[found - parameters.begin()], value) != nullptr) {
      throw py::type_error(ufunc.text.name + "() got two values for '" + *found + "'");
    }
  }
  std::array<py::object, most_inputs> inputs;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (arguments[k] == nullptr) {
      throw py::type_error(ufunc.text.name + "() is missing the argument '" + parameters[k] + "'");
    }
    inputs[k] = with_long_integers_cast(arguments[k]);
    arguments[k] = inputs[k].ptr();
  }
  const py::tuple names(option_names);
  return ufunc.numpy_call(self, arguments.data(), positional,
                          names.empty() ? nullptr : names.ptr());
} catch (...) {
  report_to_python();
  return nullptr;
}

py::object make_ufunc(Definition given, const char* signature) {
  if (PyArray_ImportNumPyAPI() < 0 || PyUFunc_ImportUFuncAPI() < 0) throw py::error_already_set();
  if (given.text.parameters.size() > most_inputs) throw py::value_error("too many parameters");
  auto* definition = new Definition(std::move(given));
  py::capsule owner(definition, [](void* owned) { delete static_cast<Definition*>(owned); });
  const UfuncText& text = definition->text;
  const auto inputs = static_cast<int>(text.parameters.size());
  auto ufunc = py::reinterpret_steal<py::object>(
      PyUFunc_FromFuncAndDataAndSignature(nullptr, nullptr, nullptr, 0, inputs, 1, PyUFunc_None,
                                          text.name.c_str(), text.doc.c_str(), 0, signature));
  if (!ufunc) throw py::error_already_set();
  auto* fields = reinterpret_cast<PyUFuncObject*>(ufunc.ptr());
  fields->obj = owner.release().ptr();
  definition->numpy_call = std::exchange(fields->vectorcall, call_ufunc);

  std::array<PyArray_DTypeMeta*, most_inputs + 1> dtypes{};
  dtypes.fill(&PyArray_DoubleDType);
  std::array slots{PyType_Slot{NPY_METH_strided_loop, reinterpret_cast<void*>(inner_loop)},
                   PyType_Slot{0, nullptr}};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): NumPy has no name for no flags.
  const NPY_ARRAYMETHOD_FLAGS no_flags{};
  PyArrayMethod_Spec spec{text.name.c_str(), inputs,        1,           NPY_NO_CASTING,
                          no_flags,          dtypes.data(), slots.data()};
  const py::tuple any_dtypes = py::make_tuple(py::none()) * py::int_(inputs + 1);
  const py::capsule promoter(reinterpret_cast<void*>(promote_to_double), "numpy._ufunc_promoter");
  if (PyUFunc_AddLoopFromSpec(ufunc.ptr(), &spec) < 0 ||
      PyUFunc_AddPromoter(ufunc.ptr(), any_dtypes.ptr(), promoter.ptr()) < 0) {
    throw py::error_already_set();
  }
  // The loop is not listed in `types` by itself, and Polars reads the result's type from there.
  static constexpr std::array<char, most_inputs + 1> all_double{NPY_DOUBLE, NPY_DOUBLE, NPY_DOUBLE,
                                                                NPY_DOUBLE, NPY_DOUBLE};
  fields->types = all_double.data();
  fields->ntypes = 1;
  return ufunc;
}

}  // namespace

py::object elementwise_ufunc(UfuncText text, Kernels::Loop loop, std::size_t chunk) {
  return make_ufunc({.text = std::move(text), .chunk = chunk, .element_loop = loop}, nullptr);
}

py::object row_pair_ufunc(UfuncText text, decltype(Kernels::dirichlet_kl) loop, std::size_t chunk) {
  return make_ufunc({.text = std::move(text), .chunk = chunk, .row_loop = loop}, "(k),(k)->()");
}

}  // namespace overallprior

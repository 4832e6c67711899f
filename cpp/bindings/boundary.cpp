#include "bindings/bindings.hpp"

#include <stdexcept>

#include "boundary/smoother.hpp"

namespace overallprior {
namespace {

using Doubles = Array<double>;

void require(bool holds) {
  if (!holds) throw std::invalid_argument("the smoother's arrays do not fit together");
}

// The order of differences that a table of steps was made for.
std::size_t order_of(const Doubles& steps) {
  require(steps.ndim() == 2);
  const auto order = static_cast<std::size_t>(steps.shape(1)) - smoother::step_width(0);
  require(order >= 1 && order <= smoother::max_order);
  return order;
}

py::tuple factor(const Doubles& x, const Doubles& weights, std::size_t order, double gamma,
                 bool keep_steps) {
  require(order >= 1 && order <= smoother::max_order);
  require(weights.size() == 0 || weights.size() == x.size());
  Doubles first({order, order + 1});
  Doubles steps({keep_steps ? view(x).size() : 0, smoother::step_width(order)});
  const auto totals = [&] {
    const py::gil_scoped_release release;
    return smoother::factor(view(x), view(weights), order, gamma, mutable_view(first),
                            mutable_view(steps));
  }();
  return py::make_tuple(totals.residual, totals.log_det, first, steps);
}

Doubles path(const Doubles& steps, const Doubles& start, const Doubles& noise) {
  require(view(start).size() == order_of(steps));
  require(noise.size() == 0 || noise.size() == steps.shape(0));
  Doubles series(steps.shape(0));
  smoother::path(view(steps), view(start), view(noise), mutable_view(series));
  return series;
}

Doubles variances(const Doubles& steps, const Doubles& start) {
  const std::size_t order = order_of(steps);
  require(view(start).size() == order * order);
  Doubles result(steps.shape(0));
  smoother::variances(view(steps), order, view(start), mutable_view(result));
  return result;
}

py::tuple sensitivities(const Doubles& steps, const Doubles& functional) {
  Doubles by_start(static_cast<py::ssize_t>(order_of(steps)));
  require(functional.size() == steps.shape(0));
  Doubles by_noise(steps.shape(0));
  smoother::sensitivities(view(steps), view(functional), mutable_view(by_start),
                          mutable_view(by_noise));
  return py::make_tuple(by_start, by_noise);
}

}  // namespace

void register_boundary(py::module_ module) {
  module.attr("MAX_ORDER") = smoother::max_order;
  module.def("factor", &factor);
  module.def("path", &path);
  module.def("variances", &variances);
  module.def("sensitivities", &sensitivities);
}

}  // namespace overallprior

// Draws of cell probabilities, given one mixture component a draw.
//
// (seen cells, unseen total) ~ Dirichlet(count + shift, unseen_weight), and an independent
// symmetric Dirichlet(empty_shape) splits the unseen total among the empty cells. Without
// unseen weights, the row is one Dirichlet of the seen and the empty cells.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace overallprior {

using DrawKey = std::array<std::uint64_t, 4>;

struct DrawRequest {
  std::span<const double> counts;                             // one a cell
  std::span<const double> shift, unseen_weight, empty_shape;  // one a draw
  DrawKey key;  // with the shape of the request, decides every random number
  bool log;
  bool needs_logs;  // if log, if split, or if a row may have no shape of 1/2 or more
  double* out;      // draws × cells

  bool split() const { return !unseen_weight.empty(); }
};

struct DrawKernels {
  void (*draw)(const DrawRequest&);
};

}  // namespace overallprior

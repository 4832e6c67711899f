// Counting observations whose labels are any hashable Python objects. Needs the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <vector>

namespace overallprior {

struct ObjectCounts {
  pybind11::list labels;  // in order of first appearance
  std::vector<std::int64_t> counts;
};

// Labels are equal as a dict's keys are. `vet(label, position)` sees each label that is new and
// neither a str nor an int, or that has no hash; it returns the label to count, or raises.
ObjectCounts count_objects(const pybind11::iterable& observations, const pybind11::function& vet);

}  // namespace overallprior

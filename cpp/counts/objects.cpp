#include "counts/objects.hpp"

#include <array>
#include <bit>
#include <utility>

#include "counts/values.hpp"

namespace overallprior {
namespace {

namespace py = pybind11;

// Open addressing with linear probing. Unlike a dict, it holds the count beside the key and can be
// prefetched, which matters once the labels outgrow the cache.
class ObjectTable {
 public:
  struct Slot {
    PyObject* label = nullptr;  // borrowed from labels_
    Py_hash_t hash = 0;
    std::int64_t count = 0;
    std::size_t code = 0;
  };

  void prefetch(Py_hash_t hash) const { __builtin_prefetch(&slots_[home(hash)]); }

  // The label's slot, or the vacant one where it belongs.
  Slot& find(py::handle label, Py_hash_t hash) {
    for (std::size_t i = home(hash);; i = (i + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[i];
      if (slot.label == label.ptr() || slot.label == nullptr) return slot;
      if (slot.hash == hash && label.equal(py::handle(slot.label))) return slot;
    }
  }

  void add(py::handle label) {
    const Py_hash_t hash = py::hash(label);
    Slot& slot = find(label, hash);
    ++slot.count;
    if (slot.label != nullptr) return;
    slot = {label.ptr(), hash, 1, labels_.size()};
    labels_.append(label);
    if (2 * labels_.size() > slots_.size()) grow();
  }

  ObjectCounts result() const {
    std::vector<std::int64_t> counts(labels_.size());
    for (const Slot& slot : slots_) {
      if (slot.label != nullptr) counts[slot.code] = slot.count;
    }
    return {labels_, std::move(counts)};
  }

 private:
  std::size_t home(Py_hash_t hash) const {
    return (static_cast<std::uint64_t>(hash) * golden_ratio) >> std::countl_zero(slots_.size() - 1);
  }

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.label == nullptr) continue;
      std::size_t i = home(slot.hash);
      while (slots_[i].label != nullptr) i = (i + 1) & (slots_.size() - 1);
      slots_[i] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  py::list labels_;
};

}  // namespace

ObjectCounts count_objects(const py::iterable& observations, const py::function& vet) {
  constexpr std::size_t batch = 64;
  ObjectTable table;
  const py::iterator stream = py::iter(observations);
  std::array<py::object, batch> labels;
  std::array<Py_hash_t, batch> hashes{};
  for (std::size_t position = 0, size = batch; size == batch; position += batch) {
    for (size = 0; size < batch; ++size) {
      labels[size] = py::reinterpret_steal<py::object>(PyIter_Next(stream.ptr()));
      if (!labels[size]) break;
    }
    if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) throw py::error_already_set();
    for (std::size_t i = 0; i < size; ++i) {
      hashes[i] = PyObject_Hash(labels[i].ptr());
      if (hashes[i] == -1) PyErr_Clear();  // `vet` meets the error again, and explains it
      table.prefetch(hashes[i]);
    }
    for (std::size_t i = 0; i < size; ++i) {
      const py::object& label = labels[i];
      if (ObjectTable::Slot& slot = table.find(label, hashes[i]); slot.label != nullptr) {
        ++slot.count;
      } else {
        const bool plain = PyUnicode_CheckExact(label.ptr()) || PyLong_CheckExact(label.ptr());
        table.add(plain ? label : vet(label, position + i));
      }
    }
  }
  return table.result();
}

}  // namespace overallprior

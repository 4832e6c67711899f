#include <pybind11/stl.h>

#include <bit>
#include <optional>

#include "bindings/bindings.hpp"
#include "counts/bands.hpp"
#include "counts/integers.hpp"
#include "counts/objects.hpp"
#include "counts/rows.hpp"
#include "counts/strings.hpp"
#include "counts/tally.hpp"

namespace overallprior {
namespace {

using Integers = Array<std::int64_t>;
using Bytes = Array<std::uint8_t>;
using Api = py::detail::npy_api;

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

// Nothing unless the array can be read in place.
std::optional<Values> try_values(const py::array& array) {
  constexpr int plain = int{Api::NPY_ARRAY_C_CONTIGUOUS_} | int{Api::NPY_ARRAY_ALIGNED_};
  const py::dtype dtype = array.dtype();
  const char kind = dtype.kind();
  const int width = std::countr_zero(static_cast<std::size_t>(dtype.itemsize()));
  if ((array.flags() & plain) != plain || dtype.byteorder() == '<' || dtype.byteorder() == '>') {
    return std::nullopt;
  }
  const auto of = [&](Number narrowest, int wider) {
    return Values{array.data(), static_cast<std::size_t>(array.size()),
                  static_cast<Number>(static_cast<int>(narrowest) + wider)};
  };
  if (kind == 'u' || kind == 'b') return of(Number::u8, width);
  if (kind == 'i') return of(Number::i8, width);
  if (dtype.char_() == 'f' || dtype.char_() == 'd') return of(Number::f32, width - 2);
  return std::nullopt;
}

Values values_of(const py::array& array) {
  if (const std::optional<Values> values = try_values(array)) return *values;
  throw py::type_error("expected an aligned, contiguous array of native numbers");
}

Integers to_array(std::vector<std::int64_t>&& values) {
  constexpr std::size_t copying_pays_below = 4096;
  if (values.size() < copying_pays_below) {
    Integers copy(std::ssize(values));
    std::copy(values.begin(), values.end(), copy.mutable_data());
    return copy;
  }
  auto* const kept = new std::vector<std::int64_t>(std::move(values));
  const py::capsule owner(kept, [](void* p) { delete static_cast<std::vector<std::int64_t>*>(p); });
  return Integers(std::ssize(*kept), kept->data(), owner);
}

Integers read_only(Integers array) {
  py::detail::array_proxy(array.ptr())->flags &= ~Api::NPY_ARRAY_WRITEABLE_;
  return array;
}

py::tuple summary_of(Table& table) {
  return py::make_tuple(read_only(to_array(std::move(table.frequencies.distinct))),
                        read_only(to_array(std::move(table.frequencies.multiplicities))),
                        table.totals.n, table.totals.seen);
}

py::object tally(const py::array& array) {
  const std::optional<Values> values = try_values(array);
  if (!values) return py::none();
  Bytes packed(std::vector<py::ssize_t>(array.shape(), array.shape() + array.ndim()));
  std::uint8_t* const bytes = packed.mutable_data();
  std::optional<Table> table = without_gil([&] { return tally_table(*values, bytes); });
  if (!table) return py::none();
  return py::make_tuple(summary_of(*table), packed, to_array(std::move(table->large)));
}

// -1 unless the object is an integer within int64.
std::int64_t integer_or_negative(py::handle object) {
  const std::int64_t value = PyLong_AsLongLong(object.ptr());
  if (value == -1) PyErr_Clear();
  return value;
}

py::object read_frequencies(const py::dict& frequencies) {
  std::vector<std::pair<std::int64_t, std::int64_t>> pairs;
  pairs.reserve(frequencies.size());
  for (const auto& [count, cells] : frequencies) {
    pairs.emplace_back(integer_or_negative(count), integer_or_negative(cells));
  }
  std::optional<Table> table = table_from_pairs(std::move(pairs));
  return table ? py::object(summary_of(*table)) : py::none();
}

py::object to_python(RowTallies&& tallies) {
  if (tallies.bad_row) return py::int_(*tallies.bad_row);
  return py::make_tuple(to_array(std::move(tallies.offsets)),
                        to_array(std::move(tallies.frequencies.distinct)),
                        to_array(std::move(tallies.frequencies.multiplicities)));
}

std::string_view text_of(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), static_cast<std::size_t>(bytes.size())};
}

template <class Index>
py::tuple gather(const Array<Index>& rows, const Array<Index>& columns, bool compressed,
                 const py::array& data, const Array<Index>& zones, std::size_t first_row,
                 const Array<Index>& pointers) {
  const ScatteredEntries<Index> entries{view(rows), view(columns), compressed, values_of(data),
                                        view(zones)};
  const py::ssize_t size = view(pointers).back();
  Array<Index> band_columns(size);
  py::array band_values(data.dtype(), std::vector{size});
  const Band<Index> band{first_row, view(pointers), band_columns.mutable_data(),
                         band_values.mutable_data()};
  without_gil([&] { gather_band(entries, band); });
  return py::make_tuple(band_columns, band_values);
}

// Overloads for one index type. An exact match wins; failing that, the first, which is the widest.
template <class Index>
void register_indexed(py::module_& module, py::class_<StringCounter>& string_counter) {
  using Indices = const Array<Index>&;
  module.def("is_canonical", [](Indices pointers, Indices indices, std::int64_t columns) {
    return without_gil([&] { return is_canonical(view(pointers), view(indices), columns); });
  });
  module.def("tally_sparse_rows",
             [](Indices pointers, Indices indices, const py::array& data, std::int64_t columns) {
               const Values values = values_of(data);
               return to_python(without_gil([&] {
                 return tally_sparse_rows(view(pointers), view(indices), values, columns);
               }));
             });
  module.def("survey_rows", [](Indices rows, Integers lengths) -> py::object {
    Array<Index> zones(2 * ((rows.size() + py::ssize_t{zone_size} - 1) / py::ssize_t{zone_size}));
    const auto lengths_view = mutable_view(lengths);
    const auto zones_view = mutable_view(zones);
    const bool valid =
        without_gil([&] { return survey_rows(view(rows), lengths_view, zones_view); });
    return valid ? py::object(zones) : py::none();
  });
  module.def("gather_band", &gather<Index>);
  module.def("hash_strings", [](Indices offsets, const Bytes& text, Array<std::uint64_t> out) {
    std::uint64_t* const hashes = out.mutable_data();
    without_gil([&] { hash_strings(OffsetStrings<Index>{text_of(text), view(offsets)}, hashes); });
  });
  string_counter.def(
      "add", [](StringCounter& self, Indices offsets, const Bytes& text,
                const std::optional<Integers>& weights, std::optional<Array<std::int32_t>> out) {
        std::int32_t* const codes = out ? out->mutable_data() : nullptr;
        const OffsetStrings<Index> strings{text_of(text), view(offsets)};
        without_gil([&] { self.add(strings, weights ? weights->data() : nullptr, codes); });
      });
}

}  // namespace

void register_counts(py::module_ module) {
  module.def("tally", &tally);
  module.def("read_frequencies", &read_frequencies);
  module.def("tally_dense_rows", [](const py::array& matrix) {
    const Values values = values_of(matrix);
    const auto rows = static_cast<std::size_t>(matrix.shape(0));
    return to_python(without_gil([&] { return tally_dense_rows(values, rows); }));
  });
  module.def("count_objects", [](const py::iterable& observations, const py::function& vet) {
    ObjectCounts found = count_objects(observations, vet);
    return py::make_tuple(found.labels, to_array(std::move(found.counts)));
  });
  module.def("count_integers", [](const py::array& observations) {
    const Values values = values_of(observations);
    Integers left_over(observations.size());
    std::int64_t* const room = left_over.mutable_data();
    IntegerCounts found = without_gil([&] { return count_integers(values, room); });
    return py::make_tuple(to_array(std::move(found.labels)), to_array(std::move(found.counts)),
                          left_over[py::slice(0, static_cast<py::ssize_t>(found.left_over), 1)]);
  });
  module.def("squeeze_runs", [](Integers sorted) {
    const auto values = mutable_view(sorted);
    Integers lengths(sorted.size());
    std::int64_t* const room = lengths.mutable_data();
    const std::size_t runs = without_gil([&] { return squeeze_runs(values, room); });
    lengths.resize({runs}, false);
    return lengths;
  });

  py::class_<StringCounter> string_counter(module, "StringCounter");
  string_counter.def(py::init<>())
      .def("add_fixed",
           [](StringCounter& self, const Bytes& text, std::size_t width) {
             without_gil([&] { self.add(FixedStrings{text_of(text), width}, nullptr, nullptr); });
           })
      .def("joined", [](const StringCounter& self) { return py::bytes(self.joined()); })
      .def("result", [](const StringCounter& self) {
        return py::make_tuple(to_array(std::vector(self.first_positions())),
                              to_array(self.counts()));
      });
  register_indexed<std::int64_t>(module, string_counter);
  register_indexed<std::int32_t>(module, string_counter);
}

}  // namespace overallprior

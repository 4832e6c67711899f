// The domain of each public kernel, and its loop.
#include "multinomial/kernels.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "multinomial/all_tails.hpp"
#include "multinomial/dirichlet_divergence.hpp"
#include "multinomial/distance.hpp"
#include "multinomial/fisher.hpp"
#include "multinomial/tail.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace OVERALLPRIOR_ISA {
namespace {

template <class... Values>
Mask are_positive(Values... values) {
  return ((values > 0.0 && values < infinity) && ...);
}
Mask is_whole(Vec x) { return x == floor(x); }
Mask is_sample_size(Vec n) { return n >= 0.0 && n <= 0x1p53 && is_whole(n); }
Mask is_cell_count(Vec m) { return m >= 2.0 && m < infinity && is_whole(m); }
Mask is_table(Vec a, Vec m, Vec n) {
  return are_positive(a, m * a) && is_cell_count(m) && is_sample_size(n);
}
Mask is_beta_binomial(Vec a, Vec b, Vec n) {
  return are_positive(a, b, a + b) && is_sample_size(n);
}
Vec where(Mask valid, Vec values) { return select(valid, values, Vec(not_a_number)); }

// A loop that gives `kernel` an element in each lane.
template <std::size_t arity, auto kernel>
[[gnu::flatten]] void vector_loop(const double* const* arguments, double* out, std::size_t count) {
  [&]<std::size_t... k>(std::index_sequence<k...>) {
    for (std::size_t i = 0; i < count; i += lanes) {
      store(kernel(load(arguments[k] + i, count - i)...), out + i, count - i);
    }
  }(std::make_index_sequence<arity>());
}

Vec beta_kl_of(Vec a, Vec b, Vec a0, Vec b0) {
  return beta_kl({a, b, a0, b0, a0 - a, b0 - b, ratio_gap(a, b, a0, b0)},
                 are_positive(a, b, a0, b0));
}

Vec gamma_kl_of(Vec shape, Vec rate, Vec shape0, Vec rate0) {
  return where(are_positive(shape, rate, shape0, rate0), gamma_kl(shape, rate, shape0, rate0));
}

// The counts often share one law, which is then set up once.
template <bool of_cell>
[[gnu::flatten]] void logpmf_loop(const double* const* arguments, double* out, std::size_t count) {
  for (std::size_t i = 0; i < count;) {
    const auto argument = [&](std::size_t k) { return load(arguments[k] + i, count - i); };
    const Vec a = argument(1), second = argument(2), n = argument(3);
    const Mask valid = of_cell ? is_table(a, second, n) : is_beta_binomial(a, second, n);
    const BetaBinomial law(of_cell ? cell_shapes(a, second) : Shapes{a, second}, n);
    do {
      const Vec x = argument(0), value = select(x < 0.0 || x > n, Vec(-infinity), law.log_pmf(x));
      store(where(valid && is_whole(x), value), out + i, count - i);
      i += lanes;
    } while (i < count && all(argument(1) == a && argument(2) == second && argument(3) == n));
  }
}

template <bool as_log>
Vec information_of(Vec a, Vec m, Vec n) {
  const Mask valid = is_table(a, m, n), informative = valid && n >= 2.0;
  const auto or_two = [&](Vec x) { return select(informative, x, Vec(2.0)); };
  const WideProduct information = concentration_information(or_two(a), or_two(m), or_two(n));
  return where(valid, as_log ? select(informative, information.log(), Vec(-infinity))
                             : select(informative, information.value(), Vec(0.0)));
}

// A loop for the kernels that fill the lanes from one element.
template <auto kernel>
void scalar_loop(const double* const* arguments, double* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = kernel(arguments[0][i], arguments[1][i], arguments[2][i], arguments[3][i]);
  }
}

double log_tail_of(double j, double a, double m, double n) {
  return all(is_table(a, m, n) && is_whole(j)) ? log_tail(j, cell_shapes(a, m), n) : not_a_number;
}

double tail_of(double j, double a, double m, double n) { return std::exp(log_tail_of(j, a, m, n)); }

double beta_binomial_log_tail_of(double j, double a, double b, double n) {
  return all(is_beta_binomial(a, b, n) && is_whole(j)) ? log_tail(j, {a, b}, n) : not_a_number;
}

// Neighbouring elements often share their n, and then their rule.
const PredictiveRule& rule_for(double n, std::optional<PredictiveRule>& last) {
  return last && last->n() == n ? *last : last.emplace(n);
}

void distance_loop(const double* const* arguments, double* out, std::size_t count) {
  std::optional<PredictiveRule> rule;
  for (std::size_t i = 0; i < count; ++i) {
    const double a = arguments[0][i], m = arguments[1][i], n = arguments[2][i];
    out[i] = all(is_table(a, m, n)) ? reference_distance(a, m, rule_for(n, rule)) : not_a_number;
  }
}

void concentration_loop(const double* const* arguments, double* out, std::size_t count) {
  std::optional<PredictiveRule> rule;
  for (std::size_t i = 0; i < count; ++i) {
    const double m = arguments[0][i], n = arguments[1][i];
    const bool valid = all(is_cell_count(m) && is_sample_size(n));
    out[i] = valid ? optimal_concentration(m, rule_for(n, rule)) : not_a_number;
  }
}

// The entries of a row, or of a column, from one place on; the last is repeated past `count`.
Vec gather(StridedRows rows, std::size_t row, std::size_t column, bool along_row,
           std::size_t count) {
  const double* start = rows.start + static_cast<std::ptrdiff_t>(row) * rows.row_step +
                        static_cast<std::ptrdiff_t>(column) * rows.column_step;
  const std::ptrdiff_t step = along_row ? rows.column_step : rows.row_step;
  if (step == 1) return load(start, count);
  std::array<double, lanes> values{};
  for (std::size_t i = 0; i < lanes; ++i) {
    values[i] = start[static_cast<std::ptrdiff_t>(std::min(i, count - 1)) * step];
  }
  return load(values.data());
}

// Short rows take a lane each; a long row takes all the lanes.
void dirichlet_loop(StridedRows alpha, StridedRows alpha0, std::size_t columns, double* out,
                    std::size_t rows) {
  constexpr std::size_t longest_short_row = 64;
  const auto size = static_cast<double>(columns);
  const bool is_long = columns > longest_short_row;
  for (std::size_t row = 0; row < rows; row += is_long ? 1 : lanes) {
    const auto read = [&](std::size_t step) {
      const std::size_t column = is_long ? step * lanes : step;
      const std::size_t count = is_long ? columns - column : rows - row;
      return Parameters{gather(alpha, row, column, is_long, count),
                        gather(alpha0, row, column, is_long, count),
                        (is_long ? lane_numbers() : Vec(0.0)) + static_cast<double>(column)};
    };
    if (is_long) {
      out[row] = dirichlet_kl<true>(read, (columns + lanes - 1) / lanes, size).get(0);
    } else if (columns >= 2) {
      store(dirichlet_kl<false>(read, columns, size), out + row, rows - row);
    } else {  // One category is a point mass, and none is no law.
      const Mask valid = columns == 1 ? are_positive(read(0).a, read(0).a0) : Mask(false);
      store(where(valid, 0.0), out + row, rows - row);
    }
  }
}

// Each chunk starts from a tail computed on its own, so chunks are independent.
bool all_tails(double a, double m, std::span<double> out) {
  constexpr std::size_t chunk = std::size_t{1} << 18U;
  const auto n = static_cast<double>(out.size());
  if (!all(is_table(a, m, n))) return false;
  std::vector<double> bounds{1};
  for (std::size_t j = chunk; j < out.size() + chunk; j += chunk) {
    bounds.push_back(std::min(bounds.back(), tail_of(static_cast<double>(j), a, m, n)));
  }
  parallel_for(out.size(), chunk, [&](std::size_t begin, std::size_t end) {
    const std::size_t index = begin / chunk;
    fill_tails({cell_shapes(a, m), n}, begin, end, bounds[index + 1], bounds[index], out.data());
  });
  return true;
}

constexpr Kernels kernels{
    .beta_kl = vector_loop<4, beta_kl_of>,
    .gamma_kl = vector_loop<4, gamma_kl_of>,
    .cell_logpmf = logpmf_loop<true>,
    .tail = scalar_loop<tail_of>,
    .log_tail = scalar_loop<log_tail_of>,
    .beta_binomial_logpmf = logpmf_loop<false>,
    .beta_binomial_log_tail = scalar_loop<beta_binomial_log_tail_of>,
    .fisher_information = vector_loop<3, information_of<false>>,
    .log_fisher_information = vector_loop<3, information_of<true>>,
    .reference_distance = distance_loop,
    .optimal_concentration = concentration_loop,
    .dirichlet_kl = dirichlet_loop,
    .tails = all_tails,
};

}  // namespace
}  // namespace OVERALLPRIOR_ISA

template <>
const Kernels& compiled_for<Kernels, this_isa>() {
  return OVERALLPRIOR_ISA::kernels;
}

}  // namespace overallprior

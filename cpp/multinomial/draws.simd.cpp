// Dirichlet draws as normalised gamma variates. Where a sum could underflow, the variates stay
// logarithms until the greatest of their group, the seen or the empty cells, has been taken off.
//
// With few cells the lanes of a vector hold different draws; with many, different cells.
#include "multinomial/draws.hpp"

#include <vector>

#include "multinomial/draws_gamma.hpp"
#include "runtime/threads.hpp"

namespace overallprior {
namespace OVERALLPRIOR_ISA {
namespace {

constexpr std::size_t tile_size = 2048;    // variates that stay in the first-level cache
constexpr std::size_t chunk_size = 32768;  // variates that share a stream and a thread
constexpr std::size_t few_cells = tile_size / widest;

// The sum of a group's variates, as sum·exp(top).
struct Total {
  Vec top{-greatest_finite}, sum{0.0};

  void add(const Total& other) {
    const Vec new_top = max(top, other.top);
    sum = sum * vexp(top - new_top) + other.sum * vexp(other.top - new_top);
    top = new_top;
  }
};

struct Totals {
  Total seen, empty;
};

// Variates of one draw, a cell to a lane. Lanes past the end have the count -1.
struct AcrossCells {
  const double* counts;
  double* values;
  std::size_t size;
  static constexpr std::size_t step = lanes;

  Vec count(std::size_t i) const {
    if (size - i >= lanes) return load(counts + i);
    const Mask inside = lane_numbers() < static_cast<double>(size - i);
    return select(inside, load(counts + i, size - i), Vec(-1.0));
  }
  Vec get(std::size_t i) const { return load(values + i, size - i); }
  void set(std::size_t i, Vec value) const { store(value, values + i, size - i); }
  static Vec greatest(Vec x) { return {reduce_max(x)}; }
  static Vec sum(Vec x) { return {reduce_add(x)}; }
};

// Variates of several draws, a draw to a lane.
struct AcrossDraws {
  const double* counts;
  double* values;
  std::size_t size;
  static constexpr std::size_t step = 1;

  Vec count(std::size_t i) const { return {counts[i]}; }
  Vec get(std::size_t i) const { return load(values + i * widest); }
  void set(std::size_t i, Vec value) const { store(value, values + i * widest); }
  static Vec greatest(Vec x) { return x; }
  static Vec sum(Vec x) { return x; }
};

template <class Strip>
void write_shapes(Strip strip, Vec shift, Vec empty_shape) {
  for (std::size_t i = 0; i < strip.size; i += Strip::step) {
    const Vec count = strip.count(i);
    strip.set(i, select(count > 0.0, count + shift, empty_shape));
  }
}

// Turns log-variates into ratios to the top of their group, or into the logs of those ratios.
// Plain variates form one group, and stay as they are.
template <class Strip>
Totals weigh(Strip strip, const DrawRequest& request) {
  Total seen, empty;
  if (!request.needs_logs) {
    for (std::size_t i = 0; i < strip.size; i += Strip::step) {
      seen.sum += select(strip.count(i) >= 0.0, strip.get(i), Vec(0.0));
    }
    return {{Vec(0.0), Strip::sum(seen.sum)}, empty};
  }
  const bool log = request.log;
  for (std::size_t i = 0; i < strip.size; i += Strip::step) {
    const Vec count = strip.count(i), value = strip.get(i);
    seen.top = max(seen.top, select(count > 0.0, value, Vec(-infinity)));
    empty.top = max(empty.top, select(count == 0.0, value, Vec(-infinity)));
  }
  seen.top = Strip::greatest(seen.top);
  empty.top = Strip::greatest(empty.top);
  for (std::size_t i = 0; i < strip.size; i += Strip::step) {
    const Vec count = strip.count(i);
    const Vec below_top = strip.get(i) - select(count > 0.0, seen.top, empty.top);
    const Vec ratio = exp_often_zero(below_top);
    seen.sum += select(count > 0.0, ratio, Vec(0.0));
    empty.sum += select(count == 0.0, ratio, Vec(0.0));
    strip.set(i, log ? below_top : ratio);
  }
  return {{seen.top, Strip::sum(seen.sum)}, {empty.top, Strip::sum(empty.sum)}};
}

// Turns the ratios of a weighed `part` of a row into probabilities. `unseen` is the log-variate
// of the unseen total, if the request is split.
template <class Strip>
void normalise(Strip strip, const Totals& part, const Totals& row, Vec unseen,
               const DrawRequest& request) {
  if (!request.needs_logs) {
    const Vec scale = 1.0 / row.seen.sum;
    for (std::size_t i = 0; i < strip.size; i += Strip::step) strip.set(i, strip.get(i) * scale);
    return;
  }
  const bool log = request.log;
  if (!request.split()) unseen = row.empty.top + vlog(row.empty.sum);
  const Vec lead = row.seen.top - unseen;
  const Vec lesser = vexp(-abs(lead));
  const Vec sum = select(lead > 0.0, row.seen.sum + lesser, fma(row.seen.sum, lesser, Vec(1.0)));
  const Vec top = max(row.seen.top, unseen);
  Vec seen = part.seen.top - top;
  Vec empty = (unseen - top) + (part.empty.top - row.empty.top);
  seen = log ? seen - vlog(sum) : vexp(seen) / sum;
  const Vec both_sums = sum * max(row.empty.sum, Vec(1.0));  // below 1 only if all shapes are 0
  empty = log ? empty - vlog(both_sums) : vexp(empty) / both_sums;
  for (std::size_t i = 0; i < strip.size; i += Strip::step) {
    const Vec scale = select(strip.count(i) > 0.0, seen, empty);
    strip.set(i, log ? strip.get(i) + scale : strip.get(i) * scale);
  }
}

// A tile is a run of panels. A panel holds `widest` draws, cell by cell, then any unseen totals.
std::size_t panel_height(const DrawRequest& request) {
  return request.counts.size() + (request.split() ? 1 : 0);
}

void draw_tile(const DrawRequest& request, std::size_t first, std::size_t draws,
               GammaSampler& sampler, double* tile) {
  const std::size_t cells = request.counts.size(), height = panel_height(request),
                    panel = height * widest;
  const auto strip_of = [&](std::size_t i) {
    return AcrossDraws{request.counts.data(), tile + i / widest * panel + i % widest, cells};
  };
  for (std::size_t i = 0; i < round_up(draws, widest); i += lanes) {
    const std::size_t from = std::min(i, draws - 1);
    const auto of = [&](auto values) { return load(&values[first + from], draws - from); };
    write_shapes(strip_of(i), of(request.shift), of(request.empty_shape));
    if (request.split()) strip_of(i).set(cells, of(request.unseen_weight));
  }
  sampler.draw(tile, round_up(draws, widest) * height);
  for (std::size_t i = 0; i < draws; i += lanes) {
    const AcrossDraws strip = strip_of(i);
    const Totals totals = weigh(strip, request);
    normalise(strip, totals, totals, strip.get(height - 1), request);
  }
  for (std::size_t i = 0; i < draws; ++i) {
    const double* values = strip_of(i).values;
    double* row = request.out + (first + i) * cells;
    for (std::size_t cell = 0; cell < cells; ++cell) row[cell] = values[cell * widest];
  }
}

void draw_few_cells(const DrawRequest& request) {
  const std::size_t tile_draws = few_cells / panel_height(request) * widest;
  const std::size_t chunk = tile_draws * (chunk_size / tile_size);
  parallel_for(request.shift.size(), chunk, [&](std::size_t begin, std::size_t end) {
    GammaSampler sampler(request.key, begin, request.needs_logs);
    alignas(64) std::array<double, tile_size> tile{};
    for (std::size_t first = begin; first < end; first += tile_draws) {
      draw_tile(request, first, std::min(tile_draws, end - first), sampler, tile.data());
    }
  });
}

AcrossCells part_of_row(const DrawRequest& request, std::size_t draw, std::size_t part) {
  const std::size_t cells = request.counts.size(), first = part * chunk_size;
  return {&request.counts[first], request.out + draw * cells + first,
          std::min(chunk_size, cells - first)};
}

Totals draw_part(const DrawRequest& request, std::size_t draw, std::size_t part,
                 GammaSampler& sampler) {
  const AcrossCells strip = part_of_row(request, draw, part);
  write_shapes(strip, Vec(request.shift[draw]), Vec(request.empty_shape[draw]));
  sampler.draw(strip.values, strip.size);
  return weigh(strip, request);
}

void draw_many_cells(const DrawRequest& request) {
  const std::size_t chunk = chunk_size / request.counts.size();
  parallel_for(request.shift.size(), chunk, [&](std::size_t begin, std::size_t end) {
    GammaSampler sampler(request.key, begin, request.needs_logs);
    std::array<double, chunk_size / few_cells> unseen{};
    if (request.split()) {
      std::copy_n(&request.unseen_weight[begin], end - begin, unseen.begin());
      sampler.draw(unseen.data(), end - begin);
    }
    for (std::size_t draw = begin; draw < end; ++draw) {
      const Totals totals = draw_part(request, draw, 0, sampler);
      normalise(part_of_row(request, draw, 0), totals, totals, Vec(unseen[draw - begin]), request);
    }
  });
}

// Rows longer than a chunk take two passes, each shared among threads part by part.
void draw_long_rows(const DrawRequest& request) {
  const std::size_t draws = request.shift.size();
  const std::size_t parts = round_up(request.counts.size(), chunk_size) / chunk_size;
  std::vector<Totals> of_part(draws * parts), of_row(draws);
  parallel_for(of_part.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    GammaSampler sampler(request.key, i, request.needs_logs);
    of_part[i] = draw_part(request, i / parts, i % parts, sampler);
  });
  for (std::size_t i = 0; i < of_part.size(); ++i) {
    of_row[i / parts].seen.add(of_part[i].seen);
    of_row[i / parts].empty.add(of_part[i].empty);
  }
  std::vector<double> unseen(request.unseen_weight.begin(), request.unseen_weight.end());
  GammaSampler(request.key, of_part.size(), true).draw(unseen.data(), unseen.size());
  unseen.resize(draws);
  parallel_for(of_part.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    const std::size_t draw = i / parts;
    normalise(part_of_row(request, draw, i % parts), of_part[i], of_row[draw], Vec(unseen[draw]),
              request);
  });
}

void draw(const DrawRequest& request) {
  if (request.counts.size() < few_cells) return draw_few_cells(request);
  if (request.counts.size() <= chunk_size) return draw_many_cells(request);
  draw_long_rows(request);
}

}  // namespace
}  // namespace OVERALLPRIOR_ISA

template <>
const DrawKernels& compiled_for<DrawKernels, this_isa>() {
  static constexpr DrawKernels kernels{&OVERALLPRIOR_ISA::draw};
  return kernels;
}

}  // namespace overallprior

#include "models/kernels.hpp"

#include <cmath>

#include "models/beta_moment.hpp"
#include "multinomial/draws_gamma.hpp"
#include "runtime/threads.hpp"
#include "special/gamma.hpp"

namespace overallprior {
namespace OVERALLPRIOR_ISA {
namespace {

constexpr std::size_t chunk_size = 32768;  // evaluations that share a thread, and a random stream

template <Vec (*function)(Vec)>
void map(std::span<const double> in, std::span<double> out) {
  for (std::size_t i = 0; i < in.size(); i += lanes) {
    store(function(load(&in[i], in.size() - i)), &out[i], in.size() - i);
  }
}

void draw_normals(UniformStream uniforms, std::span<double> out) {
  std::array<double, 256> block{};
  for (std::size_t first = 0; first < out.size(); first += block.size()) {
    const std::size_t count = std::min(block.size(), out.size() - first);
    fill_normals(uniforms, block.data(), count);
    std::copy_n(block.begin(), count, &out[first]);
  }
}

void draw_means(const MeansRequest& request) {
  const std::size_t cells = request.x.size();
  parallel_for(request.out.size(), chunk_size, [&](std::size_t begin, std::size_t end) {
    draw_normals(UniformStream(request.key, begin), request.out.subspan(begin, end - begin));
    for (std::size_t row = begin / cells; row * cells < end; ++row) {
      const double slope = request.unit * request.kept[row];
      const double spread = request.unit * std::sqrt(request.kept[row]);
      const std::size_t first = row * cells, last = std::min(end, first + cells);
      for (std::size_t i = std::max(begin, first); i < last; ++i) {
        request.out[i] = slope * request.x[i - first] + spread * request.out[i];
      }
    }
  });
}

void log_product_moment(const BetaFactors& factors, std::span<const std::complex<double>> gaps,
                        std::span<std::complex<double>> out) {
  const std::size_t chunk = round_up(1 + chunk_size / (1 + factors.a.size()), widest);
  parallel_for(gaps.size(), chunk, [&](std::size_t begin, std::size_t end) {
    std::array<std::complex<double>, lanes> padded{};
    for (std::size_t i = begin; i < end; i += lanes) {
      const std::size_t count = std::min(lanes, end - i);
      for (std::size_t k = 0; k < lanes; ++k) padded[k] = gaps[i + std::min(k, count - 1)];
      const Complex gap = Complex::load_unaligned(padded.data()), s = plus(gap, -factors.least);
      Complex sum(Vec(0.0), Vec(0.0));
      for (std::size_t j = 0; j < factors.a.size(); ++j) {
        const double a = factors.a[j];
        const Complex term = log_beta_moment(a, factors.b[j], s, plus(gap, a - factors.least));
        sum += scaled(term, Vec(factors.repeats[j]));
      }
      sum.store_unaligned(padded.data());
      std::copy_n(padded.begin(), count, &out[i]);
    }
  });
}

}  // namespace
}  // namespace OVERALLPRIOR_ISA

template <>
const ModelKernels& compiled_for<ModelKernels, this_isa>() {
  using namespace OVERALLPRIOR_ISA;
  static constexpr ModelKernels kernels{&map<stirling_remainder>, &map<scaled_trigamma_excess>,
                                        &draw_means, &log_product_moment};
  return kernels;
}

}  // namespace overallprior

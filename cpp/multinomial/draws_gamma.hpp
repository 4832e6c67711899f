// A vectorised sampler of gamma variates or their logarithms, for any finite shape.
//
// Marsaglia and Tsang (2000) at shape + 1 where the shape is below 1, then times U^(1/shape). A
// proposal is accepted when an exponential variate exceeds its cost. The surplus is again
// exponential, and independent of the proposal, so it serves as -log U.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "multinomial/draws.hpp"
#include "special/elementary.hpp"

namespace overallprior::OVERALLPRIOR_ISA {

// Random numbers are dealt in groups of this many under every instruction set, so that the sets
// agree on a draw up to rounding.
constexpr std::size_t widest = 8;

constexpr std::size_t round_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit * unit;
}

// exp(x). Tiny shapes make most results 0, and reaching 0 by underflow is slow.
inline Vec exp_often_zero(Vec x) {
  const Mask zero = x < -746.0;
  return select(zero, Vec(0.0), vexp(select(zero, Vec(0.0), x)));
}

// Eight interleaved xoshiro256++ generators (Blackman and Vigna 2021), seeded through SplitMix64.
class UniformStream {
 public:
  UniformStream(const DrawKey& key, std::uint64_t number) {
    for (std::size_t word = 0; word < key.size(); ++word) {
      for (std::size_t lane = 0; lane < widest; ++lane) {
        std::uint64_t z = key[word] + 0x9e3779b97f4a7c15 * (number * widest + lane);
        z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
        state_[word][lane] = z ^ (z >> 31U);
      }
    }
  }

  // Multiples of 2^-52 in (0, 1]; count is a multiple of `widest`.
  void fill(double* out, std::size_t count) {
    using Bits = xsimd::batch<std::uint64_t>;
    const auto rotate = [](Bits x, int by) { return (x << by) | (x >> (64 - by)); };
    for (std::size_t lane = 0; lane < widest; lane += lanes) {
      std::array<Bits, 4> s{};
      for (std::size_t word = 0; word < 4; ++word) {
        s[word] = Bits::load_unaligned(&state_[word][lane]);
      }
      for (std::size_t i = lane; i < count; i += widest) {
        const Bits bits = rotate(s[0] + s[3], 23) + s[0];
        store(2.0 - xsimd::bitwise_cast<double>((bits >> 12) | Bits(0x3ffULL << 52U)), out + i);
        const Bits shifted = s[1] << 17;
        s[2] ^= s[0];
        s[3] ^= s[1];
        s[1] ^= s[2];
        s[0] ^= s[3];
        s[2] ^= shifted;
        s[3] = rotate(s[3], 45);
      }
      for (std::size_t word = 0; word < 4; ++word) s[word].store_unaligned(&state_[word][lane]);
    }
  }

 private:
  std::array<std::array<std::uint64_t, widest>, 4> state_{};
};

// Taylor coefficients in x² of cos x (first = 0) or sin(x)/x (first = 1); the first term left
// out is below 2e-17 for |x| <= π/2.
constexpr std::array<double, 11> trigonometric_terms(int first) {
  std::array<double, 11> terms{1};
  for (int k = 1; k < 11; ++k) terms[k] = -terms[k - 1] / ((2 * k + first - 1) * (2 * k + first));
  return terms;
}

// Box and Muller's transform, by the half angle. Fills `count` rounded up to 2 * `widest`.
inline void fill_normals(UniformStream& uniforms, double* out, std::size_t count) {
  constexpr auto cosine_terms = trigonometric_terms(0), sine_terms = trigonometric_terms(1);
  const std::size_t half = round_up(count, 2 * widest) / 2;
  uniforms.fill(out, 2 * half);
  for (std::size_t i = 0; i < half; i += lanes) {
    store(sqrt(-2.0 * vlog(load(&out[i]))), &out[i]);
  }
  for (std::size_t i = 0; i < half; i += lanes) {
    const Vec radius = load(&out[i]);
    const Vec angle = (load(&out[half + i]) - 0.5) * std::numbers::pi;
    const Vec sine = angle * polynomial(angle * angle, sine_terms);
    const Vec chord = (radius + radius) * sine;
    store(fnma(chord, sine, radius), &out[i]);
    store(chord * polynomial(angle * angle, cosine_terms), &out[half + i]);
  }
}

class GammaSampler {
 public:
  GammaSampler(const DrawKey& key, std::uint64_t stream, bool logs)
      : uniforms_(key, stream), logs_(logs) {}

  // Replaces each shape by a variate or its log. Shape 0 gives the variate 0. Other shapes below
  // `least_shape` are raised to it, which keeps the log finite.
  void draw(double* values, std::size_t count) {
    for (std::size_t begin = 0; begin < count; begin += block) {
      const std::size_t size = std::min(block, count - begin);
      while (waiting_ > block / 2) retry();
      propose(values + begin, size);
      for_each_refused(size, [&](std::size_t i) { queue_[waiting_++] = values + begin + i; });
    }
    while (waiting_ > 0) retry();
  }

 private:
  static constexpr std::size_t block = 256;
  static constexpr std::size_t word_bits = 64;
  static constexpr double least_shape = 1e-300;

  // One proposal for each of at most `block` shapes. A refused one leaves its shape in place and
  // sets its bit. The loops are short so that the processor overlaps their iterations.
  void propose(double* values, std::size_t count) {
    const auto centre = [](Vec shape) {
      return shape + select(shape < 1.0, Vec(2.0 / 3), Vec(-1.0 / 3));
    };
    fill_normals(uniforms_, normals_.data(), count);
    uniforms_.fill(surplus_.data(), round_up(count, widest));
    Mask boosted(false);
    for (std::size_t i = 0; i < count; i += lanes) {
      const Vec shape = load(values + i, count - i);
      const Vec d = centre(shape);
      boosted = boosted || shape < 1.0;
      store(fma(load(&normals_[i]) / sqrt(d), Vec(1.0 / 3), Vec(1.0)), &normals_[i]);
    }
    for (std::size_t i = 0; i < count; i += lanes) {
      store(vlog(load(&surplus_[i])), &surplus_[i]);
    }
    // The proposal is d·root³. Its cost is d·(y³ - 3y²/2 + 3(y - log root)) with y = root - 1,
    // in error by about ε·√d. Where root <= 0 the surplus is -inf or NaN, and so refused.
    for (std::size_t i = 0; i < count; i += lanes) {
      const Vec d = centre(load(values + i, count - i));
      const Vec root = load(&normals_[i]);
      const Vec y = root - 1.0;
      const Vec cost = fma(y * y, y - 1.5, 3.0 * (y - vlog(root)));
      store(fnma(d, cost, -load(&surplus_[i])), &surplus_[i]);
      store(d * root * (root * root), &normals_[i]);
    }
    const auto log_boost = [](Vec shape, Vec surplus) {
      const Vec divisor = select(shape > 0.0, max(shape, Vec(least_shape)), Vec(0.0));
      return select(shape < 1.0, -surplus / divisor, Vec(0.0));
    };
    if (logs_) {
      settle(values, count,
             [&](Vec x, Vec shape, Vec surplus) { return vlog(x) + log_boost(shape, surplus); });
    } else if (any(boosted)) {
      settle(values, count, [&](Vec x, Vec shape, Vec surplus) {
        return x * exp_often_zero(log_boost(shape, surplus));
      });
    } else {
      settle(values, count, [](Vec x, Vec /*shape*/, Vec /*surplus*/) { return x; });
    }
  }

  template <class Finish>
  void settle(double* values, std::size_t count, Finish finish) {
    refused_.fill(0);
    for (std::size_t i = 0; i < count; i += lanes) {
      const Vec shape = load(values + i, count - i);
      const Vec surplus = load(&surplus_[i]);
      const Vec variate = finish(load(&normals_[i]), shape, surplus);
      const Mask refused = !(surplus > 0.0);
      store(select(refused, shape, variate), values + i, count - i);
      refused_[i / word_bits] |= refused.mask() << (i % word_bits);
    }
  }

  template <class Visit>
  void for_each_refused(std::size_t count, Visit visit) const {
    for (std::size_t first = 0; first < count; first += word_bits) {
      for (std::uint64_t bits = refused_[first / word_bits]; bits != 0; bits &= bits - 1) {
        if (const std::size_t i = first + std::countr_zero(bits); i < count) visit(i);
      }
    }
  }

  // Proposes again for the last `block` places in the queue, and keeps those refused.
  void retry() {
    const std::size_t count = std::min(waiting_, block);
    waiting_ -= count;
    double* const* places = &queue_[waiting_];
    for (std::size_t i = 0; i < count; ++i) retried_[i] = *places[i];
    propose(retried_.data(), count);
    for (std::size_t i = 0; i < count; ++i) *places[i] = retried_[i];
    for_each_refused(count, [&](std::size_t i) { queue_[waiting_++] = places[i]; });
  }

  UniformStream uniforms_;
  bool logs_;
  alignas(64) std::array<double, block> normals_{}, surplus_{}, retried_{};
  std::array<std::uint64_t, block / word_bits> refused_{};
  std::array<double*, block + block / 2> queue_{};
  std::size_t waiting_ = 0;
};

}  // namespace overallprior::OVERALLPRIOR_ISA

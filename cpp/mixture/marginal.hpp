// Probabilities, quantiles and modes of beta mixtures that share one mixing law.
#pragma once

#include <cstdint>
#include <memory>

#include "mixture/density.hpp"
#include "mixture/finite.hpp"
#include "quadrature/law.hpp"

namespace overallprior::mixture {

// One mixture, with the tables made for it so far. Safe to use from many threads.
class Marginal {
 public:
  Marginal(const Mixing& mixing, Offsets offsets);

  // For an interval, `out` holds the lower ends and then the upper ends.
  void answer(Query query, std::span<const double> points, std::span<double> out);
  double mode();  // as log odds

 private:
  [[nodiscard]] quadrature::LogDensity density() const;
  [[nodiscard]] double position(double theta) const;
  [[nodiscard]] double log_odds(double u) const;
  [[nodiscard]] double log_jacobian(double u) const;

  const Mixing& mixing_;
  Offsets offsets_;
  Frame frame_;
  quadrature::Law law_;
};

// The distinct mixtures among many pairs of offsets. If they are few, their tables are kept.
class Marginals {
 public:
  // Writes the number of each pair's mixture to `numbers`.
  Marginals(std::vector<MixingPanel> panels, double cells, std::span<const double> alpha_offsets,
            std::span<const double> beta_offsets, std::span<std::int64_t> numbers);

  [[nodiscard]] std::size_t size() const { return offsets_.size(); }
  // Mixture i answers for points [starts[i], starts[i + 1]), and for an interval fills twice that.
  void answer(Query query, std::span<const std::int64_t> starts, std::span<const double> points,
              std::span<double> out);
  void modes(std::span<double> out);
  void moments(std::span<double> means, std::span<double> deviations) const;

 private:
  std::shared_ptr<Marginal> marginal(std::size_t i);
  [[nodiscard]] std::size_t chunk() const;

  Mixing mixing_;
  std::vector<Offsets> offsets_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Marginal>> kept_;
};

}  // namespace overallprior::mixture

#include "quadrature/survey.hpp"

#include <algorithm>
#include <stdexcept>

namespace overallprior::quadrature {
namespace {

constexpr double farthest = 1e307;
constexpr double shoulder = 2;  // the fall in log density that sets the first panel's width

struct Point {
  double u;
  double value;
};

class Surveyor {
 public:
  Surveyor(const LogDensity& log_density, const Domain& domain)
      : log_density_(log_density), domain_(domain), centre_(domain.centre) {
    const auto [lower, upper] = domain.bounds;
    scale_ = std::min(domain.scale, upper / 8 - lower / 8);
    if (centre_ <= lower) centre_ = lower + std::max(scale_, 4 * epsilon * std::abs(lower));
    if (centre_ >= upper) centre_ = upper - std::max(scale_, 4 * epsilon * std::abs(upper));
    scale_ = std::max(scale_, 4 * epsilon * std::abs(centre_));
  }

  Survey run() {
    std::vector<double> first{centre_};
    for (const double step : {1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0}) {
      first.insert(first.end(), {centre_ - step * scale_, centre_ + step * scale_});
    }
    for (const double point : domain_.breaks) {
      first.insert(first.end(), {point - scale_ / 64, point + scale_ / 64});
    }
    insert(evaluate(first));
    walk_out(-1);
    walk_out(1);
    if (points_.empty() || best()->value == -infinity) {
      throw std::domain_error("the log density is not finite anywhere near the given centre");
    }
    zoom();
    Survey found{best()->u, {}};
    lay_edges(-1, found.edges);
    found.edges.push_back(found.peak);
    lay_edges(1, found.edges);
    found.edges.insert(found.edges.end(), domain_.breaks.begin(), domain_.breaks.end());
    std::ranges::sort(found.edges);
    found.edges.erase(std::unique(found.edges.begin(), found.edges.end()), found.edges.end());
    return found;
  }

 private:
  [[nodiscard]] double bound(int sign) const {
    return sign < 0 ? domain_.bounds.lower : domain_.bounds.upper;
  }
  [[nodiscard]] double depth(int sign) const {
    return sign < 0 ? domain_.lower_depth : domain_.upper_depth;
  }
  [[nodiscard]] std::vector<Point>::const_iterator best() const {
    return std::ranges::max_element(points_, {}, &Point::value);
  }

  [[nodiscard]] std::vector<Point> evaluate(std::vector<double> where) const {
    std::erase_if(where, [&](double u) {
      return !(u > bound(-1) && u < bound(1) && std::abs(u) < farthest);
    });
    std::vector<double> values(where.size());
    if (!where.empty()) log_density_(where, values);
    std::vector<Point> found(where.size());
    for (std::size_t i = 0; i < where.size(); ++i) {
      found[i] = {where[i], std::isfinite(values[i]) ? values[i] : -infinity};
    }
    return found;
  }

  void insert(const std::vector<Point>& more) {
    points_.insert(points_.end(), more.begin(), more.end());
    std::ranges::sort(points_, {}, &Point::u);
    const auto repeats = std::ranges::unique(points_, {}, &Point::u);
    points_.erase(repeats.begin(), repeats.end());
  }

  // Log of a rough lower bound on the mass, less the highest log density.
  [[nodiscard]] double log_breadth() const {
    const auto top = best();
    double gap = scale_;
    if (top != points_.begin()) gap = top->u - (top - 1)->u;
    if (top + 1 != points_.end()) gap = std::min(gap, (top + 1)->u - top->u);
    return std::log(gap);
  }

  // How many e-folds the mass around a point lies below the mass around the top.
  static double fall(Point point, Point top, double breadth) {
    return top.value - point.value - std::max(std::log(std::abs(point.u - top.u)) - breadth, 0.0);
  }

  // Doubles the distance until the density is negligible. Values past that point are not used:
  // a formula may be mere rounding error out there.
  void walk_out(int sign) {
    for (std::size_t batch = 4; !points_.empty(); batch *= 2) {
      Point last = sign < 0 ? points_.front() : points_.back();
      Point top = *best();
      const double breadth = log_breadth();
      if (fall(last, top, breadth) > depth(sign)) return;
      std::vector<double> where(batch);
      double distance = std::max(sign * (last.u - centre_), scale_);
      for (double& u : where) u = centre_ + sign * (distance *= 2);
      std::vector<Point> found = evaluate(where);
      for (std::size_t i = 0; i < found.size(); ++i) {
        last = found[i];
        if (last.value > top.value) top = last;
        if (fall(last, top, breadth) > depth(sign)) found.resize(i + 1);
      }
      insert(found);
      if (found.size() == batch) continue;
      if (std::isinf(bound(sign)) && fall(last, top, breadth) < 20) {
        throw std::domain_error("the density does not fall off: its integral is infinite");
      }
      return;
    }
  }

  // Closes in on the highest point until its neighbours lie on the shoulders of the peak.
  void zoom() {
    for (int round = 0; round < 360; ++round) {
      const auto top = best();
      std::vector<double> where;
      bool steep = false;
      for (const int sign : {-1, 1}) {
        if (sign < 0 ? top == points_.begin() : top + 1 == points_.end()) continue;
        const Point beside = *(top + sign);
        const double gap = beside.u - top->u;
        if (std::abs(gap) < 16 * epsilon * std::abs(top->u) + 1e-300) continue;
        steep = steep || top->value - beside.value > 2 * shoulder;
        for (int k = 1; k < 8; ++k) where.push_back(top->u + gap * k / 8);
      }
      if (!steep) return;
      insert(evaluate(where));
    }
  }

  void lay_edges(int sign, std::vector<double>& edges) const {
    const Point top = *best();
    const double breadth = log_breadth();
    const auto count = static_cast<std::ptrdiff_t>(points_.size());
    double width = 0;
    double end = bound(sign);
    bool ended = false;
    for (auto i = best() - points_.begin() + sign; i >= 0 && i < count; i += sign) {
      const Point point = points_[static_cast<std::size_t>(i)];
      if (width == 0 && top.value - point.value > 0.9 * shoulder) width = std::abs(point.u - top.u);
      const bool beyond = fall(point, top, breadth) > depth(sign);
      if (!beyond || !ended) end = beyond ? point.u : bound(sign);
      ended = beyond;
    }
    end = std::clamp(end, -farthest, farthest);
    while (width > 0 && 1.25 * width < sign * (end - top.u)) {
      edges.push_back(top.u + sign * width);
      width *= 2;
    }
    edges.push_back(end);
  }

  const LogDensity& log_density_;
  const Domain& domain_;
  double centre_;
  double scale_;
  std::vector<Point> points_;  // ascending
};

}  // namespace

Survey survey(const LogDensity& log_density, const Domain& domain) {
  return Surveyor(log_density, domain).run();
}

}  // namespace overallprior::quadrature

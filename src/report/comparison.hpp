#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

// Telling noisy alternatives apart. All samples are above zero, and their noise is taken to be relative, so
// the arithmetic is done on logarithms. A `noise` of 0.05 is a standard deviation of about 5%.
namespace numawise {

/// The typical size of some samples, such as times, or the ratios of runs that were made side by side.
struct Estimate {
  double median = 0;
  /// The two ends of its 95% confidence interval. Fewer than three samples give none.
  std::optional<std::vector<double>> ci95{};
  std::size_t samples = 0;

  [[nodiscard]] std::optional<std::pair<double, double>> interval() const;

  static void map_json(auto& json, auto& self) {
    json("median", self.median);
    json("ci95", self.ci95);
    json("samples", self.samples);
  }
};

/// There must be at least one sample.
Estimate estimate_of(const std::vector<double>& samples);

/// Student's interval around the mean without the highest and the lowest sixth of the samples (Tukey and
/// McLaughlin). So it needs only three samples, and from six on it withstands an outlier.
std::optional<std::pair<double, double>> confidence_interval(const std::vector<double>& samples,
                                                             double confidence);

/// From each alternative's samples in the order of time. Outliers and slow drift hardly change it. While
/// there are few repeats, it stays near a cautious guess.
double noise_of(std::span<const std::vector<double>> series);

/// Finds the entrant with the lowest cost in few samples. The caller measures those that undecided() names,
/// in a new order each round so that drift hits all alike, until none is left.
///
/// The leader's own samples flatter it, since they are why it leads. Measure it afresh to report a gain.
class Race {
 public:
  /// Differences below this share are not worth more samples.
  static constexpr double indifference = 0.01;

  /// Entrant 0 is the present choice. It stays the leader unless another is better by `head_start`.
  explicit Race(std::size_t entrants, double head_start = 0);

  /// Entrants are compared in the rounds that they share, so drift between rounds does no harm.
  void add(std::size_t entrant, std::size_t round, double cost);
  void withdraw(std::size_t entrant);

  /// The entrants that have samples, the leader first.
  [[nodiscard]] std::vector<std::size_t> ranking(double noise) const;
  /// Those without a sample, and the leader with all that may yet beat it, but at most `most` of these. An
  /// entrant that has been left out comes back if the noise turns out to be larger.
  [[nodiscard]] std::vector<std::size_t> undecided(double noise, std::size_t most) const;

  struct Gap {
    double size = 0;  ///< The logarithm of the ratio of two costs.
    double error = 0;
  };
  /// How far an entrant is behind another. Both must have samples.
  [[nodiscard]] Gap gap(std::size_t entrant, std::size_t other, double noise) const;

 private:
  struct Entrant {
    std::vector<std::optional<double>> logs{};  ///< By round.
    std::size_t samples = 0;
    double lowest = 0;
    bool is_withdrawn = false;
  };

  std::vector<Entrant> entrants_;
  double head_start_;
};

}  // namespace numawise

#pragma once

#include <algorithm>
#include <cmath>

namespace numawise {

/// Beats at whole multiples of a period after its start, so that lateness does not add up.
class Metronome {
 public:
  Metronome(double start, double period) : start_(start), period_(period), next_(start + period) {}

  /// Whether a beat is due. Those that were missed count as one.
  bool beats(double now) {
    if (now < next_) return false;
    next_ = start_ + period_ * (std::floor((now - start_) / period_ + 1e-9) + 1);
    return true;
  }

  /// At most an hour, which any timer can hold.
  [[nodiscard]] double seconds_to_beat(double now) const { return std::clamp(next_ - now, 0.0, 3600.0); }

 private:
  double start_;
  double period_;
  double next_;
};

}  // namespace numawise

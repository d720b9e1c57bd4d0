#include "topology/nominal_clock.hpp"

#include <cmath>

#include "base/clock.hpp"
#include "base/system_files.hpp"

namespace numawise {

TickMark TickMark::now() {
  // The narrowest of a few brackets, since an interruption may fall into any one.
  TickMark best;
  double narrowest = HUGE_VAL;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const double before = monotonic_seconds();
    const std::uint64_t ticks = read_ticks();
    const double width = monotonic_seconds() - before;
    if (width < narrowest) best = {ticks, before + width / 2};
    narrowest = std::fmin(narrowest, width);
  }
  return best;
}

double TickMark::ticks_per_second_since() const {
  TickMark later = now();
  while (later.seconds - seconds < 1e-4) later = now();
  return static_cast<double>(later.ticks - ticks) / (later.seconds - seconds);
}

Reading nominal_clock_hz() {
#if defined(__x86_64__)
  return Reading::of(std::round(TickMark::now().ticks_per_second_since() / 1e6) * 1e6);
#else
  const auto megahertz = read_system_number("/sys/devices/system/cpu/cpu0/acpi_cppc/nominal_freq");
  if (megahertz > 0) return Reading::of(static_cast<double>(*megahertz) * 1e6);
  return Reading::missing("the firmware declares no nominal clock");
#endif
}

}  // namespace numawise

#include "workloads/disturbance.hpp"

#include "base/format.hpp"
#include "report/cell.hpp"

namespace numawise {

std::optional<std::string> noise_warning(const Summary& samples) {
  constexpr double most_spread = 0.1;
  if (samples.p75 - samples.p25 <= most_spread * samples.median) return std::nullopt;
  return text("the samples are noisy: their middle half spans {} of the median; take more or longer ones",
              Cell::percent((samples.p75 - samples.p25) / samples.median).shown);
}

}  // namespace numawise

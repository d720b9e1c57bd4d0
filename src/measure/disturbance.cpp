#include "measure/disturbance.hpp"

#include <sys/resource.h>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "counters/measurement.hpp"
#include "measure/troubles.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

CpuTimes whole_machine() {
  CpuTimes sum;
  for (const auto& [cpu, times] : read_cpu_times())
    sum = {sum.busy_seconds + times.busy_seconds, sum.stolen_seconds + times.stolen_seconds};
  return sum;
}

double own_cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return cpu_seconds(usage);
}

}  // namespace

BusyWatch::BusyWatch()
    : machine_(whole_machine()), own_seconds_(own_cpu_seconds()), started_at_(monotonic_seconds()) {}

std::optional<std::string> BusyWatch::warning() const {
  const CpuTimes now = whole_machine();
  const double seconds = monotonic_seconds() - started_at_;
  const double own = own_cpu_seconds() - own_seconds_;
  // The kernel's figures move in ticks, so each CPU that bench keeps busy may be off by one or two.
  const double slack = 0.03 + 0.02 * own / seconds;
  const double others = now.busy_seconds - machine_.busy_seconds - own;
  if (others > slack + seconds / 4)
    return text("{}: other programs used {} CPUs meanwhile", busy_trouble,
                Cell::fixed(others / seconds, 1).shown);
  const double stolen = now.stolen_seconds - machine_.stolen_seconds;
  if (stolen > slack + own / 10)
    return text("{}: its hypervisor took {} CPUs away meanwhile", busy_trouble,
                Cell::fixed(stolen / seconds, 1).shown);
  return std::nullopt;
}

std::optional<std::string> noise_warning(const Summary& samples) {
  constexpr double most_spread = 0.1;
  if (samples.p75 - samples.p25 <= most_spread * samples.median) return std::nullopt;
  return text("the samples are noisy: their middle half spans {} of the median; take more or longer ones",
              Cell::percent((samples.p75 - samples.p25) / samples.median).shown);
}

}  // namespace numawise

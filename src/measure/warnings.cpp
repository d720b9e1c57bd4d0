#include "measure/warnings.hpp"

#include <sys/resource.h>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "counters/measurement.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

/// By kind. In files without "warning_kinds" these words tell the kind, so they must stay.
constexpr std::array<std::string_view, 2> warning_headlines{"the machine is busy", "the samples are noisy"};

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

Warning Warning::of(Kind kind, const std::string& details) {
  return {kind, Warning{kind}.headline() + ": " + details};
}

std::string Warning::headline() const {
  return kind == Kind::other ? text : std::string(warning_headlines.at(static_cast<std::size_t>(kind)));
}

Warning::Kind Warning::kind_of_text(std::string_view warning) {
  for (const Kind each : {Kind::busy, Kind::noisy}) {
    if (warning.starts_with(Warning{each}.headline())) return each;
  }
  return Kind::other;
}

BusyWatch::BusyWatch()
    : machine_(whole_machine()), own_seconds_(own_cpu_seconds()), started_at_(monotonic_seconds()) {}

std::optional<Warning> BusyWatch::warning() const {
  const CpuTimes now = whole_machine();
  const double seconds = monotonic_seconds() - started_at_;
  const double own = own_cpu_seconds() - own_seconds_;
  // The kernel's figures move in ticks, so each CPU that bench keeps busy may be off by one or two.
  const double slack = 0.03 + 0.02 * own / seconds;
  const double others = now.busy_seconds - machine_.busy_seconds - own;
  if (others > slack + seconds / 4)
    return Warning::of(Warning::Kind::busy,
                       text("other programs used {} CPUs meanwhile", Cell::fixed(others / seconds, 1).shown));
  const double stolen = now.stolen_seconds - machine_.stolen_seconds;
  if (stolen > slack + own / 10)
    return Warning::of(Warning::Kind::busy, text("its hypervisor took {} CPUs away meanwhile",
                                                 Cell::fixed(stolen / seconds, 1).shown));
  return std::nullopt;
}

std::optional<Warning> noise_warning(const Summary& samples) {
  constexpr double most_spread = 0.1;
  if (samples.p75 - samples.p25 <= most_spread * samples.median) return std::nullopt;
  return Warning::of(Warning::Kind::noisy,
                     text("their middle half spans {} of the median; take more or longer ones",
                          Cell::percent((samples.p75 - samples.p25) / samples.median).shown));
}

}  // namespace numawise

#include "counters/count.hpp"

#include <algorithm>
#include <cmath>

namespace numawise {

Columns::Columns(const CpuList& measured) {
  IdSet seen;
  for (const int cpu : measured) {
    if (!seen.contains(cpu)) cpus.push_back(cpu);
    seen.insert(cpu);
  }
}

Columns::Columns(const CpuList& measured, const Topology& topology) : Columns(measured) {
  for (const Cpu& cpu : topology.cpus) socket_of_cpu[cpu.id] = cpu.socket;
}

bool Columns::opens_socket(std::size_t column) const {
  for (std::size_t earlier = 0; earlier < column; ++earlier) {
    if (socket(earlier) == socket(column)) return false;
  }
  return !counted_elsewhere.contains(socket(column));
}

Count& Count::operator+=(const Count& term) {
  if (term.is_absent()) return *this;
  if (is_absent() || (reading.value && !term.reading.value)) return *this = term;
  if (reading.value) *reading.value += *term.reading.value;
  coverage = std::min(coverage, term.coverage);
  return *this;
}

Count scale_count(const RawCount& raw, std::uint64_t present_ns, double scale) {
  // Two counters are switched a moment apart, which is no reason to scale an exact count.
  constexpr double full_coverage = 0.995;
  const auto value = static_cast<double>(raw.value);
  const auto running = static_cast<double>(raw.running_ns);
  const auto present = static_cast<double>(present_ns);
  if (running >= full_coverage * present) return {Reading::of(value * scale)};
  if (running == 0) return {Reading::missing(never_counted_reason), 0};
  return {Reading::of(std::round(value * present / running) * scale), running / present};
}

}  // namespace numawise

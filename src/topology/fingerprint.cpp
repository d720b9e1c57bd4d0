#include "topology/fingerprint.hpp"

#include <bit>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// The kernel reports a few percent less than is installed, and not the same on each boot. Installed sizes
/// are 4, 5, 6 or 7 times a power of two, so rounding up to those never falls on a boundary.
std::uint64_t installed_bytes(std::uint64_t reported) {
  const std::uint64_t lowered = reported - reported / 128;
  const std::uint64_t step = std::max<std::uint64_t>(1, std::bit_floor(lowered) / 4);
  return (lowered + step - 1) / step * step;
}

}  // namespace

// People store fingerprints: any change to this description changes them all.
std::string fingerprint(const Topology& topology) {
  std::string facts = text("{}\n{}\n", topology.cpu_name.value_or(""), topology.cpu_type.value_or(""));
  for (const Cpu& cpu : topology.cpus) {
    facts += text("cpu {} {} {} {} {}\n", cpu.id, cpu.core, cpu.die, cpu.socket, cpu.numa);
  }
  for (const Cache& cache : topology.caches) {
    if (cache.type == CacheType::instruction) continue;
    facts += text("cache {} {} {}\n", cache.level, cache.size_bytes.value_or(0), cache.cpus.to_list());
  }
  for (const NumaNode& node : topology.nodes) {
    facts += text("node {} {}", node.id, installed_bytes(node.memory_bytes.value_or(0)));
    for (const auto& [other, distance] : node.distances)
      facts += other == node.id ? "" : text(" {}", distance);
    facts += '\n';
  }
  return text("{:016x}", fnv1a(facts));
}

}  // namespace numawise

#include "memory/capacity.hpp"

#include <algorithm>

#include "base/cgroups.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/policy.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

struct CgroupFiles {
  std::string_view limit;
  std::string_view usage;
  std::string_view statistics_prefix;
};
constexpr CgroupFiles version1{"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"};
constexpr CgroupFiles version2{"memory.max", "memory.current", ""};

std::optional<std::uint64_t> headroom_of(const Cgroup& cgroup) {
  const CgroupFiles& files = cgroup.is_version2 ? version2 : version1;
  const auto path = [&](std::string_view file) { return text("{}/{}", cgroup.directory, file); };
  std::optional<std::int64_t> limit = read_system_number(path(files.limit));
  // Above this one a job is not killed, but slowed to a crawl.
  if (const auto high = read_system_number(path("memory.high")))
    limit = std::min(*high, limit.value_or(*high));
  if (!limit) return std::nullopt;
  const std::string statistics = read_system_text(path("memory.stat")).value_or("");
  auto used = static_cast<std::uint64_t>(read_system_number(path(files.usage)).value_or(0));
  for (const char* cache : {"active_file", "inactive_file"}) {
    used -=
        std::min(used, field_number(statistics, text("{}{}", files.statistics_prefix, cache)).value_or(0));
  }
  return static_cast<std::uint64_t>(*limit) - std::min(used, static_cast<std::uint64_t>(*limit));
}

std::optional<std::uint64_t> available_on(const NodeSet& nodes) {
  std::uint64_t bytes = 0;
  for (const int node : nodes) {
    const std::optional<NodeMemory> memory = read_node_memory(node);
    if (!memory) return std::nullopt;
    bytes += memory->free_bytes + memory->cache_bytes;
  }
  return bytes;
}

}  // namespace

std::optional<NodeMemory> read_node_memory(int node) {
  const auto table = read_system_text(text("/sys/devices/system/node/node{}/meminfo", node));
  if (!table) return std::nullopt;
  const auto field = [&](const char* key) { return field_number(*table, key).value_or(0); };
  // "Mapped" includes shared memory, which is no part of the file lists.
  return NodeMemory{field("MemFree"), field("Active(file)") + field("Inactive(file)"),
                    field("Mapped") - std::min(field("Mapped"), field("Shmem"))};
}

std::optional<std::uint64_t> cgroup_headroom_bytes() {
  std::optional<std::uint64_t> least;
  for (const Cgroup& cgroup : cgroups_of("self", "memory")) {
    const std::optional<std::uint64_t> headroom = headroom_of(cgroup);
    if (headroom && (!least || *headroom < *least)) least = headroom;
  }
  return least;
}

void check_fits(std::uint64_t size_bytes, const Placement& placement) {
  const auto check = [&](std::optional<std::uint64_t> available, const std::string& where) {
    // Page tables, thread stacks and the kernel's reserves need room too.
    if (!available || size_bytes + size_bytes / 64 <= *available) return;
    throw Error(text("a working set of {} does not fit the {} {}", size_text(size_bytes),
                     size_text(*available), where),
                "use a smaller size");
  };
  check(field_number(read_system_text("/proc/meminfo").value_or(""), "MemAvailable"), "of available memory");
  check(cgroup_headroom_bytes(), "left under this job's cgroup memory limit");
  const NodeSet usable = usable_memory_nodes();
  if (usable != read_system_ids("/sys/devices/system/node/has_memory").value_or(usable))
    check(available_on(usable), "available on the nodes of this job's cpuset");
  if (placement.policy == Placement::Policy::membind || placement.policy == Placement::Policy::interleave) {
    check(available_on(placement.nodes), "available for " + placement.name());
  }
}

}  // namespace numawise

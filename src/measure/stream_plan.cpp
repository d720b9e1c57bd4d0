#include "measure/stream_plan.hpp"

#include <algorithm>
#include <array>

#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"

namespace numawise {
namespace {

constexpr const char* workgroup_example = "write it like S0:1GB, S0:1GB:4:1:2 or S0:1GB:4-0:S1,1:S0";

CpuList cpus_of_domain(const std::string& expression, const Topology& topology, bool oversubscribe) {
  CpuExpression parsed = parse_cpu_expression("E:" + expression);
  parsed.source = expression;  // The user has not typed the E.
  return select_cpus(parsed, topology, oversubscribe).cpus;
}

std::vector<Workgroup::ArrayPlace> parse_array_places(std::string_view list, const Kernel& kernel,
                                                      const Topology& topology) {
  std::vector<std::optional<Workgroup::ArrayPlace>> places(kernel.arrays.size());
  for (const std::string_view entry : split(list, ',')) {
    const std::vector<std::string_view> fields = split(entry, ':');
    const std::optional<std::uint64_t> array = to_unsigned(fields[0]);
    const std::optional<std::uint64_t> offset = fields.size() == 3 ? to_unsigned(fields[2]) : 0;
    if (fields.size() < 2 || fields.size() > 3 || !array || !offset)
      throw Error("bad place " + quote(entry) + " for an array", workgroup_example);
    if (*array >= places.size() || places[*array]) {
      throw Error(
          text("{} names array {} twice, or {} has no such array", quote(list), *array, kernel.name),
          text("name each of 0 to {} once; they are {}", places.size() - 1, join(kernel.arrays, ", ")));
    }
    constexpr std::uint64_t most_offset = 1U << 20U;
    if (*offset % kernel.line_elements() != 0 || *offset > most_offset) {
      throw Error(text("bad offset in {}", quote(entry)),
                  text("use a multiple of {} elements, up to {}", kernel.line_elements(), most_offset));
    }
    // What a first touch from the domain's first CPU would give, but stated, so that it can be checked.
    const int cpu = cpus_of_domain(text("{}:1", fields[1]), topology, false).front();
    places[*array] = {{Placement::Policy::preferred, memory_near(topology, {cpu})},
                      *offset * kernel.element_bytes()};
  }
  std::vector<Workgroup::ArrayPlace> all;
  for (const std::optional<Workgroup::ArrayPlace>& place : places) {
    if (!place)
      throw Error(text("{} does not place array {}", quote(list), all.size()),
                  text("name all {}", count_of(places.size(), "array")));
    all.push_back(*place);
  }
  return all;
}

}  // namespace

const char* name_of(StreamMode mode) { return mode == StreamMode::shared ? "shared" : "throughput"; }

StreamMode parse_stream_mode(std::string_view word) {
  for (const StreamMode mode : {StreamMode::throughput, StreamMode::shared}) {
    if (equal_ignoring_case(word, name_of(mode))) return mode;
  }
  throw Error("unknown mode " + quote(word), "use throughput or shared");
}

std::string Workgroup::placement_name(const Kernel& kernel) const {
  std::vector<std::string> names;
  for (const ArrayPlace& array : arrays)
    names.push_back(text("{}={}", kernel.arrays[names.size()], array.placement.name()));
  return arrays.empty() ? placement.name() : join(names, " ");
}

CpuList StreamPlan::cpus() const {
  CpuList all;
  for (const Workgroup& group : workgroups) all.insert(all.end(), group.cpus.begin(), group.cpus.end());
  return all;
}

std::uint64_t StreamPlan::size_bytes() const {
  std::uint64_t size = 0;
  for (const Workgroup& group : workgroups) size += group.size_bytes(kernel());
  return size;
}

Work StreamPlan::work_per_sweep() const {
  const std::uint64_t lines = size_bytes() / kernel().arrays.size() / line_bytes;
  const auto updates = static_cast<double>(lines * kernel().updates_per_line());
  return {updates, updates * static_cast<double>(kernel().flops()),
          updates * static_cast<double>(kernel().bytes())};
}

std::string StreamPlan::placement_name() const {
  std::vector<std::string> names;
  for (const Workgroup& group : workgroups) names.push_back(group.placement_name(kernel()));
  return std::ranges::count(names, names.front()) == std::ssize(names) ? names.front() : join(names, "; ");
}

std::uint64_t beyond_caches_bytes(const Topology& topology, const CpuList& cpus) {
  const CpuSet used(cpus);
  std::uint64_t cache_bytes = 0;
  for (const Cache* cache : topology.last_level_caches()) {
    if (!(cache->cpus & used).empty()) cache_bytes += cache->size_bytes.value_or(0);
  }
  return std::max<std::uint64_t>(16 * cache_bytes, 256'000'000);
}

Workgroup plan_workgroup(const Kernel& kernel, CpuList cpus, Placement placement, std::uint64_t size_bytes) {
  Workgroup group{std::move(cpus), 1, std::move(placement)};
  const std::uint64_t smallest = group.size_bytes(kernel);
  if (size_bytes < smallest) {
    throw Error(text("{} cannot be shared among {} and {}", count_of(size_bytes, "byte"),
                     count_of(kernel.arrays.size(), "array"), count_of(group.cpus.size(), "thread")),
                text("use at least {} bytes, or a unit as in 32kB", smallest));
  }
  group.lines = size_bytes / smallest;
  return group;
}

StreamPlan plan_stream(CompiledKernel candidates, const Topology& topology, CpuList cpus, Placement placement,
                       std::optional<std::uint64_t> size_bytes) {
  const std::uint64_t size = size_bytes.value_or(beyond_caches_bytes(topology, cpus));
  Workgroup group = plan_workgroup(candidates.kernel, std::move(cpus), std::move(placement), size);
  return {std::move(candidates), {std::move(group)}};
}

Workgroup parse_workgroup(std::string_view source, bool each_touches_own, const Kernel& kernel,
                          const Topology& topology, bool oversubscribe) {
  const std::size_t dash = source.find('-');
  const std::vector<std::string_view> fields = split(source.substr(0, dash), ':');
  if (fields.size() != 2 && fields.size() != 3 && fields.size() != 5)
    throw Error("bad workgroup " + quote(source), workgroup_example);
  std::string expression(fields[0]);
  constexpr std::array names{"the number of threads", "the chunk", "the stride"};
  for (std::size_t i = 2; i < fields.size(); ++i)
    expression += text(":{}", parse_count(fields[i], 16'384, names.at(i - 2)));
  const Placement placement{each_touches_own ? Placement::Policy::first_touch : Placement::Policy::serial};
  Workgroup group = plan_workgroup(kernel, cpus_of_domain(expression, topology, oversubscribe), placement,
                                   parse_size_bytes(fields[1]));
  if (dash == std::string_view::npos) return group;
  if (each_touches_own)
    throw Error("-W lets each thread place its own pages, so it takes no list of arrays",
                "use -w for " + quote(source));
  group.arrays = parse_array_places(source.substr(dash + 1), kernel, topology);
  return group;
}

std::string plain_variant_of(const std::string& kernel) {
  return select_variants(kernel, Stores::regular, true).as_compiled().name;
}

Placement placement_on(const Topology& topology, int node) {
  return topology.nodes.size() == 1 ? Placement() : Placement{Placement::Policy::membind, {node}};
}

}  // namespace numawise

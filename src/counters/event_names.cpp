#include "counters/event_names.hpp"

#include <linux/perf_event.h>
#include <algorithm>
#include <array>
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/group_catalog.hpp"
#include "counters/group_source.hpp"

namespace numawise {
namespace {

struct Code {
  std::string_view name;
  std::uint64_t config;
};

constexpr auto software_events = std::to_array<Code>({{"task-clock", PERF_COUNT_SW_TASK_CLOCK},
                                                      {"cpu-clock", PERF_COUNT_SW_CPU_CLOCK},
                                                      {"page-faults", PERF_COUNT_SW_PAGE_FAULTS},
                                                      {"minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN},
                                                      {"major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ},
                                                      {"context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES},
                                                      {"cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS},
                                                      {"alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS},
                                                      {"emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS}});

constexpr auto hardware_events =
    std::to_array<Code>({{"cycles", PERF_COUNT_HW_CPU_CYCLES},
                         {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
                         {"ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES},
                         {"bus-cycles", PERF_COUNT_HW_BUS_CYCLES},
                         {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
                         {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES},
                         {"cache-references", PERF_COUNT_HW_CACHE_REFERENCES},
                         {"cache-misses", PERF_COUNT_HW_CACHE_MISSES},
                         {"stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
                         {"stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND}});

struct GenericCache {
  std::string_view name;
  std::uint64_t config;
  bool takes_stores;
};
constexpr auto caches = std::to_array<GenericCache>({{"L1-dcache", PERF_COUNT_HW_CACHE_L1D, true},
                                                     {"L1-icache", PERF_COUNT_HW_CACHE_L1I, false},
                                                     {"LLC", PERF_COUNT_HW_CACHE_LL, true},
                                                     {"dTLB", PERF_COUNT_HW_CACHE_DTLB, true},
                                                     {"iTLB", PERF_COUNT_HW_CACHE_ITLB, false},
                                                     {"node", PERF_COUNT_HW_CACHE_NODE, true}});

constexpr auto short_forms =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"cpu-cycles", "cycles"},
                                                                  {"branch-instructions", "branches"},
                                                                  {"faults", "page-faults"},
                                                                  {"cs", "context-switches"},
                                                                  {"migrations", "cpu-migrations"}});

void add_cache_events(std::vector<GenericEvent>& events, const GenericCache& cache, std::string_view access,
                      std::uint64_t op) {
  const std::uint64_t config = cache.config | op << 8U;
  const std::uint64_t miss = std::uint64_t{PERF_COUNT_HW_CACHE_RESULT_MISS} << 16U;
  events.push_back({text("{}-{}s", cache.name, access), PERF_TYPE_HW_CACHE, config});
  events.push_back({text("{}-{}-misses", cache.name, access), PERF_TYPE_HW_CACHE, config | miss});
}

std::vector<EventSpec> with_name(const std::vector<EventSpec>& events, const std::string& name) {
  std::vector<EventSpec> found;
  for (const EventSpec& event : events) {
    if (is_same_event_name(event.name, name) && std::ranges::count(found, event.pmu, &EventSpec::pmu) == 0) {
      found.push_back(event);
    }
  }
  return found;
}

}  // namespace

std::vector<GenericEvent> generic_events() {
  std::vector<GenericEvent> events;
  for (const Code& code : software_events)
    events.push_back({std::string(code.name), PERF_TYPE_SOFTWARE, code.config});
  for (const Code& code : hardware_events)
    events.push_back({std::string(code.name), PERF_TYPE_HARDWARE, code.config});
  for (const GenericCache& cache : caches) {
    add_cache_events(events, cache, "load", PERF_COUNT_HW_CACHE_OP_READ);
    if (cache.takes_stores) add_cache_events(events, cache, "store", PERF_COUNT_HW_CACHE_OP_WRITE);
  }
  return events;
}

std::optional<GenericEvent> find_generic_event(std::string_view name) {
  std::string wanted = lower(name);
  std::ranges::replace(wanted, '_', '-');
  for (const auto& [short_form, full_form] : short_forms) {
    if (wanted == short_form) wanted = full_form;
  }
  static const std::vector<GenericEvent> events = generic_events();
  for (const GenericEvent& event : events) {
    if (equal_ignoring_case(event.name, wanted)) return event;
  }
  return std::nullopt;
}

std::string suggest_generic_event(std::string_view name) {
  std::vector<std::string> names;
  for (const GenericEvent& event : generic_events()) names.push_back(event.name);
  return suggest(name, names);
}

std::optional<std::string> find_synonym(std::string_view name) {
  static const SourceFile file = SourceFile::read(installed_path("share/numawise/data/event-names.txt"));
  for (const SourceFile::Line& line : file.lines()) {
    const std::vector<std::string_view> parts = words(line.content());
    if (parts.size() == 2 && is_same_event_name(parts[0], name)) return std::string(parts[1]);
  }
  return std::nullopt;
}

std::vector<EventSpec> events_in_shipped_groups(const CounterHost& host) {
  std::vector<EventSpec> events;
  for (const std::string& path : shipped_group_paths()) {
    const SourceFile file = SourceFile::read(path);
    const GroupSource source = split_group_source(file);
    const GroupSource::EventSet* set = source.set_for(host, file);
    if (set == nullptr) continue;
    for (const SourceFile::Line* line : set->list.events) {
      for (const std::string_view word : words(line->content())) {
        if (word.find("name=") == std::string_view::npos) continue;
        events.push_back(parse_event_spec(word));
        events.back().scale = 1;
      }
    }
  }
  return events;
}

std::vector<EventSpec> find_vendor_event(const CounterHost& host, const std::string& name) {
  std::vector<EventSpec> found = with_name(host.shipped_events(), name);
  if (found.empty()) found = with_name(host.site_events(), name);
  // libpfm4 would answer for the CPU that it runs on.
  if (!found.empty() || host.is_planned()) return found;
  if (const std::optional<EventSpec> event = find_in_libpfm(host, name)) found.push_back(*event);
  return found;
}

}  // namespace numawise

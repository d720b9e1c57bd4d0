#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/diagnosis.hpp"
#include "counters/obstacles.hpp"
#include "counters/vendor_names.hpp"
#include "counters/view.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

const char* pmu_kind(const Pmu& pmu) {
  if (pmu.is_core) return "core";
  return pmu.is_shared ? "socket-wide" : "other";
}

}  // namespace

Report info_report(const CounterHost& host, const Topology& topology, bool is_csv) {
  const Reading clock = nominal_clock_hz();
  Fields fields = labelled_cpu_fields(topology, clock.value, is_csv);
  fields.rows.insert(fields.rows.end(), {{"Known to groups as", host.cpu().title},
                                         {"Paranoid level", paranoid_level()},
                                         {"libpfm4", has_libpfm() ? "installed" : "not installed"}});
  Table table{{"PMUs"}, {"PMU", "Type", "Kind", "CPUs", "Named events", "Terms"}};
  Value::Array pmus;
  for (const Pmu& pmu : host.pmus().all()) {
    table.rows.push_back({pmu.name, pmu.type, pmu_kind(pmu), pmu.cpus ? pmu.cpus->to_list() : "all",
                          pmu.alias_names().size(), join(pmu.term_names(), " ")});
    pmus.emplace_back(Value::Object{{"name", pmu.name},
                                    {"type", pmu.type},
                                    {"kind", pmu_kind(pmu)},
                                    {"cpus", pmu.cpus},
                                    {"events", pmu.alias_names()},
                                    {"terms", pmu.term_names()}});
  }
  return {"pmus",
          {{"machine", to_value(read_machine_settings(topology))},
           {"model", host.cpu().title},
           {"selectors", std::vector(host.cpu().names.begin(), host.cpu().names.end())},
           {"nominal_hz", clock.value},
           {"paranoid", paranoid_level()},
           {"libpfm4", has_libpfm()},
           {"pmus", pmus}},
          {fields, table}};
}

Report pmu_dump(const CounterHost& host, const Topology& topology) {
  Value::Object files{{"/proc/cpuinfo", first_cpuinfo_entry()}};
  const auto add = [&](const std::string& path) {
    if (const std::optional<std::string> content = read_system_text(path)) files.emplace_back(path, *content);
  };
  for (const char* setting : {"perf_event_paranoid", "nmi_watchdog", "perf_user_access"})
    add(text("/proc/sys/kernel/{}", setting));
  for (const char* file : {"online", "possible", "smt/active", "cpu0/acpi_cppc/nominal_freq"})
    add(text("/sys/devices/system/cpu/{}", file));
  for (const int cpu : topology.online_cpus()) {
    for (const char* file : {"physical_package_id", "core_id", "core_siblings", "thread_siblings"}) {
      add(text("/sys/devices/system/cpu/cpu{}/topology/{}", cpu, file));
    }
  }
  for (const char* file : {"online", "has_cpu"}) add(text("/sys/devices/system/node/{}", file));
  for (const NumaNode& node : topology.nodes) {
    for (const char* file : {"cpulist", "cpumap"})
      add(text("/sys/devices/system/node/node{}/{}", node.id, file));
  }
  for (const Pmu& pmu : host.pmus().all()) {
    const std::string directory = text("{}/{}", pmu_directory, pmu.name);
    for (const char* file : {"type", "cpus", "cpumask"}) add(text("{}/{}", directory, file));
    for (const char* part : {"format", "events", "caps"}) {
      for (const std::string& file : list_system_directory(text("{}/{}", directory, part)))
        add(text("{}/{}/{}", directory, part, file));
    }
  }
  return {"pmu-dump", {{"machine", to_value(read_machine_settings(topology))}, {"files", files}}};
}

}  // namespace numawise

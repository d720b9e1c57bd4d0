#include <sys/resource.h>
#include <algorithm>
#include <cerrno>
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/counter_set.hpp"
#include "counters/event_names.hpp"
#include "counters/group_catalog.hpp"
#include "counters/listings.hpp"
#include "counters/perf_calls.hpp"
#include "counters/view.hpp"
#include "topology/nominal_clock.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

struct DoctorCheck {
  const char* kind;
  const char* subject;
  std::string finding;
  std::string remedy{};  ///< Empty if all is well.
};

class Doctor {
 public:
  Doctor(const CounterHost& host, const Topology& topology)
      : host_(host), columns_(topology.allowed_cpus().ids(), topology) {}

  std::vector<DoctorCheck> examine() {
    return {access("own_programs", "Your programs", {}, 2,
                   "only the sums of CPU time, page faults and context switches are known"),
            access("kernel_mode", "Kernel mode", {.counts_kernel = true}, 1,
                   "context switches, migrations and :k events are not counted for each CPU"),
            access("whole_cpus", "Whole CPUs", {}, 0,
                   "memory traffic and energy are n/a, and -S and -t without a program give only CPU time"),
            core_pmu(),
            cpu_model(),
            watchdog(),
            descriptors(),
            memory(),
            energy(),
            vendor_names()};
  }

 private:
  DoctorCheck access(const char* kind, const char* subject, Encoding encoding, int highest_level,
                     const char* loss) {
    encoding.type = PERF_TYPE_SOFTWARE;
    encoding.config[0] = PERF_COUNT_SW_PAGE_FAULTS;
    if (kernel_.open(attributes_of(encoding), highest_level == 0 ? -1 : 0, columns_.cpus.front(), -1))
      return {kind, subject, "may be counted"};
    const int code = errno;
    const std::optional<std::int64_t> level = paranoid_level();
    // The kernel itself answers EACCES where the level is the reason; seccomp filters answer EPERM or ENOSYS.
    if (code == EACCES && level > highest_level) {
      return {kind, subject, text("kernel.perf_event_paranoid is {}, so {}", *level, loss),
              text("as root: sysctl -w kernel.perf_event_paranoid={}", highest_level)};
    }
    if (code == ENOSYS && !level) {
      return {kind, subject, text("this kernel or emulator has no perf_event_open, so {}", loss),
              "boot a kernel with CONFIG_PERF_EVENTS"};
    }
    return {
        kind, subject,
        text("a container or security policy forbids perf_event_open ({}), so {}", errno_text(code), loss),
        "allow that system call in the seccomp profile; with Docker or Podman, add --cap-add PERFMON"};
  }

  DoctorCheck core_pmu() {
    if (!host_.has_core_pmu()) {
      const bool is_virtual = first_cpuinfo_entry().find(" hypervisor") != std::string::npos;
      return {"pmu", "Hardware counters",
              text("there is no PMU{}, so only software events are counted",
                   is_virtual ? " in this virtual machine" : ""),
              "have the hypervisor pass it through (KVM: -cpu host,pmu=on), or use a bare-metal machine"};
    }
    const std::string reason =
        probe_events(kernel_, {resolve_event(host_, "instructions")}, columns_).front();
    if (!reason.empty())
      return {"pmu", "Hardware counters", "there is a PMU, but instructions cannot be counted", reason};
    return {"pmu", "Hardware counters", "work; perfctr --validate checks their counts"};
  }

  DoctorCheck cpu_model() {
    if (host_.cpu().title) return {"cpu", "CPU model", "the groups know it as " + *host_.cpu().title};
    return {
        "cpu", "CPU model",
        text("the groups have no raw events for {}, so only generic ones are used",
             host_.cpu().identity.description()),
        "write a group as in numawise-group(5), or report the CPU with the output of perfctr --dump-pmus"};
  }

  static DoctorCheck watchdog() {
    if (read_system_number("/proc/sys/kernel/nmi_watchdog").value_or(0) == 0)
      return {"watchdog", "NMI watchdog", "is off"};
    return {"watchdog", "NMI watchdog", "holds one counter, so large groups are multiplexed sooner",
            "as root: sysctl -w kernel.nmi_watchdog=0"};
  }

  [[nodiscard]] DoctorCheck descriptors() const {
    constexpr std::size_t events_of_a_large_group = 16;
    const std::size_t needed = 64 + events_of_a_large_group * columns_.cpus.size();
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max >= needed)
      return {"descriptors", "Descriptors", text("the hard limit of {} is enough", limit.rlim_max)};
    return {"descriptors", "Descriptors",
            text("the hard limit is {}, and a large group on {} needs {}", limit.rlim_max,
                 count_of(columns_.cpus.size(), "CPU"), needed),
            text("have the hard limit raised, as by ulimit -Hn {} as root", needed)};
  }

  /// For a machine that lacks the PMU of this module. Loading it helps only if that has not been done.
  static std::string driver_remedy(const std::string& module) {
    if (first_cpuinfo_entry().find(" hypervisor") != std::string::npos)
      return "use a bare-metal machine, since virtual machines seldom have this PMU";
    if (!list_system_directory("/sys/module/" + module).empty())
      return text("the driver {} is loaded but does not know this CPU or machine; a newer kernel may",
                  module);
    return text("as root: modprobe {}; if that fails or adds no PMU, the kernel is too old for this CPU",
                module);
  }

  DoctorCheck tried(const char* kind, const char* subject, const Event& event) {
    const std::string reason = probe_events(kernel_, {event}, columns_).front();
    if (!reason.empty()) return {kind, subject, "there is a PMU, but it cannot be counted", reason};
    return {kind, subject, "may be counted"};
  }

  DoctorCheck memory() {
    const Group group = load_group("MEM", host_);
    // Where MEM knows what this kernel lacks, its reason is "cause; remedy", or else it points to the doctor.
    for (const Group::Derived& quantity : group.quantities) {
      const std::string& reason = quantity.obstacle;
      const std::size_t cut = reason.find("; ");
      if (cut != std::string::npos && reason.find("--doctor") == std::string::npos)
        return {"memory", "Memory traffic", reason.substr(0, cut), reason.substr(cut + 2)};
    }
    // A64FX counts memory traffic in its cores. A group's own events come last.
    if (host_.matches("a64fx")) return tried("memory", "Memory traffic", group.counters.back().event);
    for (const Event& event : group.events()) {
      if (event.is_socket_wide) return tried("memory", "Memory traffic", event);
    }
    const std::string& vendor = host_.cpu().identity.vendor;
    std::string remedy =
        driver_remedy(vendor == "arm" ? "arm_cmn" : (vendor == "amd" ? "amd_uncore" : "intel_uncore"));
    if (host_.matches("neoverse-v2")) remedy += " (on NVIDIA Grace the driver is nvidia_cspmu)";
    return {"memory", "Memory traffic", "the kernel offers no PMU that MEM knows", remedy};
  }

  DoctorCheck energy() {
    for (const Event& event : load_group("ENERGY", host_).events()) {
      if (event.is_socket_wide) return tried("energy", "Energy", event);
    }
    return {"energy", "Energy", "the kernel offers no PMU that ENERGY knows",
            host_.cpu().identity.vendor == "arm"
                ? "Arm has no such PMU; ask the machine's BMC or hwmon sensors"
                : driver_remedy("rapl")};
  }

  DoctorCheck vendor_names() {
    if (!host_.site_events().empty()) return {"names", "Vendor's names", "come from the site's event files"};
    if (has_libpfm()) return {"names", "Vendor's names", "come from the groups and from libpfm4"};
    return {"names", "Vendor's names", "are known only for the events in the groups",
            "install libpfm4, or set NUMAWISE_EVENTS as in perfctr(1)"};
  }

  const CounterHost& host_;
  Columns columns_;
  PerfCalls kernel_;
};

const char* pmu_kind(const Pmu& pmu) {
  if (pmu.is_core) return "core";
  return pmu.is_shared ? "socket-wide" : "other";
}

}  // namespace

Report doctor_report(const CounterHost& host, const Topology& topology) {
  Value::Array checks;
  Lines lines;
  Table table{.names = {"Doctor"},
              .columns = {"Subject", "State", "Finding", "Remedy"},
              .style = Table::Style::csv_only};
  for (const DoctorCheck& each : Doctor(host, topology).examine()) {
    const char* state = each.remedy.empty() ? "ok" : "limited";
    checks.emplace_back(Value::Object{{"kind", each.kind},
                                      {"verdict", state},
                                      {"text", each.finding},
                                      {"remedy", text_or_null(each.remedy)}});
    table.rows.push_back({each.subject, state, each.finding, each.remedy});
    lines.lines.push_back(printable(text("{:<8} {}: {}", state, each.subject, each.finding)));
    if (!each.remedy.empty()) lines.lines.push_back(printable(text("{:<8} -> {}", "", each.remedy)));
  }
  return {
      "doctor", {{"machine", to_value(read_machine_settings(topology))}, {"checks", checks}}, {lines, table}};
}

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

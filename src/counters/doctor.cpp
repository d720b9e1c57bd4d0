#include <sys/resource.h>

#include <algorithm>
#include <cerrno>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/counter_set.hpp"
#include "counters/diagnosis.hpp"
#include "counters/group_catalog.hpp"
#include "counters/resolve.hpp"
#include "counters/vendor_names.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

struct Examination {
  const char* kind;
  const char* subject;
  std::string finding;
  std::string remedy{};  ///< Empty if all is well.
};

class Doctor {
 public:
  Doctor(const CounterHost& host, const Topology& topology)
      : host_(host), columns_(topology.allowed_cpus().ids(), topology) {}

  std::vector<Examination> examine() {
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
  Examination access(const char* kind, const char* subject, Encoding encoding, int highest_level,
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

  Examination core_pmu() {
    if (!host_.has_core_pmu()) {
      const bool is_virtual = first_cpuinfo_entry().find(" hypervisor") != std::string::npos;
      return {"pmu", "Hardware counters",
              text("there is no PMU{}, so only software events are counted",
                   is_virtual ? " in this virtual machine" : ""),
              "have the hypervisor pass it through (KVM: -cpu host,pmu=on), or use a bare-metal node"};
    }
    const std::string reason =
        probe_events(kernel_, {resolve_event(host_, "instructions")}, columns_).front();
    if (!reason.empty())
      return {"pmu", "Hardware counters", "there is a PMU, but instructions cannot be counted", reason};
    return {"pmu", "Hardware counters", "work; perfctr --validate checks their counts"};
  }

  Examination cpu_model() {
    if (host_.cpu().title) return {"cpu", "CPU model", "the groups know it as " + *host_.cpu().title};
    return {
        "cpu", "CPU model",
        text("the groups have no raw events for {}, so only generic ones are used",
             host_.cpu().identity.description()),
        "write a group as in numawise-group(5), or report the CPU with the output of perfctr --dump-pmus"};
  }

  static Examination watchdog() {
    if (read_system_number("/proc/sys/kernel/nmi_watchdog").value_or(0) == 0)
      return {"watchdog", "NMI watchdog", "is off"};
    return {"watchdog", "NMI watchdog", "holds one counter, so large groups are multiplexed sooner",
            "as root: sysctl -w kernel.nmi_watchdog=0"};
  }

  [[nodiscard]] Examination descriptors() const {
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
      return "use a bare-metal node, since virtual machines seldom have this PMU";
    if (!list_system_directory("/sys/module/" + module).empty())
      return text("the driver {} is loaded but does not know this CPU or machine; a newer kernel may",
                  module);
    return text("as root: modprobe {}; if that fails or adds no PMU, the kernel is too old for this CPU",
                module);
  }

  Examination tried(const char* kind, const char* subject, const Event& event) {
    const std::string reason = probe_events(kernel_, {event}, columns_).front();
    if (!reason.empty()) return {kind, subject, "there is a PMU, but it cannot be counted", reason};
    return {kind, subject, "may be counted"};
  }

  Examination memory() {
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

  Examination energy() {
    for (const Event& event : load_group("ENERGY", host_).events()) {
      if (event.is_socket_wide) return tried("energy", "Energy", event);
    }
    return {"energy", "Energy", "the kernel offers no PMU that ENERGY knows",
            host_.cpu().identity.vendor == "arm" ? "Arm has no such PMU; ask the node's BMC or hwmon sensors"
                                                 : driver_remedy("rapl")};
  }

  Examination vendor_names() {
    if (!host_.site_events().empty()) return {"names", "Vendor's names", "come from the site's event files"};
    if (has_libpfm()) return {"names", "Vendor's names", "come from the groups and from libpfm4"};
    return {"names", "Vendor's names", "are known only for the events in the groups",
            "install libpfm4, or set NUMAWISE_EVENTS as in perfctr(1)"};
  }

  const CounterHost& host_;
  Columns columns_;
  PerfCalls kernel_;
};

}  // namespace

Report doctor_report(const CounterHost& host, const Topology& topology) {
  Value::Array checks;
  Lines lines;
  Table table{.names = {"Doctor"},
              .columns = {"Subject", "State", "Finding", "Remedy"},
              .style = Table::Style::csv_only};
  for (const Examination& each : Doctor(host, topology).examine()) {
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

}  // namespace numawise

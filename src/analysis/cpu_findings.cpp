#include "analysis/cpu_findings.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/json_mapping.hpp"

namespace numawise {
namespace {

/// The kernel counts other processes' time and the time in itself in ticks of 10 ms.
constexpr double least_judged_seconds = 0.2;

std::string whole_percent(double share) { return text("{:.0f}%", 100 * share); }

class CpuRules {
 public:
  explicit CpuRules(const CpuSituation& situation)
      : situation_(situation),
        use_(situation.use),
        seconds_(situation.seconds),
        threads_(situation.time.threads),
        cpus_(static_cast<double>(use_.cpus.size())),
        cores_(static_cast<double>(situation.topology.cores_of(use_.cpus).size())),
        work_seconds_((*situation.time.shares)[TimeKind::work] * situation.time.thread_seconds) {}

  /// Each of the first three makes threads wait for a CPU, so only one of them is named as the cause.
  std::vector<Finding> findings() const {
    std::optional<Finding> about_cpus = throttled();
    if (!about_cpus) about_cpus = oversubscribed();
    if (!about_cpus) about_cpus = stolen_core();
    if (!about_cpus) about_cpus = unused_cores();
    std::vector<Finding> found;
    if (about_cpus) found.push_back(*about_cpus);
    if (const std::optional<Finding> faults = page_faults()) found.push_back(*faults);
    return found;
  }

 private:
  [[nodiscard]] bool uses_openmp() const { return !situation_.time.regions.empty(); }

  /// pin leaves a thread count alone that the user has set, so the line sets it too. A rank's line would have
  /// to go inside its launcher's.
  [[nodiscard]] std::optional<std::string> launch_with_threads(double threads) const {
    if (!uses_openmp() || situation_.is_rank) return std::nullopt;
    return text("OMP_NUM_THREADS={:.0f} {}", threads, situation_.command);
  }

  /// The share of the time that would go if the work alone filled this many CPUs.
  [[nodiscard]] double gain_on(double cpus) const {
    return std::clamp(1 - work_seconds_ / cpus / seconds_, 0.0, 1.0);
  }

  [[nodiscard]] std::optional<Finding> throttled() const {
    if (!use_.throttling || use_.throttling->share_of_periods < 0.2) return std::nullopt;
    const double gain = std::min(1.0, use_.throttling->seconds / std::min(threads_, cpus_) / seconds_);
    if (gain < 0.05) return std::nullopt;
    return Finding{
        .kind = Finding::Kind::cpu_throttled,
        .text = text("The cgroup allows only {:.3g} CPUs' worth of time for {}, and stopped the program in "
                     "{} of its periods.",
                     use_.throttling->allowed_cpus, count_of(situation_.time.threads, "busy thread"),
                     whole_percent(use_.throttling->share_of_periods)),
        .remedy = text("Raise the CPU limit of the job or container to {:.0f}, or start no more threads "
                       "than the limit.",
                       std::min(threads_, cpus_)),
        .gain = gain};
  }

  [[nodiscard]] double load_of_other_ranks() const {
    double load = 0;
    for (const OtherProcess& other : use_.others)
      load += use_.other_ranks.contains(other.pid) ? other.load : 0;
    return situation_.is_rank ? load : 0;
  }

  [[nodiscard]] std::optional<Finding> oversubscribed() const {
    const double waited = use_.queued_seconds / (use_.queued_seconds + use_.running_seconds);
    const double ranks_load = load_of_other_ranks();
    const bool is_with_other_ranks = ranks_load > 0.1 && threads_ + ranks_load > cpus_;
    if (!(waited >= 0.15) || (threads_ <= cpus_ && !is_with_other_ranks)) return std::nullopt;
    const std::string evidence =
        text("{} ran on {}{}, and waited for a CPU {} of the time.",
             count_of(situation_.time.threads, "busy thread"), count_of(use_.cpus.size(), "CPU"),
             is_with_other_ranks ? " that other ranks used too" : "", whole_percent(waited));
    if (is_with_other_ranks) {
      return Finding{.kind = Finding::Kind::oversubscribed,
                     .text = evidence,
                     .remedy =
                         "Start no more ranks times threads than there are cores, and give each rank its own "
                         "with --ranks auto.",
                     .gain = gain_on(std::max(use_.running_seconds / seconds_, 0.01))};
    }
    return Finding{
        .kind = Finding::Kind::oversubscribed,
        .text = evidence,
        .remedy = text("Start {}, or ask for {:.0f} CPUs.", count_of(use_.cpus.size(), "thread"), threads_),
        .gain = gain_on(cpus_),
        .command_line = launch_with_threads(cpus_)};
  }

  [[nodiscard]] std::optional<Finding> stolen_core() const {
    const double lost = std::min(use_.most_queued_seconds, use_.others_seconds);
    if (lost < std::max(0.15 * seconds_, least_judged_seconds / 2)) return std::nullopt;
    std::vector<OtherProcess> others = use_.others;
    std::erase_if(others, [](const OtherProcess& other) { return other.load < 0.05; });
    CpuSet taken;
    for (OtherProcess& other : others) {
      taken = taken | other.cpus;
      other.name = printable(other.name);
    }
    const std::string culprit = others.empty()
                                    ? "processes that were short-lived or are hidden from this user"
                                    : text("{} on CPU {}", name_processes(others), taken.to_list());
    return Finding{
        .kind = Finding::Kind::stolen_core,
        .text = text("A thread waited for its CPU {} of the time, because of {}.",
                     whole_percent(lost / seconds_), culprit),
        .remedy = "End that work or move it to other CPUs, or ask the batch system for cores of your own.",
        .gain = std::min(1.0, lost / seconds_)};
  }

  /// Cores on which others work are not to be had, as on a login node or beside unbound ranks.
  [[nodiscard]] std::optional<Finding> unused_cores() const {
    const double unused = std::floor(cores_ - threads_ - use_.others_seconds / seconds_ + 0.4);
    if (unused < std::max(1.0, cores_ / 10) || work_seconds_ < seconds_ / 2) return std::nullopt;
    Finding finding{
        .kind = Finding::Kind::unused_cores,
        .text = text("The program worked with {} and left {:.0f} of its {:.0f} allowed cores idle.",
                     count_of(situation_.time.threads, "thread"), unused, cores_),
        .remedy = text("Start {:.0f} threads or ranks if the program can use them, or else ask for only {}.",
                       threads_ + unused, count_of(situation_.time.threads, "core"))};
    if (!uses_openmp()) return finding;
    double parallel_seconds = 0;
    for (const ParallelRegion& region : situation_.time.regions) parallel_seconds += region.seconds;
    finding.gain = std::min(1.0, parallel_seconds / seconds_) * unused / (threads_ + unused);
    finding.command_line = launch_with_threads(threads_ + unused);
    return finding;
  }

  /// A program must touch its pages once, so that alone is a storm only if it takes long.
  [[nodiscard]] std::optional<Finding> page_faults() const {
    const FaultLoad& faults = use_.faults;
    const auto minor = static_cast<double>(faults.minor_faults);
    const double blocked = (*situation_.time.shares)[TimeKind::blocked];
    if (static_cast<double>(faults.major_faults) > std::max(1000.0, 200 * seconds_) && blocked >= 0.2) {
      return Finding{
          .kind = Finding::Kind::page_faults,
          .text = text("{} page faults had to wait for a disk.", faults.major_faults),
          .remedy = "Ask for more memory if the program is swapped, or read mapped files in large pieces.",
          .gain = blocked};
    }
    constexpr double longest_fault_seconds = 20e-6;
    const double share =
        std::min(faults.system_seconds, minor * longest_fault_seconds) / use_.running_seconds;
    const double touches = minor / static_cast<double>(std::max<std::uint64_t>(faults.peak_pages, 1));
    const bool touches_again = touches >= 4;
    if (minor < 20'000 || !(share >= (touches_again ? 0.15 : 0.3)) ||
        (!touches_again && faults.system_seconds < 1))
      return std::nullopt;
    Finding finding{
        .kind = Finding::Kind::page_faults,
        .text = text("{} took {} page faults{}, and spent {} of the CPU time in the kernel.",
                     printable(faults.name), faults.minor_faults,
                     touches_again ? text(", about {:.0f} for each of its pages", touches) : "",
                     whole_percent(share)),
        .remedy = touches_again
                      ? "Keep large buffers in place of freeing and allocating them again. If they come "
                        "from malloc, tell it to keep freed memory."
                      : "Use huge pages, which need one fault for 2 MB. From glibc 2.35 on, malloc can ask "
                        "for them.",
        .gain = std::min(1.0, share)};
    if (!situation_.is_rank) {
      finding.command_line = text("{} {}",
                                  touches_again ? "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=68719476736"
                                                : "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
                                  situation_.command);
    }
    return finding;
  }

  const CpuSituation& situation_;
  const CpuUse& use_;
  double seconds_;
  double threads_;
  double cpus_;
  double cores_;
  double work_seconds_;
};

std::string as_sentence(std::string_view clause) {
  return text("{}{}.", upper(clause.substr(0, 1)), clause.substr(std::min<std::size_t>(1, clause.size())));
}

}  // namespace

std::vector<Finding> cpu_findings(const CpuSituation& situation) {
  if (!situation.time.shares || situation.time.threads == 0 || situation.seconds < least_judged_seconds)
    return {};
  return CpuRules(situation).findings();
}

void add_placement_findings(std::vector<Finding>& findings, const std::vector<PlacementFinding>& placement) {
  using Kind = Finding::Kind;
  const auto has_any = [&](std::initializer_list<Kind> kinds) {
    return std::ranges::any_of(findings,
                               [&](const Finding& each) { return std::ranges::count(kinds, each.kind) > 0; });
  };
  const bool is_crowded = has_any({Kind::oversubscribed});
  const bool names_array = has_any({Kind::serial_first_touch, Kind::mismatched_first_touch, Kind::shared_data,
                                    Kind::changing_users, Kind::spilled_pages, Kind::wandering_threads});
  for (const PlacementFinding& each : placement) {
    const auto kind = from_value<Kind>(to_value(each.kind));
    const bool is_about_pages =
        kind == Kind::remote_pages || kind == Kind::uneven_pages || kind == Kind::migrated_pages;
    if ((is_crowded && kind == Kind::shared_core) || (names_array && is_about_pages)) continue;
    const std::string_view both = each.text;
    const std::size_t end = both.find("; ");
    findings.push_back({kind, as_sentence(both.substr(0, end)),
                        end == std::string_view::npos ? "" : as_sentence(both.substr(end + 2))});
  }
}

}  // namespace numawise

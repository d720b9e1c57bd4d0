#include "analysis/time_findings.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr double least_serial_gain = 0.07;
constexpr double least_lock_gain = 0.05;
/// Higher, because CPUs that differ in speed for a while cause some imbalance in any program.
constexpr double least_imbalance_gain = 0.10;
constexpr double least_region_imbalance = 0.15;
constexpr double least_overhead_gain = 0.10;
constexpr double least_region_overhead = 0.20;
/// Starting any program takes some milliseconds.
constexpr double least_saved_seconds = 0.03;

std::string whole_percent(double share) { return text("{:.0f}%", 100 * share); }

std::string short_duration(double seconds) {
  return seconds < 1e-3 ? text("{:.3g} microseconds", seconds * 1e6) : text("{:.3g} ms", seconds * 1e3);
}

class TimeJudge {
 public:
  explicit TimeJudge(const TimeEvidence& evidence)
      : evidence_(evidence), totals_(evidence.totals), all_(totals_.seconds.total()) {}

  std::vector<Finding> findings() {
    if (all_ <= 0) return {};
    judge_serial_time();
    judge_regions_imbalance();
    judge_threads_imbalance();
    judge_locks();
    judge_overhead();
    return findings_;
  }

 private:
  [[nodiscard]] double share(TimeKind kind) const { return totals_.seconds[kind] / all_; }

  /// A thread without a CPU makes others wait, which is no fault of the program's.
  [[nodiscard]] double noise() const {
    return share(TimeKind::preempted) * std::clamp(totals_.threads_of_process - 1, 1, 4);
  }

  [[nodiscard]] bool is_worthwhile(double gain, double least) const {
    return gain >= least && gain * all_ / std::max(1, totals_.threads) >= least_saved_seconds;
  }

  void add(Finding::Kind kind, double gain, const SourcePlace& place, std::string evidence,
           std::string remedy) {
    findings_.push_back(
        {kind, std::move(evidence), std::move(remedy), place.file, place.line, std::min(1.0, gain)});
  }

  static SourcePlace place_of(const RegionEvidence& each) {
    return {each.region.name, {}, each.region.file, each.region.line};
  }

  /// Null if there are none.
  [[nodiscard]] const RegionEvidence* region_with_most(double RegionEvidence::*seconds) const {
    const auto found = std::ranges::max_element(evidence_.regions, {}, seconds);
    return found != evidence_.regions.end() ? &*found : nullptr;
  }

  /// Empty on a busy machine. Waiting for a CPU adds to the serial time but not to the work, so the limit
  /// would be far too low.
  [[nodiscard]] std::string amdahls_limit() const {
    if (share(TimeKind::preempted) > share(TimeKind::work) / 5) return "";
    return text(" By Amdahl's law, no number of threads can be more than {:.1f} times as fast as one.",
                (totals_.serial_seconds + totals_.parallel_work_seconds) / totals_.serial_seconds);
  }

  void judge_serial_time() {
    const double gain = share(TimeKind::serial);
    if (!is_worthwhile(gain - share(TimeKind::preempted) / 2, least_serial_gain)) return;
    const double serial = totals_.serial_seconds;
    const RegionEvidence* single = region_with_most(&RegionEvidence::single_seconds);
    SourcePlace place = evidence_.serial_place.value_or(HotPlace()).place;
    std::string where;
    std::string remedy = "Make that part parallel, or shorter. Until then, fewer threads waste less.";
    if (single != nullptr && single->single_seconds > totals_.seconds[TimeKind::serial] / 2) {
      place = place_of(*single);
      where = text(", mostly in 'omp single' in {}", printable(place.function));
      remedy =
          "Share the work of that block among the team, or add nowait if the others can go on without it.";
    } else if (totals_.serial_blocked_seconds > serial / 2) {
      place = {};
      where = ", mostly in I/O or sleep";
      remedy = "Read and write less or in parallel, or let the other threads compute meanwhile.";
    } else if (totals_.in_turns_seconds > serial / 2) {
      place = evidence_.lagging_place.value_or(HotPlace()).place;
      where = ", as they take turns";
      remedy =
          "Let the threads work at the same time. Python's threads cannot while they run Python code: use "
          "processes.";
    } else if (evidence_.serial_place) {
      where = text(", {} in {}", evidence_.serial_place->share > 0.5 ? "mostly" : "partly",
                   printable(place.function));
    }
    add(Finding::Kind::serial_time, gain, place,
        text("For {} of the run only one of {} threads is busy{}.{}",
             whole_percent(serial / totals_.threaded_seconds), totals_.threads_of_process, where,
             amdahls_limit()),
        remedy);
  }

  void add_imbalance_of(const RegionEvidence& each, double gain, const std::string& more) {
    const ParallelRegion& region = each.region;
    add(Finding::Kind::imbalance, gain, place_of(each),
        text("In the parallel region in {}, the busiest of {} threads works {:.1f} times as long as the "
             "average "
             "one, and the others wait for it.{}",
             printable(region.name), region.threads, 1 / (1 - std::min(region.imbalance, 0.999)), more),
        "Divide the work evenly. If a loop's iterations differ in cost, try schedule(dynamic) or "
        "schedule(guided).");
  }

  /// One finding for each region that is worth it. Failing that, one for all together.
  void judge_regions_imbalance() {
    constexpr std::size_t most_findings = 3;
    std::vector<const RegionEvidence*> uneven;
    for (const RegionEvidence& each : evidence_.regions) {
      if (each.imbalance_seconds >= (least_region_imbalance + noise()) * each.all_seconds)
        uneven.push_back(&each);
    }
    std::ranges::stable_sort(uneven, std::greater(), &RegionEvidence::imbalance_seconds);
    const std::size_t before = findings_.size();
    double gain = 0;
    double quiet_gain = 0;
    for (const RegionEvidence* each : uneven) {
      const double quiet = (each->imbalance_seconds - noise() * each->all_seconds) / all_;
      gain += each->imbalance_seconds / all_;
      quiet_gain += quiet;
      if (is_worthwhile(quiet, least_imbalance_gain) && findings_.size() - before < most_findings)
        add_imbalance_of(*each, each->imbalance_seconds / all_, "");
    }
    if (findings_.size() == before && is_worthwhile(quiet_gain, least_imbalance_gain))
      add_imbalance_of(*uneven.front(), gain, text(" It is the worst of {} uneven regions.", uneven.size()));
  }

  /// What the regions do not explain. Threads that have waited for a lock end at different times, too.
  void judge_threads_imbalance() {
    double gain = share(TimeKind::imbalance);
    for (const RegionEvidence& each : evidence_.regions) gain -= each.imbalance_seconds / all_;
    if (!is_worthwhile(gain - noise() - share(TimeKind::locks), least_region_imbalance)) return;
    const bool has_barrier = evidence_.barrier && evidence_.barrier->seconds > gain * all_ / 3;
    const SourcePlace lagging = evidence_.lagging_place.value_or(HotPlace()).place;
    add(Finding::Kind::imbalance, gain, has_barrier ? evidence_.barrier->place : lagging,
        text("On average {:.1f} of {} threads {}, while others are still working{}.", gain * totals_.threads,
             totals_.threads, has_barrier ? "wait at a barrier" : "have nothing to do",
             lagging.function.empty() ? "" : text(" in {}", printable(lagging.function))),
        "Divide the work evenly among all threads, or cut it into many pieces that they take as they become "
        "free.");
  }

  void judge_locks() {
    const double gain = share(TimeKind::locks);
    if (!is_worthwhile(gain - noise() / 2, least_lock_gain)) return;
    std::string evidence = text("The threads spend {} of their time waiting for locks", whole_percent(gain));
    const bool is_known = evidence_.lock && evidence_.lock->seconds > totals_.seconds[TimeKind::locks] / 10;
    const WaitEvidence lock = is_known ? *evidence_.lock : WaitEvidence();
    if (is_known) {
      evidence += text(". {} of that is at {} in {}, where a thread had to wait {}",
                       whole_percent(std::min(1.0, lock.seconds / totals_.seconds[TimeKind::locks])),
                       lock.kind == SITE_CRITICAL ? "a critical section" : "a lock",
                       printable(lock.place.function), count_of(lock.waits, "time"));
    }
    const char* remedy =
        !is_known
            ? "Give each thread its own data, and combine them at the end. The C library has locks too, in "
              "rand, printf and malloc."
        : lock.kind == SITE_CRITICAL
            ? "Move work out of the critical section. Use a reduction, or data for each thread that are "
              "combined at the end."
            : "Hold the lock for less time, or give each thread its own data and combine them at the end.";
    add(Finding::Kind::lock_contention, gain, lock.place, evidence + ".", remedy);
  }

  void judge_overhead() {
    double gain = 0;
    double in_bodies = share(TimeKind::runtime);
    for (const RegionEvidence& each : evidence_.regions) {
      in_bodies -= each.overhead_seconds / all_;
      if (each.region.overhead >= least_region_overhead) gain += each.overhead_seconds / all_;
    }
    const RegionEvidence* worst = region_with_most(&RegionEvidence::overhead_seconds);
    if (worst == nullptr) return;
    if (is_worthwhile(gain - noise(), least_overhead_gain) && gain >= in_bodies) {
      const bool has_barriers = worst->phases_per_call >= 2;
      add(Finding::Kind::short_regions, gain, place_of(*worst),
          text("The parallel region in {} {} {}, and {} of that goes to starting and joining its threads.",
               printable(worst->region.name),
               has_barriers ? "reaches a barrier every"
                            : text("runs {} for", count_of(worst->region.calls, "time")),
               short_duration(worst->phase_seconds), whole_percent(worst->region.overhead)),
          has_barriers
              ? "Do more work between barriers: merge loops, or add nowait. If each thread has a core, do "
                "not set OMP_WAIT_POLICY=passive."
              : "Make an outer loop parallel, merge regions, or run small loops serially with if(). If each "
                "thread has a core, do not set OMP_WAIT_POLICY=passive.");
    } else if (is_worthwhile(in_bodies - noise(), least_region_overhead)) {
      const RegionEvidence& longest = evidence_.regions.front();
      add(Finding::Kind::short_regions, in_bodies, place_of(longest),
          text("The threads spend {} of their time in the OpenMP runtime, which hands out many small pieces "
               "of "
               "work. The longest region is in {}.",
               whole_percent(in_bodies), printable(longest.region.name)),
          "Make the pieces larger: give schedule(dynamic) a chunk size, and make no tasks of a few "
          "microseconds.");
    }
  }

  const TimeEvidence& evidence_;
  const TimeTotals& totals_;
  double all_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> time_findings(const TimeEvidence& evidence) { return TimeJudge(evidence).findings(); }

}  // namespace numawise

#include "results/merged_analyses.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/cell.hpp"
#include "results/analysis_sums.hpp"
#include "results/saved_analysis.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_job_lanes = 512;

RankTime time_of_rank(const Analysis& analysis) {
  RankTime time{*analysis.rank->rank, analysis.machine.host, analysis.seconds};
  if (analysis.time.shares) time.preempted_share = (*analysis.time.shares)[TimeKind::preempted];
  if (!analysis.time.mpi_processes.empty()) time.outside_seconds = 0;
  for (const MpiProcess& process : analysis.time.mpi_processes) {
    time.outside_seconds += summable(process.outside_seconds);
    time.mpi_seconds = time.mpi_seconds.value_or(0) + summable(process.mpi_seconds);
  }
  return time;
}

/// The same lane in `count` bins that are `stretch` times as long.
std::string stretched_bins(const std::string& bins, double stretch, std::size_t count) {
  constexpr std::size_t per_bin = TimelineLane::letters_per_bin;
  std::string stretched(count * per_bin, '.');
  for (std::size_t letter = 0; letter < stretched.size(); ++letter) {
    const double bin = std::floor((static_cast<double>(letter) + 0.5) / per_bin * stretch);
    const double source = bin * per_bin + static_cast<double>(letter % per_bin);
    if (source < static_cast<double>(bins.size())) stretched[letter] = bins[static_cast<std::size_t>(source)];
  }
  return stretched;
}

/// What tells the files of one run from those of another.
struct RunMarks {
  std::size_t rank = 0;
  std::optional<std::size_t> size{};
  std::string host{};
  std::optional<double> started_at{};
  double seconds = 0;
  bool has_mpi = false;

  /// The ranks of an MPI job meet in MPI_Init. Other tasks need not, and two hosts' clocks may differ.
  [[nodiscard]] bool ran_beside(const RunMarks& other) const {
    if (!started_at || !other.started_at) return true;
    const double slack_seconds = has_mpi && other.has_mpi && host == other.host ? 0 : 300;
    return *started_at <= *other.started_at + other.seconds + slack_seconds &&
           *other.started_at <= *started_at + seconds + slack_seconds;
  }
};

/// Adds the ranks as they come.
class AnalysisMerger {
 public:
  explicit AnalysisMerger(std::size_t files)
      : lanes_of_a_rank_(std::max<std::size_t>(most_job_lanes / files, 1)) {}

  /// Throws, and changes nothing, for an analysis that does not belong to the job.
  void add(Analysis& rank) {
    admit(rank);
    const RankTime& time = times_[*rank.rank->rank] = time_of_rank(rank);
    sums_.add(rank);
    add_findings(rank, time.rank);
    add_notes(rank, time.rank);
    add_ending(rank, time.rank);
    job_.seconds = std::max(job_.seconds, rank.seconds);
    add_sampling(rank.sampling);
    ThreadTimeline& timeline = timelines_[time.rank] = std::move(rank.time.timeline);
    cuts_lanes_ = cuts_lanes_ || timeline.lanes.size() > lanes_of_a_rank_;
    timeline.lanes.resize(std::min(timeline.lanes.size(), lanes_of_a_rank_));
    timeline.lanes.shrink_to_fit();
    if (time.rank == times_.begin()->first) {
      job_.command = std::move(rank.command);
      job_.started_at = rank.started_at;
    }
    if (times_.size() > 1 && time.outside_seconds <= times_[slowest_].outside_seconds) return;
    slowest_ = time.rank;
    job_.machine = std::move(rank.machine);
    job_.data_placement = std::move(rank.data_placement);
  }

  Analysis finish() && {
    if (times_.empty()) return {};
    JobRanks ranks{.size = first_.size, .failed = {failed_.begin(), failed_.end()}};
    for (const auto& [number, time] : times_) ranks.ranks.push_back(time);
    for (std::size_t number = 0; number < ranks.size.value_or(ranks.ranks.back().rank); ++number) {
      if (!times_.contains(number)) ranks.missing.push_back(number);
    }
    sums_.write_to(job_);
    write_findings(ranks);
    write_notes();
    write_timeline();
    job_.job = std::move(ranks);
    return std::move(job_);
  }

 private:
  struct FindingSum {
    Finding finding{};  ///< Of the rank that has the most to gain.
    std::size_t rank = 0;
    std::map<std::size_t, double> saved_seconds{};  ///< By rank.
  };

  void admit(const Analysis& analysis) {
    constexpr std::size_t most_ranks = 10'000'000;
    if (analysis.job) throw Error("it holds a whole job already");
    if (!analysis.rank || !analysis.rank->rank)
      throw Error("it names no rank, so it is a run of its own",
                  "show it alone, or compare two runs with perfctr --report --diff");
    const RunMarks marks{*analysis.rank->rank, analysis.rank->size, analysis.machine.host,
                         analysis.started_at,  analysis.seconds,    !analysis.time.mpi_processes.empty()};
    if (marks.rank >= marks.size.value_or(most_ranks) || marks.size > most_ranks)
      throw Error("its rank is damaged");
    if (times_.empty()) first_ = marks;
    const char* remedy = "give each run a directory of its own";
    if (marks.size != first_.size) throw Error("it is of a job with another number of ranks", remedy);
    if (times_.contains(marks.rank))
      throw Error(text("it is a second result of rank {}", marks.rank), remedy);
    if (!marks.ran_beside(first_)) {
      throw Error(text("it is of another run than rank {}, which started {} s {}", first_.rank,
                       brief(std::abs(*marks.started_at - *first_.started_at)),
                       marks.started_at > first_.started_at ? "earlier" : "later"),
                  remedy);
    }
  }

  void add_sampling(const SamplingSummary& more) {
    SamplingSummary& sum = job_.sampling;
    sum.samples += more.samples;
    sum.lost += more.lost;
    // The method that sees less says more about the limits of the whole.
    if (sum.method.empty() || (sum.reason.empty() && !more.reason.empty())) {
      sum.method = more.method;
      sum.reason = more.reason;
    }
  }

  void add_ending(const Analysis& rank, std::size_t number) {
    const bool has_failed = rank.signal || rank.exit_status.value_or(0) != 0;
    if (has_failed) failed_.insert(number);
    if (!failed_.empty() && *failed_.begin() != number) return;
    job_.signal = rank.signal;
    job_.exit_status = rank.exit_status;
  }

  void add_findings(const Analysis& rank, std::size_t number) {
    constexpr std::size_t most_findings = 100;
    for (const Finding& finding : rank.findings) {
      const std::tuple key(finding.kind, finding.is_predicted, finding.file, finding.line);
      if (findings_.size() == most_findings && !findings_.contains(key)) continue;
      FindingSum& sum = findings_[key];
      const double seconds = summable(finding.gain.value_or(0)) * rank.seconds;
      if (sum.saved_seconds.empty() || seconds > sum.saved_seconds[sum.rank]) {
        sum.finding = finding;
        sum.rank = number;
      }
      sum.saved_seconds[number] = std::max(sum.saved_seconds[number], seconds);
    }
  }

  void add_notes(const Analysis& rank, std::size_t number) {
    constexpr std::size_t most_notes = 8;
    for (const std::string& note : rank.notes) {
      if (notes_.size() < most_notes || notes_.contains(note)) notes_[note].push_back(number);
    }
  }

  /// The job gains what its slowest rank gains, until another is the slowest. If the load is then balanced,
  /// it gains the mean.
  [[nodiscard]] double job_gain(const FindingSum& sum) const {
    double total = 0;
    double slowest_after = 0;
    for (const auto& [number, time] : times_) {
      const auto saved = sum.saved_seconds.find(number);
      const double seconds = saved == sum.saved_seconds.end() ? 0 : saved->second;
      total += seconds;
      slowest_after = std::max(slowest_after, time.outside_seconds - seconds);
    }
    const double seconds = std::max(times_.at(slowest_).outside_seconds - slowest_after,
                                    total / static_cast<double>(times_.size()));
    return job_.seconds > 0 ? seconds / job_.seconds : 0;
  }

  [[nodiscard]] std::string which_ranks(const std::vector<std::size_t>& numbers) const {
    if (numbers.size() == times_.size() && numbers.size() > 1) return "all ranks";
    return text("{} {}", numbers.size() == 1 ? "rank" : "ranks", rank_list(numbers));
  }

  void write_findings(const JobRanks& ranks) {
    for (const auto& [key, sum] : findings_) {
      Finding& finding = job_.findings.emplace_back(sum.finding);
      std::vector<std::size_t> numbers;
      for (const auto& entry : sum.saved_seconds) numbers.push_back(entry.first);
      const std::string others = numbers.size() > 1 ? text("Found in {}. ", which_ranks(numbers)) : "";
      finding.text = text("{}Rank {} on {}: {}", others, sum.rank, times_[sum.rank].host, finding.text);
      if (finding.gain) finding.gain = job_gain(sum);
    }
    if (const std::optional<Finding> finding = find_rank_imbalance(ranks, job_.seconds))
      job_.findings.push_back(*finding);
    std::ranges::stable_sort(job_.findings, std::greater(), &Finding::gain);
  }

  void write_notes() {
    for (const auto& [note, numbers] : notes_)
      job_.notes.push_back(numbers.size() >= times_.size() ? note
                                                           : text("In {}: {}", which_ranks(numbers), note));
    const DataPlacement placement = job_.data_placement.value_or(DataPlacement());
    if (!placement.strips.empty() || (placement.prediction && placement.prediction->remote_share))
      job_.notes.push_back(
          text("Outside the tables, what is said of NUMA nodes is about rank {}, the slowest.", slowest_));
  }

  /// Of very many ranks, evenly spaced ones and the slowest.
  void write_timeline() {
    constexpr std::size_t bins = 64;
    ThreadTimeline& merged = job_.time.timeline;
    merged.bin_seconds = job_.seconds / bins;
    const std::size_t stride =
        timelines_.size() <= most_job_lanes ? 1 : timelines_.size() / (most_job_lanes - 1) + 1;
    std::size_t position = 0;
    for (const auto& [number, timeline] : timelines_) {
      if ((position++ % stride != 0 && number != slowest_) || !(timeline.bin_seconds > 0)) continue;
      for (std::size_t i = 0; i < timeline.lanes.size(); ++i) {
        merged.lanes.push_back({.name = timeline.lanes.size() == 1 ? text("rank {}", number)
                                                                   : text("rank {}, thread {}", number, i),
                                .threads = timeline.lanes[i].threads,
                                .bins = stretched_bins(timeline.lanes[i].bins,
                                                       merged.bin_seconds / timeline.bin_seconds, bins)});
      }
    }
    if (stride > 1)
      job_.notes.push_back(text("The page's timeline shows one rank in {}, and the slowest.", stride));
    if (cuts_lanes_)
      job_.notes.push_back(
          text("The page's timeline shows only {} of each rank.", count_of(lanes_of_a_rank_, "thread")));
  }

  const std::size_t lanes_of_a_rank_;
  Analysis job_;
  AnalysisSums sums_;
  RunMarks first_;
  std::size_t slowest_ = 0;
  bool cuts_lanes_ = false;
  // By rank.
  std::map<std::size_t, RankTime> times_;
  std::map<std::size_t, ThreadTimeline> timelines_;
  std::set<std::size_t> failed_;
  std::map<std::tuple<Finding::Kind, bool, std::optional<std::string>, std::optional<int>>, FindingSum>
      findings_;
  std::map<std::string, std::vector<std::size_t>> notes_;
};

}  // namespace

MergedAnalyses merge_analyses(const std::vector<std::string>& files, bool wants_stacks) {
  MergedAnalyses merged;
  AnalysisMerger merger(files.size());
  merged.skipped = for_each_saved_file(
      files, {"analysis"}, wants_stacks ? "" : "stacks", [&](std::size_t, const Value& document) {
        return [&, analysis = std::make_shared<Analysis>(analysis_from(document))] {
          if (files.size() == 1) merged.analysis = std::move(*analysis);
          if (files.size() > 1) merger.add(*analysis);
        };
      });
  if (files.size() > 1) merged.analysis = std::move(merger).finish();
  return merged;
}

}  // namespace numawise

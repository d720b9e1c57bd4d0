#include "analysis/parts.hpp"

#include <algorithm>
#include <chrono>

#include "affinity/shell_words.hpp"
#include "analysis/cpu_findings.hpp"
#include "analysis/functions.hpp"
#include "analysis/hardware_counters.hpp"
#include "analysis/time_findings.hpp"
#include "analysis/time_observer.hpp"
#include "analysis/vector_use.hpp"
#include "arrays/allocation_observer.hpp"
#include "arrays/data_verdict.hpp"
#include "arrays/false_sharing.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

Command command_of(pid_t process) {
  const std::string line = read_system_text(text("/proc/{}/cmdline", process)).value_or("");
  const std::vector<std::string_view> arguments = split(line, '\0');
  return {arguments.begin(), arguments.end() - (line.ends_with('\0') ? 1 : 0)};
}

std::vector<std::string> notes_on_recording(const RecordingTotals& totals, const RecordingContext& context) {
  std::vector<std::string> notes;
  std::vector<std::string> names;
  for (const auto& [name, seconds] : totals.cpu_seconds_without_recorder) {
    if (seconds > 0.05 && seconds > totals.cpu_seconds / 4) names.push_back(printable(name));
  }
  const char* limits =
      context.method == SamplingMethod::perf_events
          ? "parallel regions and allocations are not known, and waits are estimated"
          : "functions, parallel regions and allocations are not known, and waits are estimated";
  if (context.channel == nullptr) {
    notes.push_back(text("A running process is seen from outside only: {}.", limits));
  } else if (!names.empty()) {
    notes.push_back(text("{} is linked statically or drops LD_PRELOAD, so it is seen from outside only: {}.",
                         join(names, ", "), limits));
  }
  if (totals.unsampled_threads > 0) {
    notes.push_back(
        text("{} could not be sampled; raise ulimit -l and ulimit -n, or set NUMAWISE_SAMPLING=timer.",
             count_of(totals.unsampled_threads, "thread")));
  }
  return notes;
}

DataContext data_context(const AnalysisRequest& request, double seconds, const CpuUse& use) {
  const CounterPlan& plan = request.plan;
  DataContext context{.machine = plan.topology, .seconds = seconds, .predicted_name = request.predicted_name};
  context.queued_seconds = use.queued_seconds;
  context.running_seconds = use.running_seconds;
  if (request.predicted_machine) context.predicted_machine = &*request.predicted_machine;
  if (request.profile) context.profile = &*request.profile;
  if (plan.rank)
    context.ranks = plan.rank->local_size.value_or(1);
  else
    context.launch.command = plan.request.command;
  if (plan.request.pins_to_cpus) context.launch.cpus = plan.request.cpus.expression;
  return context;
}

void judge_vectors(const VectorUseObserver& vectors, Symbols& symbols, Analysis& result) {
  try {
    if (auto finding = narrow_vectors_finding(vectors.use(symbols), result.seconds)) {
      result.findings.push_back(std::move(*finding));
    }
  } catch (const Error& error) {
    result.notes.push_back(text("The width of vectors is not judged, because {}.", error.what()));
  }
}

template <typename T>
void append_all(std::vector<T>& target, std::vector<T> more) {
  std::ranges::move(more, std::back_inserter(target));
}

}  // namespace

struct AnalysisParts::Observers {
  Observers(const AnalysisRequest& analysis_request, Recording& recording, pid_t first_process)
      : request(analysis_request), context(recording.context()), process(first_process) {
    recording.add(cpu_use);

    recording.add(time);

    recording.add(functions);

    recording.add(allocations);

    recording.add(vectors);
  }

  const AnalysisRequest& request;
  const RecordingContext& context;
  pid_t process;
  HardwareCounters counters{request.plan, process};
  CpuUseObserver cpu_use{process, CpuSet(request.plan.columns.cpus)};

  TimeObserver time{context};

  FunctionObserver functions{context.symbols};

  VectorUseObserver vectors;
  FalseSharing false_sharing{context.topology};
  AllocationObserver allocations{context, [this](const ResolvedAccess& access) {
                                   vectors.add(access);
                                   false_sharing.add(access);
                                 }};
};

AnalysisParts::AnalysisParts(const AnalysisRequest& request, Recording& recording,
                             const SamplingChoice& sampling, pid_t process)
    : request_(request),
      recording_(recording),
      observers_(std::make_unique<Observers>(request, recording, process)),
      analysis_{
          .machine = read_machine_settings(request.plan.topology),
          .command = request.plan.process ? command_of(process) : request.plan.request.command,
          .rank = request.plan.rank,
          .started_at =
              std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count(),
          .sampling = {to_value(sampling.method).shown(), sampling.reason}} {}

AnalysisParts::~AnalysisParts() = default;

void AnalysisParts::stop() {
  analysis_.seconds = monotonic_seconds() - started_at_;
  const RecordingTotals totals = recording_.finish();
  observers_->cpu_use.stop();
  observers_->time.stop();
  analysis_.hardware = observers_->counters.finish(request_.profile);
  analysis_.sampling.samples = totals.samples;
  analysis_.sampling.lost = totals.lost_samples;
  analysis_.notes = notes_on_recording(totals, recording_.context());
}

Analysis AnalysisParts::analysis(const PlacementResult& placement) {
  Analysis& result = analysis_;
  const Observers& observers = *observers_;
  // For a remedy that is a launch line.
  const std::string command = shell_line(result.command);

  const TimeEvidence time = observers.time.evidence();
  result.time = observers.time.breakdown(time);
  append_all(result.notes, observers.time.notes());
  append_all(result.findings, time_findings(time));

  result.profile = observers.functions.result(result.notes);

  AccessRecord accesses = observers_->allocations.finish();
  if (const std::optional<double> migrated = placement.observed.migrated_pages.value)
    accesses.summary.migrated_pages = static_cast<std::uint64_t>(*migrated);
  append_all(result.notes, observers.allocations.notes());
  DataVerdict verdict = judge_data(accesses, data_context(request_, result.seconds, observers.cpu_use.use()));
  result.data_placement = std::move(verdict.placement);
  append_all(result.findings, std::move(verdict.findings));
  append_all(result.findings,
             observers.false_sharing.findings(accesses, result.seconds, [&](CodeAddress write) {
               return observers.context.symbols.users_place(std::array{write});
             }));
  result.allocations = std::move(accesses.allocations);
  result.memory_accesses = accesses.summary;

  judge_vectors(observers.vectors, observers.context.symbols, result);

  const CpuSituation situation{observers.cpu_use.use(), result.time, result.seconds,
                               request_.plan.topology,  command,     result.rank.has_value()};
  append_all(result.findings, cpu_findings(situation));
  add_placement_findings(result.findings, *placement.findings);
  judge_own_ranks(result);
  std::ranges::stable_sort(result.findings, std::greater(), &Finding::gain);
  return std::move(result);
}

}  // namespace numawise

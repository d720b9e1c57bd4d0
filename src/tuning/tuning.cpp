#include "tuning/tuning.hpp"

#include <gnu/libc-version.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "affinity/program_check.hpp"
#include "affinity/shell_words.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

/// Its bare name only if PATH leads to this very program.
std::string own_program_name() {
  const std::optional<std::string> own = real_path("/proc/self/exe");
  if (!own) throw errno_error("cannot find pin's own file", "mount /proc");
  std::string name(base_name(*own));
  return real_path(search_path(name)) == own ? name : *own;
}

HugePageSwitch huge_page_switch(const MachineSettings& machine) {
  if (machine.transparent_huge_pages == "always") return HugePageSwitch::turn_off;
  const bool malloc_can_ask = strverscmp(gnu_get_libc_version(), "2.35") >= 0;
  return machine.transparent_huge_pages == "madvise" && malloc_can_ask ? HugePageSwitch::ask_in_malloc
                                                                       : HugePageSwitch::none;
}

SearchSpace space_for(const TuningRequest& request, const ChosenCpus& chosen) {
  CandidateRequest wanted{.command = request.command,
                          .cpu_expression = request.cpus.expression,
                          .cpus = chosen.cpus,
                          .launcher = request.launcher,
                          .varied = request.varied,
                          .input = request.rules.input,
                          .is_scaling_study = request.is_scaling_study,
                          .environment = current_environment()};
  if (!request.cpus.source.description) {
    const MachineSettings machine = read_machine_settings(chosen.topology);
    wanted.pin_program = own_program_name();
    wanted.has_numa_balancing = machine.numa_balancing.value_or(false);
    wanted.huge_pages = huge_page_switch(machine);
  }
  return plan_candidates(wanted, chosen.topology);
}

TuningResult result_before_runs(const TuningRequest& request) {
  return {.command = shell_line(request.command),
          .rules = request.rules,
          .budget_seconds = request.budget_seconds};
}

/// Behind env or a launcher, a misspelt name would only show as one failed run after another.
void refuse_missing_program(const TuningRequest& request) {
  const std::string& program = request.command.front();
  if (!request.rules.prepare && access(search_path(program).c_str(), X_OK) != 0)
    throw exec_error(request.command, errno);
}

void say_what_will_happen(const TuningRequest& request, const Messages& messages) {
  messages.note(
      text("{} will be run many times, for up to {}, and some runs are cut short; its output is not shown{}",
           quote(request.command.front()), budget_text(request.budget_seconds),
           request.rules.prepare ? "" : "; if it changes its inputs, restore them with --prepare"));
  struct stat input {};
  if (!request.rules.input && fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) && input.st_size > 0)
    messages.warn("the runs do not get pin's standard input; name the file with --input");
}

/// Stands between the search and the runner, to show the progress and to outlive an error.
class WatchedRuns {
 public:
  WatchedRuns(const TuningRequest& request, const SearchSpace& space, LaunchRunner& runner,
              const Messages& messages, const TuningProgress& progress)
      : request_(request), space_(space), runner_(runner), messages_(messages), progress_(progress) {}
  WatchedRuns(const WatchedRuns&) = delete;
  WatchedRuns& operator=(const WatchedRuns&) = delete;
  ~WatchedRuns() { erase_progress(); }

  TrialOutcome run(std::size_t position, const TrialLimits& limits) {
    const Candidate& launch = space_.launches[position];
    if (progress_) progress_(runs_, expected_runs(), launch.label);
    try {
      TrialOutcome outcome = runner_.run(launch.words, limits);
      ++runs_;
      seconds_ += outcome.total_seconds;
      erase_progress();
      messages_.detail(text("{}: {} after {} s", launch.command_line,
                            outcome.end == TrialOutcome::End::measured ? brief(outcome.value) : "no result",
                            brief(outcome.command_seconds)));
      return outcome;
    } catch (const Error& cause) {
      if (runs_ == 0) throw;
      error = cause;
      return {TrialOutcome::End::interrupted};
    }
  }

  std::optional<Error> error;

 private:
  /// At most; a clear result comes sooner.
  [[nodiscard]] std::size_t expected_runs() const {
    auto most = static_cast<double>(most_runs_for(space_, request_.is_scaling_study));
    if (seconds_ > 0) most = std::min(most, request_.budget_seconds / seconds_ * static_cast<double>(runs_));
    return std::max(static_cast<std::size_t>(most), runs_ + 1);
  }

  void erase_progress() const {
    if (progress_) progress_(1, 1, "");
  }

  const TuningRequest& request_;
  const SearchSpace& space_;
  LaunchRunner& runner_;
  const Messages& messages_;
  const TuningProgress& progress_;
  std::size_t runs_ = 0;
  double seconds_ = 0;
};

}  // namespace

TuningResult list_candidates(const TuningRequest& request, const Messages& messages) {
  TuningResult result = result_before_runs(request);
  SearchSpace space = space_for(request, choose_cpus(request.cpus, messages));
  if (request.cpus.source.description && !request.is_scaling_study)
    messages.note("this assumes that NUMA balancing is on there, and that huge pages are set to madvise");
  add_search(result, std::move(space), {}, request.is_scaling_study);
  return result;
}

TuningRun run_tuning(const TuningRequest& request, const Messages& messages, const TuningProgress& progress) {
  refuse_missing_program(request);
  const ChosenCpus chosen = choose_cpus(request.cpus, messages);
  SearchSpace space = space_for(request, chosen);
  TuningRun run{result_before_runs(request)};
  run.result.machine = read_machine_settings(chosen.topology);
  SearchRequest search{request.budget_seconds, request.rules.goal, request.is_scaling_study};
  if (request.resumed) search.earlier = trials_to_resume(*request.resumed, run.result, space);
  LaunchRunner runner(request.rules, chosen.topology, chosen.cpus);
  say_what_will_happen(request, messages);

  WatchedRuns runs(request, space, runner, messages, progress);
  const SearchResult found = search_launches(
      space, search, [&](std::size_t launch, const TrialLimits& limits) { return runs.run(launch, limits); });
  add_search(run.result, std::move(space), found, request.is_scaling_study);
  run.interruption = runner.interruption();
  run.error = runs.error;
  run.first_errors = runner.first_errors().value_or("");
  return run;
}

}  // namespace numawise

#include "tuning/launch_runner.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// A file, not a pipe: reading a pipe would take CPU time from the run that is being timed.
Descriptor nameless_file() {
  const std::string directory = temporary_directory();
  std::string path = directory + "/numawise-tune-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC | O_APPEND));
  if (!file) throw errno_error("cannot make a file in " + quote(directory), "set TMPDIR");
  unlink(path.c_str());
  return file;
}

void make_empty(const Descriptor& file) {
  if (ftruncate(file.get(), 0) != 0) throw errno_error("cannot empty a temporary file");
}

Descriptor open_run_input(const std::string& path) {
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw errno_error("cannot read " + quote(path), "give --input a file");
  struct stat status {};
  fstat(file.get(), &status);
  if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode))
    throw Error(text("{} cannot be read again for each run", quote(path)), "give --input a regular file");
  fcntl(file.get(), F_SETFL, 0);
  return file;
}

std::string end_of_file(const Descriptor& file) {
  constexpr off_t most_bytes = 4000;
  const off_t start = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - most_bytes, 0);
  std::string bytes(most_bytes, '\0');
  bytes.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), bytes.data(), most_bytes, start), 0)));
  return start == 0 ? bytes : bytes.substr(bytes.find('\n') + 1);
}

/// "exit status 3: no such file". That is the last line of `errors`, but for what mpirun and srun add.
std::string cause_of_failure(int wait_status, const std::string& errors) {
  const std::string cause = WIFSIGNALED(wait_status) ? text("signal {} ({})", WTERMSIG(wait_status),
                                                            strsignal(WTERMSIG(wait_status)))
                                                     : text("exit status {}", WEXITSTATUS(wait_status));
  std::string_view last;
  bool is_in_banner = false;
  for (const std::string_view line : split(errors, '\n')) {
    const bool is_rule = line.starts_with("----------");
    if (is_rule) is_in_banner = !is_in_banner;
    const bool is_launchers = is_in_banner || line.starts_with("srun: ");
    if (is_rule || trim(line).empty() || line.starts_with("pin: note: ") || (is_launchers && !last.empty()))
      continue;
    last = trim(line);
  }
  constexpr std::size_t most_characters = 300;
  return last.empty() ? cause : text("{}: {}", cause, last.substr(0, most_characters));
}

}  // namespace

LaunchRunner::LaunchRunner(TrialRules rules, const Topology& topology, const CpuList& cpus)
    : rules_(std::move(rules)),
      nothing_(open("/dev/null", O_RDWR | O_CLOEXEC)),
      output_(rules_.pattern || rules_.check ? nameless_file()
                                             : Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC))),
      errors_(nameless_file()),
      shell_output_(nameless_file()) {
  if (rules_.pattern) pattern_.emplace(*rules_.pattern);
  if (rules_.goal == TuningGoal::energy) energy_.emplace(topology, cpus);
  if (rules_.input && !rules_.prepare) open_run_input(*rules_.input);
}

TimedProcesses::Ending LaunchRunner::run_in_shell(const std::string& line, const Descriptor& input,
                                                  double deadline) {
  make_empty(shell_output_);
  const TimedProcesses::Ending ending =
      processes_.run({"/bin/sh", "-c", line}, {input.get(), shell_output_.get(), shell_output_.get()},
                     deadline - monotonic_seconds());
  was_suspended_ |= ending.was_suspended;
  return ending;
}

Reading LaunchRunner::printed_figure() const {
  std::optional<double> figure = pattern_->in_file(output_.get());
  if (!figure) figure = pattern_->in_file(errors_.get());
  return figure ? Reading::of(*figure)
                : Reading::missing(text("it printed no number that matches {}", quote(*rules_.pattern)));
}

TrialOutcome LaunchRunner::attempt(const Command& launch, const TrialLimits& limits, double deadline) {
  using End = TrialOutcome::End;
  if (rules_.prepare) {
    const std::optional<int> status = run_in_shell(*rules_.prepare, nothing_, deadline).wait_status;
    if (!status) return {End::out_of_time};
    if (*status != 0)
      throw Error("--prepare failed with " + cause_of_failure(*status, end_of_file(shell_output_)),
                  "it must succeed before every run");
  }
  const Descriptor input = open_run_input(rules_.input.value_or("/dev/null"));
  if (rules_.pattern || rules_.check) make_empty(output_);
  make_empty(errors_);
  const double seconds_left = deadline - monotonic_seconds();
  if (energy_) energy_->take_joules();
  const TimedProcesses::Ending ending = processes_.run(launch, {input.get(), output_.get(), errors_.get()},
                                                       std::min(limits.command_seconds, seconds_left));
  Reading result = energy_ ? energy_->take_joules() : Reading::of(ending.seconds);
  was_suspended_ |= ending.was_suspended;
  if (!ending.wait_status)
    return {limits.command_seconds < seconds_left ? End::too_slow : End::out_of_time, 0, ending.seconds};

  const auto failed = [&](std::string cause) {
    return TrialOutcome{End::failed, 0, ending.seconds, 0, std::move(cause)};
  };
  if (*ending.wait_status != 0) return failed(cause_of_failure(*ending.wait_status, end_of_file(errors_)));
  if (pattern_) result = printed_figure();
  if (!result.value) return failed(result.reason);
  if (!std::isnormal(*result.value) || *result.value < 0)
    return failed(text("its figure is {}, and only figures above zero can be compared", *result.value));
  if (rules_.check) {
    lseek(output_.get(), 0, SEEK_SET);
    const std::optional<int> status = run_in_shell(*rules_.check, output_, deadline).wait_status;
    if (!status) return {End::out_of_time};
    if (*status != 0)
      return failed("--check failed with " + cause_of_failure(*status, end_of_file(shell_output_)));
  }
  return {End::measured, *result.value, ending.seconds};
}

TrialOutcome LaunchRunner::run(const Command& launch, const TrialLimits& limits) {
  using End = TrialOutcome::End;
  TrialOutcome outcome;
  do {
    was_suspended_ = false;
    const double started_at = monotonic_seconds();
    outcome = attempt(launch, limits, started_at + limits.total_seconds);
    if (!processes_.end_all())
      throw Error("a run has left a process that cannot be ended",
                  "look for it with ps, and end it yourself");
    outcome.total_seconds = monotonic_seconds() - started_at;
  } while (was_suspended_ && interruption() == 0);
  if (interruption() != 0) outcome.end = End::interrupted;
  if (!first_errors_ && (outcome.end == End::failed || outcome.end == End::too_slow))
    first_errors_ = end_of_file(errors_);
  return outcome;
}

}  // namespace numawise

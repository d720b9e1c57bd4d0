#include "pin/tune.hpp"

#include <algorithm>
#include <cstdio>

#include "affinity/child.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"
#include "common/progress_bar.hpp"
#include "results/page_frame.hpp"
#include "results/saved_file.hpp"
#include "tuning/tuning.hpp"

namespace numawise {
namespace {

constexpr const char* tune_epilogue =
    R"(The command is run many times, and some runs are cut short. Its output is not
shown. The result is a line to paste, with its gain over your own launch.

Examples:
  pin --tune ./app small.in                     threads, placement and memory
  pin --tune --vary OMP_SCHEDULE=static,guided,dynamic ./app
  pin --tune --launcher 'mpirun --bind-to none -np {ranks}' ./app
  pin --tune --maximize 'MLUP/s: ([0-9.]+)' --check 'grep -q converged' ./app
  pin --tune --scaling -o scaling.html ./app    speed-up against cores
  pin --tune -p ./app                           only list the candidates
)";

struct TuneOptions {
  TuningRequest request;
  std::optional<std::string> cpus;
  std::optional<std::string> resume;
  bool print = false;
};

void declare_tuning_goals(CommandLine& line, TrialRules& rules) {
  const auto figure_goal = [&rules](TuningGoal goal) {
    return [&rules, goal](const std::string& pattern) {
      const FigurePattern checked(pattern);
      rules.goal = goal;
      rules.pattern = pattern;
    };
  };
  line.value("--goal", "time|energy", rules.goal, "what a run should take least of (default: time)",
             one_of<TuningGoal>("--goal", {{"time", TuningGoal::time}, {"energy", TuningGoal::energy}}));
  line.action("--maximize", "REGEX", "instead, make the number that the program prints here high",
              figure_goal(TuningGoal::maximize));
  line.action("--minimize", "REGEX", "or make it low", figure_goal(TuningGoal::minimize));
  line.allow_one_of({"--goal", "--maximize", "--minimize"});
}

CommandLine tune_command_line(Tool& tool, TuneOptions& options) {
  CommandLine line{.name = "pin",
                   .subcommand = "--tune",
                   .summary = "find the best way to launch a program, and prove the gain",
                   .synopses = {"--tune [--budget TIME] [OPTION...] COMMAND [ARGUMENT...]",
                                "--tune --scaling [OPTION...] COMMAND [ARGUMENT...]",
                                "--tune -p [OPTION...] [COMMAND...]"},
                   .epilogue = tune_epilogue,
                   .page = "pin-tune",
                   .operands = CommandLine::Operands::command,
                   .failure_status = status_wrapper_failure,
                   .unlisted = {"--tune"}};
  TuningRequest& request = options.request;
  line.action("--tune", "", "", [](const std::string&) {});
  line.value("--budget", "TIME", request.budget_seconds, "the most time for all runs together (default: 10m)",
             parse_seconds);
  line.value("-c,-C,--cpus", "EXPR", options.cpus, "try only these CPUs (default: all allowed CPUs)");
  line.values("--vary", "NAME=A,B", request.varied, "also try these values of an environment variable",
              parse_varied_variable);
  line.value("--launcher", "LINE", request.launcher,
             "also try ranks x threads, through this line with {ranks} in it", parse_launcher);
  line.flag("--scaling", request.is_scaling_study, "measure speed-up and efficiency against cores")
      .excludes({"--vary"})
      .needs("a goal that measures speed", [&] { return request.rules.goal != TuningGoal::energy; });
  declare_tuning_goals(line, request.rules);
  line.value("--prepare", "COMMAND", request.rules.prepare,
             "a shell command that restores the inputs before each run");
  line.value("--check", "COMMAND", request.rules.check,
             "a shell command that must succeed after each run; it can read the run's output on its stdin");
  line.value("--input", "FILE", request.rules.input, "the stdin of each run (default: nothing)").as_input();
  line.value("--resume", "FILE", options.resume, "go on from a result that -o has saved as JSON")
      .excludes({"--print", "--topology", "--allowed"});
  line.flag("-p,--print", options.print, "list the candidates, and run nothing");
  tool.declare_quiet(line);
  return line;
}

void write_tuning(const Output& output, const TuningResult& result) {
  Report report = tuning_report(result);
  if (output.format() == Output::Format::html) report = framed_page(report, to_document(report));
  // A picture needs a plot, and there is none if nothing was measured.
  if (output.format() == Output::Format::svg && report.figures.empty()) {
    show_instead(to_text(report));
    return;
  }
  output.write(report);
}

int tune(const Tool& tool, TuneOptions& options) {
  TuningRequest& request = options.request;
  request.command = tool.command();
  request.cpus = cpu_request(tool, options.cpus);
  if (options.print || tool.shared.only_plans()) {
    if (request.command.empty()) request.command.emplace_back("COMMAND");
    const Output output(tool);
    output.write(tuning_report(list_candidates(request, tool)));
    return 0;
  }
  if (request.command.empty())
    throw Error("no command to tune", options.resume
                                          ? "repeat it after --resume FILE"
                                          : "write it like 'pin --tune ./app', or see pin --tune -h");
  const Output output(tool, {Output::Format::svg, Output::Format::html});
  if (options.resume)
    request.resumed = from_value<TuningResult>(read_saved_file(*options.resume, {"tuning"}));

  const TuningRun run = run_tuning(request, tool, progress_bar(tool));
  write_tuning(output, run.result);
  if (tool.shared.output.value_or("-") != "-" && run.result.best) {
    // The line to paste is the answer, and a picture does not hold it.
    tool.note(tuning_report(run.result).summary);
    const std::string& line = run.result.best->command_line;
    if (printable(line) == line) tool.note(text("run it as: {}", line));
  }
  if (run.interruption != 0) return mirror_exit(run.interruption);
  if (run.error) throw Error(*run.error);
  if (run.result.best) return 0;
  std::fputs(run.first_errors.c_str(), stderr);
  if (!run.first_errors.empty() && !run.first_errors.ends_with('\n')) std::fputc('\n', stderr);
  throw Error(text("every launch failed, the first with {}", run.result.baseline.failure),
              "make it work by hand first");
}

}  // namespace

void declare_tuning(CommandLine& usual) {
  usual.action(
      "--tune", "",
      "find the best launch; this runs the command many times, and cuts some runs short; see pin --tune -h",
      [](const std::string&) {});
  for (const char* name : {"--budget", "--vary", "--launcher", "--scaling", "--goal", "--maximize",
                           "--minimize", "--prepare", "--check", "--input", "--resume"})
    usual.remedies[name] = "it needs --tune";
}

bool asks_for_tuning(const Tool& tool, const CommandLine& usual) {
  const std::vector<std::string>& words = tool.words;
  if (!tool.likwid_name.empty() || std::ranges::count(words, "--tune") == 0) return false;
  Tool unused = tool;
  TuneOptions options;
  CommandLine line = tune_command_line(unused, options);
  unused.declare_shared_options(line);
  for (std::size_t i = 0; i < words.size() && words[i].starts_with('-') && words[i] != "--"; ++i) {
    if (words[i] == "--tune") return true;
    if (takes_next_word(line, words[i]) || takes_next_word(usual, words[i])) ++i;
  }
  return false;
}

int run_tune(Tool& tool) {
  TuneOptions options;
  return tool.run(tune_command_line(tool, options), [&] { return tune(tool, options); });
}

}  // namespace numawise

#include "affinity/child.hpp"
#include "affinity/domains.hpp"
#include "affinity/observe.hpp"
#include "affinity/pinned_command.hpp"
#include "affinity/printed_plan.hpp"
#include "affinity/repin.hpp"
#include "common/output.hpp"
#include "common/pinning.hpp"
#include "common/status_reason.hpp"
#include "memory/huge_pages.hpp"
#include "memory/sweep.hpp"
#include "pin/likwid_mpirun.hpp"
#include "pin/tune.hpp"

namespace numawise {
namespace {

constexpr const char* epilogue = R"(CPU expressions:
  0,4-6  3-0  0-7:2    CPU numbers; inside a job they count within its CPUs
  P:2,3                Linux's CPU numbers, inside a job too
  S1                   a domain: N the machine, S socket, D die, M NUMA node,
                       C last-level cache, K kind of core, G CPUs nearest a GPU
  S0:0-3               entries of a domain, cores before their SMT siblings
  E:N:4:1:2            4 threads of N, in chunks of 1 with a stride of 2
  M:scatter:8          8 threads dealt over the NUMA nodes (also: balanced,
                       cbalanced)
  S0:0-3@S1:0-3        lists joined

Examples:
  pin -c S0:0-3 ./app               four threads on four cores of socket 0
  pin -c M:scatter --verify ./app   all CPUs; did threads and pages land well?
  pin --verify --watch-only ./app   the same check for your own binding
  pin -c S0 -m -S ./app             local memory only, cleared of page cache
  pin -p -c E:N:4:1:2 --explain     what does this expression mean here?
  mpirun --bind-to none pin --ranks auto ./app
                                    each rank on cores of its own
  pin --tune ./app                  which launch is the fastest?
  pin --status $(pgrep -n app)      where is a running program?
)";

struct PinOptions {
  std::optional<std::string> cpus;
  RankOptions ranks;  ///< Its `oversubscribe` holds for `cpus` too.
  PinRequest pinning;
  MemoryRequest memory;
  bool no_huge_pages = false;

  bool verify = false;
  bool strict = false;
  bool watch_only = false;
  std::optional<std::string> status_pid;
  std::optional<std::string> repin_pid;

  bool print = false;
  PlanStyle plan_style;
};

ChosenCpus choose_cpus(const Tool& tool, const PinOptions& options) {
  return choose_cpus(tool, options.cpus, options.ranks.oversubscribe);
}

bool prints_plan(const Tool& tool, const PinOptions& options) {
  return options.print || options.plan_style.explains || options.plan_style.export_format ||
         tool.shared.only_plans();
}

/// A command's only result is the report, so asking for a form of it asks for the report.
bool verifies(const Tool& tool, const PinOptions& options) {
  return !tool.command().empty() && (options.verify || options.strict || options.watch_only ||
                                     tool.shared.output || tool.shared.json || tool.shared.csv);
}

void declare_pin_options(CommandLine& line, PinOptions& options) {
  MemoryRequest& memory = options.memory;
  line.value("-c,-C,--cpus", "EXPR", options.cpus,
             "thread k gets entry k of this CPU list (default: all allowed CPUs, cores first)");
  line.flag("-i,--interleave", memory.interleave, "interleave memory over the NUMA nodes of those CPUs");
  line.flag("-m,--membind", memory.membind, "bind memory to those nodes");
  declare_memory_options(line, memory);
  line.flag("--no-huge-pages", options.no_huge_pages, "give the program no transparent huge pages");
  line.flag("-S,--sweep", memory.sweep, "first evict the page cache from those nodes");
  line.flag("--verify", options.verify,
            "report on threads and pages when the program ends; -o, -O, --json and --strict imply it");
  line.flag("--watch-only", options.watch_only,
            "the same report, but pin nothing: judge your own launch line");
  line.value("--status", "PID", options.status_pid, "the same report on a running process");
  line.flag("--strict", options.strict, "exit with 1 if the report has a finding");
  line.value("--pid", "PID", options.repin_pid, "pin a running process and move its pages");
  line.flag("-p,--print", options.print, "print the CPU list; without -c, print every domain");
  line.value("-d,--delimiter", "TEXT", options.plan_style.delimiter,
             "what -p puts between CPUs (default: a comma)");
  line.flag("--explain", options.plan_style.explains, "draw the CPU list, or the ranks, on the machine");
  line.value("--export", "FORMAT", options.plan_style.export_format,
             "print the plan for omp or slurm, as a rankfile, or as a shell script");
  line.flag("--oversubscribe", options.ranks.oversubscribe,
            "let an E: expression, or ranks, use a CPU more than once");
}

/// No option is ever silently ignored.
void declare_pin_rules(CommandLine& line, const Tool& tool, const PinOptions& options) {
  line.allow_one_of({"--interleave", "--membind", "--mem"});
  line.allow_one_of({"--status", "--pid", "--verify"});
  for (const char* name : {"--status", "--pid", "--verify"})
    line[name].excludes({"--print", "--explain", "--export", "--topology", "--allowed"});
  for (const char* name : {"--print", "--explain", "--export", "--status", "--pid"})
    line[name].without_command();
  line["--explain"].excludes({"--export"});
  line["--export"].excludes({"--delimiter"});
  line["--status"].excludes({"--cpus", "--interleave", "--membind", "--mem", "--sweep", "--oversubscribe"});
  line["--pid"].excludes({"--sweep"}).needs("-c EXPR", [&] { return options.cpus.has_value(); });
  line["--watch-only"]
      .excludes({"--cpus", "--ranks", "--oversubscribe", "--main", "--worker", "--helper", "--skip"})
      .needs("a command", [&] { return !tool.command().empty(); });
  line["--delimiter"].needs("-p", [&] { return prints_plan(tool, options); });
  line["--strict"].needs("a command, or --status",
                         [&] { return !tool.command().empty() || options.status_pid; });
}

CommandLine pin_command_line(Tool& tool, PinOptions& options) {
  CommandLine line{.name = "pin",
                   .summary = "pin a program's threads, place its memory, and check the result",
                   .synopses = {"[-c EXPR] [OPTION...] COMMAND [ARGUMENT...]",
                                "--ranks LAYOUT [--gpus] [--nics] [OPTION...] COMMAND [ARGUMENT...]",
                                "-p [-c EXPR] [-d TEXT] [--explain | --export FORMAT]",
                                "--status PID [--strict]", "--pid PID -c EXPR [--mem POLICY]", "-S [-c EXPR]",
                                "--tune [--budget TIME] [OPTION...] COMMAND [ARGUMENT...]"},
                   .epilogue = epilogue,
                   .operands = CommandLine::Operands::command,
                   .failure_status = status_wrapper_failure,
                   .remedies = {{"--membind", "for particular nodes, write --mem membind:0"},
                                {"--interleave", "for particular nodes, write --mem interleave:all"},
                                {"--preferred", "write --mem preferred:0"},
                                {"--physcpubind", "write -c P:0-3"},
                                {"--cpunodebind", "write -c M0"},
                                {"-N", "for the CPUs of a NUMA node, write -c M0"}}};
  const auto runs_or_prints = [&] { return !tool.command().empty() || prints_plan(tool, options); };
  declare_pin_options(line, options);
  tool.declare_quiet(line);
  declare_rank_options(line, options.ranks, [&] { return verifies(tool, options); });
  declare_pinning_options(line, options.pinning, {"a command to start", runs_or_prints});
  declare_pin_rules(line, tool, options);
  line["--no-huge-pages"].needs("a command", runs_or_prints);
  line["--ranks"].needs("a command, or -p", runs_or_prints);
  line["--no-numa-balancing"].needs("a command, since only a process itself can switch it off",
                                    runs_or_prints);
  if (tool.likwid_name == "likwid-pin") {
    line.action("-t,--threadtype", "NAME", "accepted; does nothing", [](const std::string&) {});
    line["--print"].excludes({"--sweep", "--skip"});  // LIKWID would ignore them without a word.
    options.pinning.main_now = true;
  } else {
    declare_tuning(line);
  }
  return line;
}

CommandLine memsweeper_command_line(PinOptions& options) {
  CommandLine line{.name = "likwid-memsweeper",
                   .summary = "evict the page cache from NUMA nodes",
                   .synopses = {"[-c NODES]"},
                   .epilogue = "It is pin -S.\n",
                   .failure_status = status_wrapper_failure,
                   .unlisted = {"--topology", "--allowed"}};
  line.value("-c,--nodes", "NODES", options.memory.policy, "as in 0,2-3 (default: all that have CPUs)",
             [](const std::string& nodes) { return "membind:" + nodes; });
  return line;
}

int print_plan(const Tool& tool, const PinOptions& options) {
  PlanStyle style = options.plan_style;
  const Output output(tool,
                      style.explains ? std::vector{Output::Format::svg} : std::vector<Output::Format>());
  if (style.delimiter == PlanStyle().delimiter) style.terminal_width = output.terminal_width();
  Report report;
  if (options.ranks.layout) {
    report = plan_report(plan_unbound_ranks(options.ranks, topology_source(tool), tool), options.memory,
                         style, tool);
  } else if (options.cpus || style.explains || style.export_format) {
    report = plan_report(choose_cpus(tool, options), options.memory, style, tool);
  } else {
    report = domains_report(domains_to_print(topology_source(tool)), style.delimiter);
  }
  // A file without a suffix usually gets CSV, but a rankfile must not.
  const bool asks_for_csv = tool.shared.csv || lower(tool.shared.output.value_or("")).ends_with(".csv");
  if (style.export_format && output.format() == Output::Format::csv && !asks_for_csv) {
    output.write(to_text(report));
  } else {
    output.write(report);
  }
  return 0;
}

int sweep_only(const Tool& tool, const PinOptions& options) {
  if (tool.shared.only_plans())
    throw Error("a sweep cannot be planned for another machine", "leave out --topology and --allowed");
  const Output output(tool);
  const auto [topology, cpus] = choose_cpus(tool, options);
  const NodeSet nodes = memory_nodes(requested_placement(options.memory, topology, cpus), topology, cpus);
  output.write(sweep_report(sweep_nodes(nodes, tool)));
  return 0;
}

/// Returns the status that the findings call for.
int write_placement(const Tool& tool, const Output& output, const PlacementResult& result, bool is_strict) {
  output.write(placement_report(result));
  if (!is_strict || result.findings->empty()) return 0;
  return status_because(tool, status_finding, finding_lines(result));
}

int show_status(const Tool& tool, const PinOptions& options) {
  const Output output(tool);
  const ObservedPlacement observed = observe_running(parse_process_id(*options.status_pid));
  const Topology topology = load_topology({});
  return write_placement(tool, output, {topology, observed, placement_findings(observed, topology)},
                         options.strict);
}

int repin(const Tool& tool, const PinOptions& options) {
  const Output output(tool);
  const pid_t process = parse_process_id(*options.repin_pid);
  const ChosenCpus chosen = choose_cpus(tool, options);
  output.write(placement_report({chosen.topology, repin_process(process, chosen, options.memory, tool)}));
  return 0;
}

int run_command(const Tool& tool, const PinOptions& options) {
  PinnedCommand request{tool.command(), cpu_request(tool, options.cpus, options.ranks.oversubscribe),
                        options.ranks,  options.pinning,
                        options.memory, options.watch_only};
  if (tool.likwid_name == "likwid-pin" && !options.cpus) request.cpus.expression.emplace("N");
  if (options.no_huge_pages) forbid_transparent_huge_pages();
  if (!verifies(tool, options)) exec_pinned(std::move(request), tool);
  const Output output(tool);
  const auto [result, wait_status] = run_verified(std::move(request), tool);
  const int verdict = write_placement(tool, output, result, options.strict && wait_status == 0);
  return wait_status == 0 ? verdict : mirror_exit(wait_status);
}

int run(const Tool& tool, const PinOptions& options) {
  refuse_command_when_planning(tool);
  if (prints_plan(tool, options)) return print_plan(tool, options);
  if (options.status_pid) return show_status(tool, options);
  if (options.repin_pid) return repin(tool, options);
  if (!tool.command().empty()) return run_command(tool, options);
  if (options.memory.sweep && !options.verify) return sweep_only(tool, options);
  throw Error("no command to run", "write it like 'pin -c 0-3 ./app', or see pin -h");
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  using namespace numawise;
  Tool tool(argc, argv);
  PinOptions options;
  if (tool.likwid_name == "likwid-mpirun") return run_likwid_mpirun(tool);
  if (tool.likwid_name == "likwid-memsweeper")
    return tool.run(memsweeper_command_line(options), [&] { return sweep_only(tool, options); });
  CommandLine line = pin_command_line(tool, options);
  if (asks_for_tuning(tool, line)) return run_tune(tool);
  return tool.run(std::move(line), [&] { return run(tool, options); });
}

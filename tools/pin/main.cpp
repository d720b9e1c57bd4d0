#include <algorithm>

#include "affinity/launch.hpp"
#include "common/machine.hpp"
#include "common/pinning.hpp"
#include "common/rank_options.hpp"
#include "pin/commands.hpp"
#include "pin/memory_options.hpp"

namespace numawise {
namespace {

constexpr const char* epilogue = R"(CPU expressions:
  0,4-6  3-0  0-7:2    CPU numbers; inside a job they count within its CPUs
  P:2,3                the kernel's numbers, inside a job too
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
  pin -c S0 -m -S ./app             local memory only, cleared of page cache
  pin -p -c E:N:4:1:2 --explain     what does this expression mean here?
  mpirun --bind-to none pin --ranks auto ./app
                                    each rank on cores of its own
  pin --status $(pgrep -n app)      where is a running program?
)";

Usage usage() {
  Usage usage{
      .name = "pin",
      .summary = "put a program's threads and pages in place, and prove it",
      .synopses = {"[-c EXPR] [OPTION...] COMMAND [ARGUMENT...]",
                   "--ranks LAYOUT [--gpus] [OPTION...] COMMAND [ARGUMENT...]",
                   "-p [-c EXPR] [-d TEXT] [--explain | --export FORMAT]", "--status PID [--strict]",
                   "--pid PID -c EXPR [--mem POLICY]", "-S [-c EXPR]"},
      .options =
          {{"cC", "cpus", "EXPR",
            "thread k gets entry k of this list (default: all\nallowed CPUs, cores first)"},
           {"i", "interleave", "", "interleave memory over the nodes of those CPUs"},
           {"m", "membind", "", "bind memory to those nodes"},
           {"", "mem", "POLICY", "first-touch, interleave[:NODES], membind:NODES or\npreferred:NODE"},
           {"", "no-numa-balancing", "", "keep the kernel from moving this program's pages"},
           {"S", "sweep", "", "first evict the page cache from those nodes"},
           {"", "verify", "",
            "report on threads and pages when the program ends;\n-o, -O, --json and --strict imply it"},
           {"", "status", "PID", "the same report on a running process"},
           {"", "strict", "", "exit with 1 if the report has a finding"},
           {"", "pid", "PID", "pin a running process and move its pages"},
           {"p", "print", "", "print the list; without -c, every domain"},
           {"d", "delimiter", "TEXT", "what -p puts between CPUs (default: a comma)"},
           {"", "explain", "", "draw the list on the machine"},
           {"", "export", "FORMAT", "print the list for omp, slurm or a rankfile"},
           {"", "oversubscribe", "", "let an E: expression, or ranks, use a CPU again"},
           {"q", "quiet", "", "leave out notes"}},
      .epilogue = epilogue,
      .takes_command = true,
      .remedies = {{"--membind", "for particular nodes, write --mem membind:0"},
                   {"--interleave", "for particular nodes, write --mem interleave:all"},
                   {"--preferred", "write --mem preferred:0"},
                   {"--physcpubind", "write -c P:0-3"},
                   {"--cpunodebind", "write -c M0"},
                   {"-N", "for the CPUs of a NUMA node, write -c M0"}}};
  add_rank_options(usage);
  add_pinning_options(usage);
  return usage;
}

/// No option is ever silently ignored.
void check_combination(const Tool& tool, bool prints) {
  const Arguments& arguments = tool.arguments();
  const bool runs = !arguments.command.empty();
  tool.allow_one_of({"interleave", "membind", "mem"});
  for (const char* option : {"export", "ranks"}) tool.allow_one_of({"explain", option});
  tool.allow_one_of({"export", "gpus"});
  check_rank_options(tool);
  tool.require("ranks", runs || prints, "a command, or -p");
  for (const char* printing : {"print", "explain", "export", "topology", "allowed"}) {
    tool.allow_one_of({printing, "status", "pid", "verify"});
  }
  tool.allow_one_of({"sweep", "status", "pid"});
  for (const char* option : {"cpus", "interleave", "membind", "mem"}) tool.allow_one_of({"status", option});
  refuse_command_when_planning(tool);
  for (const char* option : {"print", "explain", "export", "status", "pid"}) tool.refuse_command_with(option);
  require_for_pinning_options(tool, runs || prints, "a command to start");
  tool.require("delimiter", prints && !arguments.has("export"), "-p, without --export");
  tool.require("strict", runs || arguments.has("status"), "a command, or --status");
  tool.allow_one_of({"status", "oversubscribe"});
  tool.require("pid", arguments.has("cpus"), "-c EXPR");
  tool.require("no-numa-balancing", runs || prints,
               "a command, since only a process itself can switch it off");
}

/// A command's only result is the report, so asking for a form of it asks for the report.
bool verifies(const Arguments& arguments) {
  const auto options = {"verify", "strict", "output", "json", "csv"};
  return std::ranges::any_of(options, [&](const char* option) { return arguments.has(option); });
}

int run_command(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  if (!has_memory_options(tool) && !arguments.has("ranks")) {
    apply_pin_plan(pin_plan(tool, pin_request(tool, choose_cpus_quickly(tool, arguments.value("cpus")))));
  } else {
    const ChosenCpus chosen =
        arguments.has("ranks") ? take_rank_place(tool).chosen() : choose_cpus(tool, arguments.value("cpus"));
    const PinPlan plan = pin_plan(tool, pin_request(tool, chosen.cpus));
    prepare_memory(tool, chosen);
    apply_pin_plan(plan);
  }
  throw exec_error(arguments.command, exec_command(arguments.command));
}

int run(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  const bool prints = arguments.has("print") || arguments.has("explain") || arguments.has("export") ||
                      topology_source(tool).is_hypothetical();
  check_combination(tool, prints);
  if (prints) return print_plan(tool);
  if (const auto process = arguments.value("status")) return show_status(tool, *process);
  if (const auto process = arguments.value("pid")) return repin(tool, *process);
  if (!arguments.command.empty()) return verifies(arguments) ? run_verified(tool) : run_command(tool);
  if (arguments.has("sweep") && !arguments.has("verify")) return sweep_only(tool);
  throw Error("no command to run", "write it like 'pin -c 0-3 ./app', or see pin -h");
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  return numawise::run_tool(numawise::usage(), numawise::status_wrapper_failure, argc, argv, numawise::run);
}

#include "affinity/launch.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"
#include "common/pinning.hpp"

namespace numawise {
namespace {

Usage usage() {
  Usage usage{.name = "pin",
              .summary = "run a program with each thread on its own CPU",
              .synopses = {"[-c EXPR] [OPTION...] COMMAND [ARGUMENT...]", "-p [-c EXPR] [-d TEXT]"},
              .options = {{"cC", "cpus", "EXPR",
                           "thread k gets entry k of this list (default: all\nallowed CPUs, cores first)"},
                          {"p", "print", "", "print the list; without -c, every domain"},
                          {"d", "delimiter", "TEXT", "what -p puts between CPUs (default: a comma)"},
                          {"", "oversubscribe", "", "let an E: expression use a CPU again"},
                          {"q", "quiet", "", "leave out notes"}},
              .epilogue = R"(CPU expressions:
  0,4-6  3-0  0-7:2    CPU numbers; inside a job they count within its CPUs
  P:2,3                the kernel's numbers, inside a job too
  S1                   a domain: N node, S socket, D die, C last-level cache,
                       M NUMA node, K kind of core, G CPUs nearest a GPU
  S0:0-3               entries of a domain, cores before their SMT siblings
  E:N:4:1:2            4 threads of N, in chunks of 1 with a stride of 2
  M:scatter:8          8 threads dealt over the NUMA nodes (also: balanced,
                       cbalanced)
  S0:0-3@S1:0-3        lists joined

Examples:
  pin -c S0:0-3 ./app         four threads on four cores of socket 0
  pin -c M:scatter ./app      all CPUs, alternating between NUMA nodes
  pin -p -c E:N:4:1:2         what does this expression mean here?
)",
              .takes_command = true};
  add_pinning_options(usage);
  return usage;
}

int print(const Tool& tool) {
  const Output output(tool);
  const std::optional<std::string> expression = tool.arguments().value("cpus");
  if (!expression) {
    output.write(domains_report(tool));
    return 0;
  }
  const CpuList cpus = choose_cpus(tool, expression).cpus;
  Table table{.names = {"CPUs"}, .columns = {"Thread", "CPU"}, .style = Table::Style::csv_only};
  for (const int cpu : cpus) table.rows.push_back({table.rows.size(), cpu});
  const std::string list = join(cpus, tool.arguments().value("delimiter").value_or(","));
  output.write({"plan", {{"cpus", cpus}}, {Lines{{list}}, table}});
  return 0;
}

int run(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  if (arguments.has("print") && !arguments.command.empty()) {
    throw Error(text("-p only prints, so {} was not run", quote(arguments.command.front())),
                "leave out one of the two");
  }
  refuse_command_when_planning(tool);
  if (arguments.has("print") || topology_source(tool).is_hypothetical()) return print(tool);
  if (arguments.command.empty())
    throw Error("no command to run", "write it like 'pin -c 0-3 ./app', or see pin -h");
  if (arguments.has("output") || arguments.has("json") || arguments.has("csv")) {
    throw Error("pin has no result to write when it runs a command", "use -o, -O and --json with -p");
  }
  apply_pin_plan(pin_plan(tool, choose_cpus(tool, arguments.value("cpus")).cpus));
  throw exec_error(arguments.command, exec_command(arguments.command));
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  return numawise::run_tool(numawise::usage(), numawise::status_wrapper_failure, argc, argv, numawise::run);
}

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/command.hpp"
#include "bench/kernel_command.hpp"
#include "results/experiments.hpp"

namespace numawise {
namespace {

/// The subcommands that are not experiments, in the order of the help.
std::vector<BenchCommand> other_commands() {
  return {node_command(), model_command(), report_command(), check_command(), compare_command()};
}

std::vector<BenchCommand> all_commands() {
  std::vector<BenchCommand> commands;
  for (const ExperimentDefinition* experiment : all_experiments())
    commands.push_back(experiment_command(*experiment));
  std::ranges::copy(other_commands(), std::back_inserter(commands));
  return commands;
}

/// The position of the first word that is neither an option nor its value; past the end if there is none.
std::size_t first_operand(Tool& tool, const std::vector<BenchCommand>& commands) {
  if (!tool.words.empty() && !tool.words.front().starts_with('-')) return 0;
  CommandLine line{"bench"};
  KernelCommandOptions unused;
  declare_kernel_command(line, unused, tool);
  tool.declare_shared_options(line);
  // This line is only asked which options take values, so their structs need not last.
  for (const BenchCommand& command : commands) command.run(line);
  std::size_t position = 0;
  while (position < tool.words.size() && tool.words[position].starts_with('-'))
    position += takes_next_word(line, tool.words[position]) ? 2 : 1;
  return position;
}

int run_subcommand(Tool& tool, const BenchCommand& command) {
  CommandLine line{.name = "bench", .subcommand = command.name, .summary = command.summary};
  const auto run = command.run(line);
  if (!tool.likwid_name.empty()) declare_likwid_options(line);
  tool.declare_quiet(line);
  return tool.run(line, [&] { return run(tool); });
}

std::string main_epilogue() {
  const auto row = [](const auto& command) { return text("  {:<9} {}\n", command.name, command.summary); };
  std::string epilogue = "Experiments, each with its own -h:\n";
  for (const ExperimentDefinition* experiment : all_experiments()) epilogue += row(*experiment);
  epilogue += "\nCommands that build on them:\n";
  for (const BenchCommand& command : other_commands()) epilogue += row(command);
  return epilogue + R"(
CPU expressions are those of pin; see pin -h.

Examples:
  bench -t triad                              memory bandwidth of all CPUs
  bench -t load -c 0 --size 16kB              one core, level 1 cache
  bench -t copy_mem_avx -W S0:2GB:4           256 bits, non-temporal stores
  bench -t ./mine.txt -g L2                   your own loop, with counters
  bench sweep -o sweep.svg                    a plot of all cache levels
)";
}

Error unexpected_argument(const std::string& word, bool has_kernel) {
  std::vector<std::string> names;
  for (const BenchCommand& each : all_commands()) names.emplace_back(each.name);
  return Error("unexpected argument " + quote(word),
               has_kernel ? "write a value without blanks, as in 1GB, or see bench -h"
                          : suggest_and_list(word, names, "experiments") +
                                "; for a kernel, write it like bench -t triad");
}

int run_without_subcommand(Tool& tool) {
  const std::string epilogue = main_epilogue();
  CommandLine line{.name = "bench",
                   .summary = "measure what caches, memory and cores can do",
                   .synopses = {"-t KERNEL|FILE [-c EXPR] [--size SIZE] [OPTION...]",
                                "-t KERNEL|FILE (-w WORKGROUP | -W WORKGROUP)... [OPTION...]",
                                "EXPERIMENT|COMMAND [OPTION...]", "-a | -l KERNEL | -p"},
                   .epilogue = epilogue,
                   .operands = CommandLine::Operands::command};
  KernelCommandOptions options;
  declare_kernel_command(line, options, tool);
  tool.declare_quiet(line);
  return tool.run(line, [&] {
    if (!tool.command().empty())
      throw unexpected_argument(tool.command().front(), !options.run.kernel_names.empty());
    return run_kernel_command(tool, options);
  });
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  using namespace numawise;
  Tool tool(argc, argv);
  const std::vector<BenchCommand> commands = all_commands();
  const std::size_t position = first_operand(tool, commands);
  const std::string word = position < tool.words.size() ? tool.words[position] : "";
  if (const auto command = std::ranges::find(commands, word, &BenchCommand::name);
      command != commands.end()) {
    tool.words.erase(tool.words.begin() + static_cast<std::ptrdiff_t>(position));
    return run_subcommand(tool, *command);
  }
  return run_without_subcommand(tool);
}

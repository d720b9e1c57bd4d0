#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "bench/command.hpp"
#include "bench/experiment.hpp"  // OLD
#include "bench/stream_tool.hpp"
#include "results/experiments.hpp"

namespace numawise {

// Each is defined in the file of its name.

namespace {

/// The subcommands that are not experiments, in the order of the help.
std::vector<BenchCommand> other_commands() { return {}; }

// OLD. To convert one, delete its line.
// clang-format off
const std::vector<const Subcommand*> old_subcommands{
    &sweep_subcommand,
    &scale_subcommand,
    &numa_subcommand,
    &latency_subcommand,
    &smt_subcommand,
    // solvers
    &jacobi_subcommand,
    &stencil_subcommand,
    &cg_subcommand,
    &amr_subcommand,
    // model
    &node_subcommand,
    &model_subcommand,
    &report_subcommand,
    &check_subcommand,
    &compare_subcommand,
};
// clang-format on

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
  Usage known = stream_usage();
  for (const Subcommand* each : old_subcommands)
    std::ranges::copy(each->usage().options, std::back_inserter(known.options));
  CommandLine line = from_old_usage(known);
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
  tool.declare_quiet(line);
  return tool.run(line, [&] { return run(tool); });
}

int run_without_subcommand(const Tool& tool) {
  if (tool.arguments().command.empty()) return run_stream_tool(tool);
  std::vector<std::string> names;
  for (const BenchCommand& each : all_commands()) names.emplace_back(each.name);
  for (const Subcommand* each : old_subcommands) names.emplace_back(each->name);
  const std::string& word = tool.arguments().command.front();
  if (tool.arguments().has("test"))
    throw Error("unexpected argument " + quote(word),
                "write a value without blanks, as in 1GB, or see bench -h");
  throw Error("unexpected argument " + quote(word),
              suggest_and_list(word, names, "experiments") + "; for a kernel, write it like bench -t triad");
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
  for (const Subcommand* subcommand : old_subcommands) {
    if (subcommand->name != word) continue;
    std::rotate(argv + position + 1, argv + position + 2, argv + argc);
    Usage usage = subcommand->usage();
    usage.page = subcommand->page;
    usage.subcommand = subcommand->name;
    return run_tool(usage, subcommand->failure_status, argc - 1, argv, [&](const Tool& old) {
      return subcommand->run != nullptr ? subcommand->run(old) : run_experiment(old, *subcommand);
    });
  }
  Usage usage = stream_usage();
  usage.takes_command = true;
  return run_tool(usage, status_failure, argc, argv, run_without_subcommand);
}

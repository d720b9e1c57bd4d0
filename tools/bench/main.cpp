#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "bench/experiment.hpp"
#include "bench/stream_tool.hpp"

namespace numawise {
namespace {

constexpr std::array subcommands{
    &sweep_subcommand, &scale_subcommand,  &numa_subcommand,    &latency_subcommand, &sync_subcommand,
    &smt_subcommand,   &jacobi_subcommand, &stencil_subcommand, &cg_subcommand,      &amr_subcommand,
    &node_subcommand,  &model_subcommand,  &report_subcommand,  &check_subcommand,   &compare_subcommand};

/// The first word that is neither an option nor its value; argc if there is none.
int first_operand(int argc, char** argv) {
  Usage known = stream_usage();
  for (const Subcommand* each : subcommands)
    std::ranges::copy(each->usage().options, std::back_inserter(known.options));
  CommandLine line = from_old_usage(known);
  Tool(argc, argv).declare_shared_options(line);
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (!word.starts_with('-')) return i;
    if (takes_next_word(line, word)) ++i;
  }
  return argc;
}

int run_without_subcommand(const Tool& tool) {
  if (tool.arguments().command.empty()) return run_stream_tool(tool);
  std::vector<std::string> names;
  for (const Subcommand* each : subcommands) names.emplace_back(each->name);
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
  const int position = first_operand(argc, argv);
  for (const Subcommand* subcommand : subcommands) {
    if (position == argc || subcommand->name != argv[position]) continue;
    std::rotate(argv + position, argv + position + 1, argv + argc);
    Usage usage = subcommand->usage();
    usage.page = subcommand->page;
    usage.subcommand = subcommand->name;
    return run_tool(usage, subcommand->failure_status, argc - 1, argv, [&](const Tool& tool) {
      return subcommand->run != nullptr ? subcommand->run(tool) : run_experiment(tool, *subcommand);
    });
  }
  Usage usage = stream_usage();
  usage.takes_command = true;
  return run_tool(usage, status_failure, argc, argv, run_without_subcommand);
}

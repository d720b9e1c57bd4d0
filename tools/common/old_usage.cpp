#include "common/old_usage.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/tool.hpp"

namespace numawise {

CommandLine from_old_usage(Usage usage) {
  static std::deque<std::string> kept;
  using Kind = CommandLine::Operands;
  CommandLine line{usage.name, usage.subcommand, usage.summary, usage.synopses, usage.epilogue, usage.page};
  line.operands = usage.takes_files ? Kind::files : usage.takes_command ? Kind::command : Kind::none;
  line.failure_line_start = usage.failure_line_start;
  line.remedies = usage.remedies;
  for (const auto name : usage.unlisted) line.unlisted.emplace_back(kept.emplace_back(text("--{}", name)));
  for (const OldOption& old : usage.options) {
    std::string& names = kept.emplace_back();
    for (const char letter : old.letters) names += text("-{},", letter);
    names += text("--{}", old.name);
    Option& option = line.action(names, old.value, old.help, [](const std::string&) {});
    option.repeats = old.repeats;
    option.starts_files = std::ranges::count(usage.file_options, old.name) > 0;
    for (const char* input : {"test", "list", "group", "profile", "baseline", "matrix"})
      option.names_input |= old.name == input;
  }
  std::ranges::copy(usage.typed.options, std::back_inserter(line.options));
  return line;
}

void record_old_arguments(CommandLine& line, Arguments& arguments) {
  for (Option& option : line.options) {
    option.store = [&arguments, &option, store = option.store](const std::string& word) {
      arguments.options[std::string(option.long_name().substr(2))].push_back(
          option.value_name.empty() ? "" : word);
      store(word);
    };
  }
}

void Tool::allow_one_of(std::initializer_list<std::string_view> options) const {
  std::vector<std::string> given;
  for (const std::string_view option : options) {
    if (arguments().has(option)) given.push_back(text("--{}", option));
  }
  if (given.size() > 1) throw Error(join(given, " and ") + " exclude each other", "keep one");
}

void Tool::require(std::string_view option, bool is_met, std::string_view need) const {
  if (arguments().has(option) && !is_met)
    throw Error(text("--{} needs {}", option, need), line_.remedy_for(""));
}

void Tool::refuse_command_with(std::string_view option) const {
  if (!arguments().has(option) || command().empty()) return;
  throw Error(text("--{} takes no command, so {} was not run", option, quote(command().front())),
              line_.remedy_for(text("--{}", option), "leave out one of the two, or "));
}

int run_tool(Usage usage, int failure_status, int argc, char** argv,
             const std::function<int(const Tool&)>& body) {
  Tool tool(argc, argv);
  CommandLine line = from_old_usage(usage);
  line.failure_status = failure_status;
  return tool.run(line, [&] {
    tool.shared.is_quiet = tool.arguments().has("quiet");
    return body(tool);
  });
}

}  // namespace numawise

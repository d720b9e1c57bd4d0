#pragma once

#include <functional>

#include "base/messages.hpp"
#include "common/parser.hpp"

namespace numawise {

struct SkippedFile;

/// The status of a run that worked and found something wrong.
constexpr int status_finding = 1;
/// The status when topo or bench fails.
constexpr int status_failure = 2;
/// The status when pin or perfctr fails; lower ones belong to the user's command.
constexpr int status_wrapper_failure = 125;

/// The options that every command has.
struct SharedOptions {
  bool csv = false;
  bool json = false;
  std::optional<std::string> output;
  std::optional<std::string> topology;
  std::optional<std::string> allowed;
  bool is_quiet = false;
  bool is_verbose = false;

  /// Whether the command is to plan for another machine or other CPUs, and run nothing.
  [[nodiscard]] bool only_plans() const { return topology || allowed; }
};

/// One run of a program: it parses the command line, writes messages to stderr, and reports failures.
///
///   Tool tool(argc, argv);
///   TopoOptions options;
///   return tool.run(topo_command_line(options), [&] { return show_topology(tool, options); });
class Tool : public Messages {
 public:
  Tool(int argc, char** argv);

  /// Adds the shared options to `line`, parses, answers -h and -v, and calls `body`, which returns the exit
  /// status. An exception becomes one line on stderr and the line's failure status.
  int run(CommandLine line, const std::function<int()>& body);

  /// -q, for a command that has notes.
  void declare_quiet(CommandLine& line);
  /// run() calls this itself.
  void declare_shared_options(CommandLine& line);

  [[nodiscard]] std::string_view name() const { return line_.name; }
  /// The user's command, or the files to read.
  [[nodiscard]] const std::vector<std::string>& command() const { return operands.words; }

  void note(const std::string& message) const override;
  void warn(const std::string& message) const override;
  void detail(const std::string& message) const override;

  std::vector<std::string> words;  ///< The command line as it was typed, without the program's name.
  std::string likwid_name;         ///< Such as "likwid-pin"; empty if the tool was called by its own name.
  SharedOptions shared;
  Operands operands;

 private:
  CommandLine line_;
  bool asks_for_help_ = false;
  bool asks_for_version_ = false;
};

/// Names the files that could not be read, and returns the exit status. Throws if that is all of them.
int say_skipped_files(const Tool& tool, const std::vector<SkippedFile>& refusals, std::size_t files);

/// Reports an error at once, and makes Tool::run() return the failure status whatever its body returns. Use
/// it for a failure that must not keep other results from being written. Any thread may call it.
void fail_and_go_on(const std::string& error);

}  // namespace numawise

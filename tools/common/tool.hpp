#pragma once

#include <functional>

#include "common/command_line.hpp"

namespace numawise {

struct SkippedFile;

/// The status of a run that worked and found something wrong.
constexpr int status_finding = 1;
/// The status when topo or bench fails.
constexpr int status_failure = 2;
/// The status when pin or perfctr fails; lower ones belong to the user's command.
constexpr int status_wrapper_failure = 125;

/// A running tool: its arguments, and its voice on stderr.
class Tool {
 public:
  /// `usage` must outlive it.
  Tool(const Usage& usage, Arguments arguments);

  [[nodiscard]] std::string_view name() const { return usage_.name; }
  [[nodiscard]] const Arguments& arguments() const { return arguments_; }

  /// -q silences notes, but not warnings.
  void note(const std::string& message) const;
  void warn(const std::string& message) const;
  /// Shown from -V 1 on.
  void detail(const std::string& message) const;

  /// Throws if more than one of these options is given.
  void allow_one_of(std::initializer_list<std::string_view> options) const;

  /// Throws if `option` is given and `is_met` is false. `need` completes "--option needs ...".
  void require(std::string_view option, bool is_met, std::string_view need) const;

  /// Throws if `option` is given together with a command, which would not be run.
  void refuse_command_with(std::string_view option) const;

 private:
  const Usage& usage_;
  Arguments arguments_;
  bool is_verbose_ = false;
};

/// Names the files that could not be read, and returns the exit status. Throws if that is all of them.
int say_skipped_files(const Tool& tool, const std::vector<SkippedFile>& refusals, std::size_t files);

/// Says an error as run_tool() would, which then ends with the status of a failure whatever its body returns.
/// For a failure that must not keep other results from being written. Any thread may call it.
void fail_and_go_on(const std::string& error);

/// The options that all tools have.
void add_shared_options(Usage& usage);

/// A tool's whole main(). Adds the options that all tools share, answers -h and -v, and turns an exception
/// into one line on stderr and `failure_status`.
int run_tool(Usage usage, int failure_status, int argc, char** argv,
             const std::function<int(const Tool&)>& body);

}  // namespace numawise

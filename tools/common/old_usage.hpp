#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/command_line.hpp"

// Options as strings. This file goes when every command declares a CommandLine.
namespace numawise {

struct OldOption {
  std::string_view letters;  ///< Its short forms: "cC" for -c and -C.
  std::string_view name;     ///< Its long form without the dashes, and its key in Arguments.
  std::string_view value;    ///< What the help calls its value; empty for a flag.
  std::string_view help;
  bool repeats = false;
};

/// A tool's command line as data. The parser and the help are both made from it.
struct Usage {
  std::string_view name;
  std::string_view summary;
  std::vector<std::string_view> synopses;
  std::vector<OldOption> options;
  std::string_view epilogue;
  bool takes_command = false;
  /// Then the command is a list of files, and options may stand among them.
  bool takes_files = false;
  /// Options that have the same effect from where they stand.
  std::vector<std::string_view> file_options{};
  /// If set, an error goes to stdout and begins so, as a monitoring plugin's does.
  std::string_view failure_line_start{};
  /// The man page with the details, if it is not the tool's own.
  std::string_view page{};
  std::string_view subcommand{};
  /// For options that other tools have taught people to use in another way: how to do that here.
  std::map<std::string_view, std::string_view> remedies{};
  /// Options that all tools share and that do nothing here, or are refused. The help leaves them out.
  std::vector<std::string_view> unlisted{};

  /// Options that are typed already.
  CommandLine typed{};
};

struct Arguments {
  std::map<std::string, std::vector<std::string>, std::less<>> options;
  std::vector<std::string> command;
  bool has_files = false;        ///< The command is a list of files to read.
  bool has_likwid_name = false;  ///< The tool was called by one of those.

  [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const {
    return has(name) ? options.find(name)->second : std::vector<std::string>();
  }
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const {
    return has(name) ? std::optional(options.find(name)->second.back()) : std::nullopt;
  }
};

CommandLine from_old_usage(Usage usage);
void record_old_arguments(CommandLine& line, Arguments& arguments);

}  // namespace numawise

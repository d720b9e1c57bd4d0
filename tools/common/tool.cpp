#include "common/tool.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/version.hpp"
#include "common/likwid_aliases.hpp"
#include "report/utf8.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

void say(std::string_view tool, std::string_view kind, std::string_view message) {
  std::fputs(valid_utf8(text("{}: {}{}\n", tool, kind, printable(message))).c_str(), stderr);
}

/// How this process says its errors, and whether it has said one.
struct Failures {
  std::string_view tool;
  std::string_view line_start;
  bool has_output_file = false;
  std::atomic<bool> any = false;
} failures;

/// The next file to be opened would take a closed stream's number, and get the report or the warnings. Like a
/// closed stream, these stand-ins refuse their use, and a user's command does not inherit them.
void hold_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  }
}

}  // namespace

void add_shared_options(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"O", "csv", "", "write CSV"},
       {"", "json", "", "write JSON"},
       {"o", "output", "FILE",
        "write to FILE, in the format of its suffix; %h %p %j\n%r become host, pid, job and rank"},
       {"", "topology", "MACHINE",
        "plan for another machine: an hwloc XML file, or a\ndescription like 'package:2 core:4 pu:2'"},
       {"", "allowed", "LIST", "plan as if confined to these CPUs"},
       {"V", "verbose", "N", "0 to 3; from 1 on, say more on stderr"},
       {"v", "version", "", "print the version"},
       {"h", "help", "", "print this help"}});
}

Tool::Tool(const Usage& usage, Arguments arguments) : usage_(usage), arguments_(std::move(arguments)) {
  const std::string level = arguments_.value("verbose").value_or("0");
  if (to_unsigned(level).value_or(4) > 3)
    throw Error("bad verbosity " + quote(level), "give -V a number from 0 to 3");
  is_verbose_ = to_unsigned(level) != 0;
}

void Tool::note(const std::string& message) const {
  if (!arguments_.has("quiet")) say(name(), "note: ", message);
}

void Tool::warn(const std::string& message) const { say(name(), "warning: ", message); }

void Tool::detail(const std::string& message) const {
  if (is_verbose_) say(name(), "", message);
}

void Tool::allow_one_of(std::initializer_list<std::string_view> options) const {
  std::vector<std::string> given;
  for (const std::string_view option : options) {
    if (arguments_.has(option)) given.push_back(text("--{}", option));
  }
  if (given.size() > 1) throw Error(join(given, " and ") + " exclude each other", "keep one");
}

void Tool::require(std::string_view option, bool is_met, std::string_view need) const {
  if (arguments_.has(option) && !is_met)
    throw Error(text("--{} needs {}", option, need), usage_.remedy_for(""));
}

void Tool::refuse_command_with(std::string_view option) const {
  if (!arguments_.has(option) || arguments_.command.empty()) return;
  throw Error(text("--{} takes no command, so {} was not run", option, quote(arguments_.command.front())),
              usage_.remedy_for(text("--{}", option), "leave out one of the two, or "));
}

int say_skipped_files(const Tool& tool, const std::vector<SkippedFile>& refusals, std::size_t files) {
  const std::string remedy = text("give JSON files that {} -o has written", tool.name());
  if (files == 1 && !refusals.empty()) throw Error("cannot use " + refusals.front().sentence(), remedy);
  for (const SkippedFile& file : refusals) tool.warn("skipped " + file.sentence());
  if (refusals.size() == files) throw Error("none of the files can be used", remedy);
  return refusals.empty() ? 0 : status_finding;
}

void fail_and_go_on(const std::string& error) {
  failures.any = true;
  const std::string line = valid_utf8(text("{}{}\n", failures.line_start, printable(error)));
  const bool is_on_stdout =
      !failures.line_start.empty() && std::fputs(line.c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
  if (!is_on_stdout || failures.has_output_file) say(failures.tool, "", error);
}

int run_tool(Usage usage, int failure_status, int argc, char** argv,
             const std::function<int(const Tool&)>& body) {
  hold_closed_streams();
  failures.line_start = usage.failure_line_start;
  try {
    const LikwidAlias* alias = argc > 0 ? likwid_alias(argv[0]) : nullptr;
    const std::string_view name = usage.name;
    if (alias != nullptr) alias->adapt_usage(usage);
    if (alias != nullptr) usage.page = "likwid-aliases";
    failures.tool = usage.name;
    add_shared_options(usage);
    Arguments arguments =
        alias != nullptr ? parse_as_likwid(usage, argc, argv) : parse_arguments(usage, argc, argv);
    failures.has_output_file = arguments.has("output");
    const bool asks = arguments.has("help") || arguments.has("version");
    if (!asks) {
      if (alias != nullptr && alias->adapt_arguments != nullptr) alias->adapt_arguments(arguments);
      const Tool tool(usage, std::move(arguments));
      const int status = alias != nullptr && alias->run != nullptr ? alias->run(tool) : body(tool);
      return failures.any ? failure_status : status;
    }
    const std::string answer = arguments.has("help") ? text("{}\nThe reference is {}(1).\n", help_text(usage),
                                                            usage.page.empty() ? name : usage.page)
                                                     : text("{} (numawise) {}\n", name, version);
    write_all(STDOUT_FILENO, answer, "to standard output");
    return 0;
  } catch (const Error& error) {
    fail_and_go_on(error.what());
    return error.exit_status().value_or(failure_status);
  } catch (const std::bad_alloc&) {
    fail_and_go_on("out of memory; free some, or raise ulimit -v");
  } catch (const std::exception& error) {
    fail_and_go_on(text("internal error: {}", error.what()));
  }
  return failure_status;
}

}  // namespace numawise

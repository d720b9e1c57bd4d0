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
#include "common/help.hpp"
#include "report/utf8.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

void say(std::string_view tool, std::string_view kind, std::string_view message) {
  std::fputs(valid_utf8(text("{}: {}{}\n", tool, kind, printable(message))).c_str(), stderr);
}

/// How this process says its errors, and whether it has said one.
struct Failures {
  const Tool* tool = nullptr;
  std::string_view line_start;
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

bool parse_verbosity(const std::string& level) {
  if (to_unsigned(level).value_or(4) > 3)
    throw Error("bad verbosity " + quote(level), "give -V a number from 0 to 3");
  return to_unsigned(level) != 0;
}

/// The tool behind one of LIKWID's names.
std::string_view own_name(std::string_view name) {
  if (!name.starts_with("likwid-")) return name;
  return name == "likwid-powermeter" ? "perfctr" : "pin";
}

}  // namespace

Tool::Tool(int argc, char** argv) : words(argv + std::min(argc, 1), argv + argc) {
  hold_closed_streams();
  const std::string_view program = argc > 0 ? base_name(argv[0]) : "";
  for (const char* alias : {"topology", "pin", "perfctr", "bench", "memsweeper", "powermeter", "mpirun"}) {
    if (program == text("likwid-{}", alias)) likwid_name = program;
  }
}

void Tool::declare_quiet(CommandLine& line) { line.flag("-q,--quiet", shared.is_quiet, "leave out notes"); }

void Tool::declare_shared_options(CommandLine& line) {
  line.flag("-O,--csv", shared.csv, "write CSV");
  line.flag("--json", shared.json, "write JSON").excludes({"--csv"});
  line.value("-o,--output", "FILE", shared.output,
             "write to FILE, in the format of its suffix; %h %p %j %r become host, pid, job and rank");
  line.value("--topology", "MACHINE", shared.topology,
             "plan for another machine: an hwloc XML file, or a description like 'package:2 core:4 pu:2'")
      .as_input();
  line.value("--allowed", "LIST", shared.allowed, "plan as if confined to these CPUs");
  line.value("-V,--verbose", "N", shared.is_verbose, "0 to 3; from 1 on, say more on stderr",
             parse_verbosity);
  line.flag("-v,--version", asks_for_version_, "print the version");
  line.flag("-h,--help", asks_for_help_, "print this help");
}

int Tool::run(CommandLine line, const std::function<int()>& body) {
  line_ = std::move(line);
  if (!likwid_name.empty()) line_.page = "likwid-aliases";
  failures.tool = this;
  failures.line_start = line_.failure_line_start;
  try {
    declare_shared_options(line_);
    parse_command_line(line_, words, !likwid_name.empty(), operands);
    if (asks_for_help_ || asks_for_version_) {
      write_all(STDOUT_FILENO,
                asks_for_help_ ? help_text(line_) : text("{} (numawise) {}\n", own_name(name()), version),
                "to standard output");
      return 0;
    }
    const int status = body();
    return failures.any ? line_.failure_status : status;
  } catch (const Error& error) {
    fail_and_go_on(error.what());
    return error.exit_status().value_or(line_.failure_status);
  } catch (const std::bad_alloc&) {
    fail_and_go_on("out of memory; free some, or raise ulimit -v");
  } catch (const std::exception& error) {
    fail_and_go_on(text("internal error: {}", error.what()));
  }
  return line_.failure_status;
}

void Tool::note(const std::string& message) const {
  if (!shared.is_quiet) say(name(), "note: ", message);
}

void Tool::warn(const std::string& message) const { say(name(), "warning: ", message); }

void Tool::detail(const std::string& message) const {
  if (shared.is_verbose) say(name(), "", message);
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
  if (!is_on_stdout || failures.tool->shared.output) say(failures.tool->name(), "", error);
}

}  // namespace numawise

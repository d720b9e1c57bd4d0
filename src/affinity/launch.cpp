#include "affinity/launch.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "affinity/launcher.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/strings.hpp"
#include "base/thread_affinity.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

/// The word may have been meant as an option's value, which is how numactl and taskset take it.
const char* remedy_for_missing(const std::string& program) {
  if (program.find('=') != std::string::npos) return "put env before a variable's setting";
  const bool names_cpus =
      program == "all" || IdSet::from_list(program).has_value() || program.find(':') != std::string::npos;
  return names_cpus && !program.empty()
             ? "CPUs go after -c, joined by commas, and nodes after pin's --mem, as in --mem membind:0"
             : "check the name and PATH";
}

bool can_be_preloaded(const std::string& path) {
  return path.starts_with('/') && path.find_first_of(": ") == std::string::npos;
}

/// A user without a home gets one under /tmp, whose name nobody can foresee and which is found again later.
std::string directory_for_links() {
  if (const auto cache = private_cache_directory("numawise-links"); cache && can_be_preloaded(*cache))
    return *cache;
  for (const std::string& name : list_directory("/tmp")) {
    if (name.starts_with("numawise-links-") && can_be_preloaded("/" + name) &&
        private_directory("/tmp/" + name))
      return "/tmp/" + name;
  }
  std::string fresh = "/tmp/numawise-links-XXXXXX";
  if (mkdtemp(fresh.data()) != nullptr) return fresh;
  throw errno_error("cannot make a directory for a link to a preloaded library",
                    "set XDG_CACHE_HOME to a path without blanks and colons");
}

}  // namespace

/// LD_PRELOAD splits at blanks and colons, so a library under such a path is reached through a link in a
/// directory of this user's. The link stays, since the command's children need it for as long as they start
/// programs.
std::string preloadable_path(std::string_view library) {
  std::string path = installed_path(text("lib/{}.so", library));
  // The loader would only warn, and the program would run without it.
  if (access(path.c_str(), R_OK) != 0)
    throw errno_error("cannot read the library " + quote(path), "build or install numawise again");
  if (can_be_preloaded(path)) return path;
  std::string link = text("{}/{}-{:016x}.so", directory_for_links(), library, fnv1a(path));
  if (symlink(path.c_str(), link.c_str()) != 0 && errno != EEXIST)
    throw errno_error("cannot make the link " + quote(link));
  return link;
}

PinPlan plan_pinning_here(const PinRequest& request, const Messages& messages) {
  const Environment environment = current_environment();
  PinPlan plan = plan_pinning(request, environment, preloadable_path("libnumawise-pin"));
  std::vector<std::string> replaced;
  for (const std::string& name : users_binding_variables(environment)) {
    const std::string& value = environment.at(name);
    if (plan.variables.at(name) != value) replaced.push_back(text("{}={}", name, quote(value)));
  }
  // One rank says it for the whole job.
  if (replaced.empty() || identify_rank(environment).value_or(RankIdentity()).rank > 0U) return plan;
  messages.note(text("the pinning replaces your {}; to judge your own binding, use pin --watch-only",
                     join(replaced, " and ")));
  return plan;
}

void apply_pin_plan(const PinPlan& plan) {
  bind_thread(0, plan.cpus);
  for (const auto& [name, value] : plan.variables) {
    if ((value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str())) != 0) {
      throw errno_error("cannot set " + name);
    }
  }
  if (setenv(NUMAWISE_PIN_PROCESS, std::to_string(getpid()).c_str(), 1) != 0)
    throw errno_error("cannot set " NUMAWISE_PIN_PROCESS);
}

int exec_command(const Command& command) {
  std::vector<char*> arguments;
  for (const std::string& argument : command) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  execvp(command.front().c_str(), arguments.data());
  return errno;
}

Error exec_error(const Command& command, int code) {
  const std::string& program = command.front();
  const std::string cause = text("cannot run {}: {}", quote(program), errno_text(code));
  if (code != ENOENT) return Error(cause, "check that it is a program and that you may execute it", 126);
  if (access(program.c_str(), F_OK) != 0) return Error(cause, remedy_for_missing(program), 127);
  if (program.find('/') == std::string::npos)
    return Error(cause, "did you mean " + quote("./" + program) + "?", 127);
  return Error(cause, "the file is there, so check the interpreter that it names", 127);
}

}  // namespace numawise

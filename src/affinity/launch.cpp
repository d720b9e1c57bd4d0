#include "affinity/launch.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "affinity/shim_path.hpp"
#include "base/format.hpp"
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

}  // namespace

PinPlan plan_pinning_here(const PinRequest& request) {
  return plan_pinning(request, current_environment(), preloadable_shim_path());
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

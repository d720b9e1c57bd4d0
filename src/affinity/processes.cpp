#include "affinity/processes.hpp"

#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>
#include <tuple>

#include <fcntl.h>
#include <array>
#include <cerrno>
#include "affinity/thread_clocks.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "base/thread_affinity.hpp"
#include "base/units.hpp"

namespace numawise {
namespace {

IdSet ids_in(const std::string& directory) {
  std::vector<int> ids;
  for (const std::string& name : list_system_directory(directory)) {
    if (const auto id = to_unsigned(name)) ids.push_back(static_cast<int>(*id));
  }
  return IdSet(ids);
}

std::optional<ThreadState> read_stat(const std::string& directory) {
  return parse_stat(read_system_text(directory + "/stat").value_or(""));
}

/// In nanoseconds, where stat has ticks. Not all kernels keep them.
void add_scheduler_times(ThreadState& thread, const std::string& directory) {
  const auto clocks = parse_schedstat(read_system_text(directory + "/schedstat").value_or(""));
  if (!clocks) return;
  thread.cpu_seconds = std::max(thread.cpu_seconds, clocks->running_seconds);
  thread.waited_seconds = clocks->queued_seconds;
}

std::string find_changed_openmp_variable(pid_t process) {
  if (lower(variable_of(process, "OMP_PROC_BIND").value_or("")) == "false") return "OMP_PROC_BIND";
  if (!variable_of(process, "OMP_PLACES").value_or("").starts_with('{')) return "OMP_PLACES";
  return variable_of(process, "KMP_AFFINITY").value_or("verbose") == "verbose" ? "" : "KMP_AFFINITY";
}

/// The first mapping is the program's code, which shows the process's policy. The kernel walks only as many
/// mappings as a read has room for.
std::string read_memory_policy(pid_t process) {
  const Descriptor file(open(system_path(text("/proc/{}/numa_maps", process)).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 96> start{};
  if (!file || read(file.get(), start.data(), start.size() - 1) <= 0) return "";
  std::string_view policy = split(start.data(), '\n').front();
  policy = policy.substr(0, policy.find(" file="));
  policy.remove_prefix(policy.find(' ') + 1);
  return policy.find(':') == std::string_view::npos ? "" : std::string(policy);
}

}  // namespace

std::optional<ThreadState> parse_stat(std::string_view stat) {
  // The name may hold blanks and parentheses.
  const std::size_t open = stat.find('(');
  const std::size_t close = stat.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open) return std::nullopt;
  const std::vector<std::string_view> rest = words(stat.substr(close + 1));
  constexpr std::uint64_t forked_without_exec = 0x40;  // PF_FORKNOEXEC
  constexpr std::size_t first = 3;                     // Fields are numbered as in proc(5).
  if (rest.size() <= 39 - first) return std::nullopt;
  const auto field = [&](std::size_t number) { return to_unsigned(rest[number - first]).value_or(0); };
  return ThreadState{
      .tid = static_cast<pid_t>(to_unsigned(trim(stat.substr(0, open))).value_or(0)),
      .parent = static_cast<pid_t>(field(4)),
      .name = std::string(stat.substr(open + 1, close - open - 1)),
      .cpu_seconds = static_cast<double>(field(14) + field(15)) / static_cast<double>(sysconf(_SC_CLK_TCK)),
      .system_seconds = static_cast<double>(field(15)) / static_cast<double>(sysconf(_SC_CLK_TCK)),
      .minor_faults = field(10),
      .major_faults = field(12),
      .resident_pages = field(24),
      .last_cpu = static_cast<int>(field(39)),
      .started_tick = field(22),
      .is_zombie = rest.front() == "Z",
      .is_forked = (field(9) & forked_without_exec) != 0};
}

std::vector<ThreadState> read_threads(pid_t process) {
  std::vector<ThreadState> threads;
  for (const pid_t tid : ids_in(text("/proc/{}/task", process))) {
    const std::string directory = text("/proc/{}/task/{}", process, tid);
    std::optional<ThreadState> thread = read_stat(directory);
    std::optional<CpuSet> cpus = thread_affinity(tid);
    if (!thread || !cpus) continue;
    thread->cpus = std::move(*cpus);
    add_scheduler_times(*thread, directory);
    threads.push_back(std::move(*thread));
  }
  // Ids alone would not do, since they wrap.
  std::ranges::sort(
      threads, {}, [&](const ThreadState& t) { return std::tuple(t.tid != process, t.started_tick, t.tid); });
  return threads;
}

std::optional<std::uint64_t> read_migrated_pages(pid_t process, pid_t thread) {
  const std::string statistics =
      read_system_text(text("/proc/{}/task/{}/sched", process, thread)).value_or("");
  const std::size_t line = statistics.rfind("\nnuma_pages_migrated");
  if (line == std::string::npos) return std::nullopt;
  return to_unsigned(words(split(std::string_view(statistics).substr(line + 1), '\n').front()).back());
}

std::string why_migrations_are_unknown() {
  const std::optional<std::string> mode = read_system_text("/proc/sys/kernel/numa_balancing");
  if (!mode) return "this kernel has no automatic NUMA balancing";
  if (mode == "0") return "automatic NUMA balancing is off";
  return read_migrated_pages(getpid(), getpid()) ? "" : "this kernel does not count them for each thread";
}

std::optional<uid_t> user_in_status(std::string_view status) {
  const std::vector<std::string_view> ids = words(field_text(status, "Uid").value_or(""));
  const std::optional<std::uint64_t> id = ids.empty() ? std::nullopt : to_unsigned(ids.front());
  return id ? std::optional(static_cast<uid_t>(*id)) : std::nullopt;
}

std::string name_of_user(uid_t user) {
  const passwd* entry = getpwuid(user);
  return entry != nullptr ? entry->pw_name : std::to_string(user);
}

std::string user_of_process(pid_t process) {
  const std::optional<uid_t> user =
      user_in_status(read_system_text(text("/proc/{}/status", process)).value_or(""));
  return user ? name_of_user(*user) : "n/a";
}

std::optional<std::string> variable_of(pid_t process, std::string_view name) {
  const std::string environment = read_system_text(text("/proc/{}/environ", process)).value_or("");
  const std::string prefix = text("{}=", name);
  for (const std::string_view setting : split(environment, '\0')) {
    if (setting.starts_with(prefix)) return std::string(setting.substr(prefix.size()));
  }
  return std::nullopt;
}

pid_t parse_process_id(std::string_view number) {
  const auto id = static_cast<pid_t>(parse_count(number, INT_MAX, "a process id"));
  const std::optional<std::uint64_t> process =
      field_number(read_system_text(text("/proc/{}/status", id)).value_or(""), "Tgid");
  if (!process || std::ranges::all_of(read_threads(id), &ThreadState::is_zombie)) {
    throw Error(text("there is no running process {}", id), "look up its id with ps or pgrep");
  }
  if (static_cast<pid_t>(*process) != id)
    throw Error(text("{} is a thread", id), text("its process is {}", *process));
  return id;
}

ProcessTree::ProcessTree(pid_t child)
    : child_(child), members_{child}, strangers_(ids_in("/proc") - members_) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

ProcessTree ProcessTree::of_running(pid_t process) {
  ProcessTree tree;
  tree.members_ = {process};
  tree.strangers_ = {getpid()};
  return tree;
}

void ProcessTree::reap_orphans() const {
  for (;;) {
    siginfo_t ended{};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid == 0 ||
        ended.si_pid == child_)
      return;
    waitpid(ended.si_pid, nullptr, 0);
  }
}

const IdSet& ProcessTree::refresh() {
  const IdSet alive = ids_in("/proc");
  std::map<pid_t, pid_t> parents;
  for (const pid_t process : alive - members_ - strangers_) {
    if (const auto state = read_stat(text("/proc/{}", process))) parents[process] = state->parent;
  }
  for (std::size_t before = 0; before != members_.size();) {
    before = members_.size();
    for (const auto& [process, parent] : parents) {
      if (parent == getpid() || members_.contains(parent)) members_.insert(process);
    }
  }
  members_ = members_ & alive;
  strangers_ = alive - members_;
  return members_;
}

std::optional<ProcessFacts> read_process_facts(pid_t process) {
  const std::optional<std::string> maps = read_system_text(text("/proc/{}/maps", process));
  // A setuid program hides its mappings, and its loader has left the shim out.
  if (!maps && errno == EACCES) return ProcessFacts{.has_shim = false};
  if (!maps || maps->empty()) return std::nullopt;
  ProcessFacts facts{.has_shim = maps->find("/libnumawise-pin") != std::string::npos,
                     .changed_openmp_variable = find_changed_openmp_variable(process),
                     .has_hidden_helpers_off = variable_of(process, "LIBOMP_USE_HIDDEN_HELPER_TASK") == "0",
                     .memory_policy = read_memory_policy(process)};
  // A process that ended meanwhile has shown an empty environment, and perhaps half of its mappings.
  const bool has_memory = !read_system_text(text("/proc/{}/statm", process)).value_or("0 ").starts_with("0 ");
  return has_memory ? std::optional(std::move(facts)) : std::nullopt;
}

}  // namespace numawise

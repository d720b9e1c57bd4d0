#include "affinity/remedies.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "memory/placement.hpp"
#include "shim/libraries.h"

namespace numawise {
namespace {

constexpr const char* stop_own_binding = "switch off the program's own binding";
constexpr const char* pin_each_process =
    "pin places the threads of one process, so start each process under a pin of its own";

bool any_has_role(const ObservedThreads& threads, ObservedThread::Role role) {
  return std::ranges::count(threads, role, &ObservedThread::role) > 0;
}

/// N counts cores first, and only those that are allowed.
std::string first_cores(std::size_t count) { return count == 1 ? "N:0" : text("N:0-{}", count - 1); }

std::string serial_library(const ObservedThread& thread) {
  const bool is_openblas = !matching_start(thread.library, OPENBLAS_LIBRARIES).empty();
  const bool is_blis = !matching_start(thread.library, BLIS_LIBRARIES).empty();
  return text("the pool of {} competes with the program's threads; if those do the parallel work, {}",
              library_stem(thread.library),
              is_openblas ? "set OPENBLAS_NUM_THREADS=1"
              : is_blis   ? "set BLIS_NUM_THREADS=1"
                          : "give that library one thread");
}

}  // namespace

bool is_of_compute_library(const ObservedThread& thread) {
  return !matching_start(thread.library, COMPUTE_LIBRARIES).empty();
}

Remedies::Remedies(const ObservedPlacement& observed, const Topology& topology, const ObservedThreads& busy,
                   IdSet side_by_side)
    : observed_(observed),
      topology_(topology),
      busy_(busy),
      side_by_side_(std::move(side_by_side)),
      request_(observed.request.value_or(PinRequest())) {
  for (const ObservedThread& thread : observed.threads) {
    const bool was_unseen = thread.role == ObservedThread::Role::unknown && thread.intended;
    if (was_unseen || !facts_of(thread.pid).has_shim) unreached_.insert(thread.pid);
  }
  for (const ObservedThread& thread : observed.threads) {
    // The shim has recorded this thread, whatever could be read of its process.
    if (thread.role != ObservedThread::Role::main && thread.role != ObservedThread::Role::unknown &&
        unreached_.contains(thread.pid))
      unreached_ = unreached_ - IdSet{thread.pid};
  }
}

const char* Remedies::list_option() const {
  if (!observed_.request) return "pin -c";
  return observed_.is_under_perfctr ? "-C" : "-c";
}

ProcessFacts Remedies::facts_of(pid_t process) const {
  const auto found = observed_.processes.find(process);
  return found == observed_.processes.end() ? ProcessFacts() : found->second;
}

ObservedThreads Remedies::busy_in(pid_t process) const {
  ObservedThreads threads;
  std::ranges::copy_if(busy_, std::back_inserter(threads),
                       [&](const ObservedThread* thread) { return thread->pid == process; });
  return threads;
}

/// The most threads that held an entry at one time. The program's own hold theirs even when they are idle.
std::size_t Remedies::entries_needed(pid_t process, bool with_busy_helpers) const {
  using enum ObservedThread::Role;
  std::vector<std::pair<double, int>> changes;
  for (const ObservedThread& thread : observed_.threads) {
    if (thread.pid != process) continue;
    // busy_ points into the same vector, in its order.
    const bool has_work = std::ranges::binary_search(busy_, &thread);
    const bool counts = thread.role == helper
                            ? has_work && with_busy_helpers
                            : has_work || (thread.role != unknown && !is_of_compute_library(thread));
    if (counts) changes.insert(changes.end(), {{thread.life.from, 1}, {thread.life.until, -1}});
  }
  std::ranges::sort(changes);
  int living = 0;
  int most = 1;
  for (const auto& change : changes) most = std::max(most, living += change.second);
  return static_cast<std::size_t>(most);
}

/// Whether the list begins with that many CPUs, on as many cores as there can be.
bool Remedies::list_has_room_for(std::size_t threads) const {
  if (request_.cpus.size() < threads) return false;
  const CpuSet head(
      CpuList(request_.cpus.begin(), request_.cpus.begin() + static_cast<std::ptrdiff_t>(threads)));
  const std::size_t cores = topology_.cores_of(topology_.allowed_cpus()).size();
  return head.size() == threads && topology_.cores_of(head).size() >= std::min(threads, cores);
}

/// Empty if there is no such list. A rank's other CPUs belong to its neighbours.
std::string Remedies::longer_list(std::size_t threads) const {
  if (observed_.is_rank || threads > topology_.allowed_cpus().size()) return "";
  return text("use {} {}", list_option(), first_cores(threads));
}

std::string Remedies::fewer_threads(const ObservedThreads& threads, bool is_one_cpu) const {
  IdSet taken;
  for (const int cpu : request_.cpus) {
    const IdSet place = is_one_cpu ? IdSet{cpu} : topology_.cores_of({cpu});
    if (taken.includes(place)) break;
    taken = taken | place;
  }
  const std::size_t most = std::max<std::size_t>(1, taken.size());
  return text(
      "run at most {}{}", count_of(most, "thread"),
      any_has_role(threads, ObservedThread::Role::openmp) ? text(", as with OMP_NUM_THREADS={}", most) : "");
}

std::string Remedies::for_sharing(const ObservedThreads& threads, bool is_one_cpu) const {
  const pid_t process = threads.front()->pid;
  if (observed_.is_watch_only) return for_own_launch(threads, true);
  if (!observed_.request) return for_unpinned(process);
  if (std::ranges::any_of(threads, &ObservedThread::is_overridden)) return stop_own_binding;
  if (std::ranges::any_of(threads, [&](const ObservedThread* thread) { return thread->pid != process; }))
    return pin_each_process;
  const auto is_pooled = [](const ObservedThread* thread) { return is_of_compute_library(*thread); };
  const auto is_started_by_program = [&](const ObservedThread* thread) {
    return !is_pooled(thread) && thread->role != ObservedThread::Role::main;
  };
  const auto pooled = std::ranges::find_if(threads, is_pooled);
  if (pooled != threads.end() && std::ranges::any_of(threads, is_started_by_program))
    return serial_library(**pooled);
  const std::size_t needed = entries_needed(process, true);
  const ObservedThreads busy = busy_in(process);
  if (any_has_role(busy, ObservedThread::Role::openmp) && any_has_role(busy, ObservedThread::Role::worker)) {
    return "OpenMP teams start at the head of the list, where the program's other threads are too; if those "
           "do the parallel work, set OMP_NUM_THREADS=1";
  }
  if (list_has_room_for(needed)) return "run fewer threads, or start them all before any ends";
  if (!observed_.launcher_remedy.empty()) return observed_.launcher_remedy;
  const std::string longer = longer_list(needed);
  return (longer.empty() ? "" : longer + ", or ") + fewer_threads(busy, is_one_cpu);
}

std::string Remedies::for_unpinned(pid_t process) const {
  const std::size_t needed = entries_needed(process, true);
  const std::size_t allowed = topology_.allowed_cpus().size();
  if (needed > allowed)
    return text("run at most {}, and start the program under pin", count_of(allowed, "thread"));
  return text("start the program under pin, or run pin --pid {} -c {}", process, first_cores(needed));
}

/// The threads share CPUs or float, in a launch that is only watched.
std::string Remedies::for_own_launch(const ObservedThreads& threads, bool do_share) const {
  const pid_t process = threads.front()->pid;
  const CpuSet allowed = topology_.allowed_cpus();
  const bool spans_processes = side_by_side_.contains(process);
  const std::size_t needed = spans_processes ? busy_.size() : entries_needed(process, true);
  if (needed > allowed.size()) {
    if (!observed_.launcher_remedy.empty()) return observed_.launcher_remedy;
    return text("run at most {}", count_of(allowed.size(), "busy thread"));
  }
  const bool is_bound = *threads.front()->actual != allowed;
  if (is_bound && observed_.binding_variables.empty())
    return text("the program or a tool such as taskset has bound them there; {}",
                do_share ? "give them more CPUs, or switch that off" : "switch that off, and use pin");
  if (spans_processes) return "start each process under a pin of its own";
  const std::string launch = observed_.is_rank ? "start each rank under pin --ranks auto"
                                               : "start the program under pin -c " + first_cores(needed);
  return is_bound ? text("correct {}, or {}", join(observed_.binding_variables, " and "), launch) : launch;
}

std::string Remedies::for_unreached(pid_t process) const {
  const std::string cause =
      "pin's library is not in this program (it is static, setuid or started without LD_PRELOAD)";
  const std::size_t needed = entries_needed(process, true);
  if (needed == 1 || busy_in(process).size() == 1)
    return text("{}; with one busy thread, use {} P:{}", cause, list_option(), request_.cpus.front());
  const std::size_t entries = std::min(needed, request_.cpus.size());
  return text("{}; {}while it runs, run pin --pid {} -c P:{}", cause,
              entries < needed ? text("run at most {}, and ", count_of(entries, "thread")) : "",
              observed_.is_running ? std::to_string(process) : "PID",
              join(std::span(request_.cpus).first(entries), ","));
}

std::string Remedies::for_main(const ObservedThread& thread) const {
  const ObservedThreads busy = busy_in(thread.pid);
  // Its first worker pins it, whereas --main now could make a library start none.
  const auto helper = std::ranges::find(busy, ObservedThread::Role::helper, &ObservedThread::role);
  if (helper != busy.end()) return for_helper(**helper);
  if (!request_.main_now && !facts_of(thread.pid).is_forked) return "add --main now";
  return text("pin leaves a forked process on the whole list; with one busy thread, use {} P:{}",
              list_option(), request_.cpus.front());
}

std::string Remedies::for_helper(const ObservedThread& thread) const {
  const std::string stem = library_stem(thread.library);
  const bool is_worker_by_default = thread.library.empty() || is_of_compute_library(thread) ||
                                    !matching_start(thread.library, WORKER_RUNTIMES).empty();
  const bool is_named_worker = !matching_start(thread.library, join(request_.worker_libraries, ":")).empty();
  const std::string named_helper = matching_start(thread.library, join(request_.helper_libraries, ":"));
  std::string change = "add --worker " + stem;
  if (!named_helper.empty()) {
    change = text("leave out --helper {}{}", named_helper,
                  is_worker_by_default || is_named_worker ? "" : ", and " + change);
  } else if (request_.skip_mask != 0 && (is_worker_by_default || is_named_worker)) {
    change = "leave out -s";
  }
  const std::size_t needed = entries_needed(thread.pid, true);
  // A team takes the head of the list, however long that is.
  const bool has_team = any_has_role(busy_in(thread.pid), ObservedThread::Role::openmp);
  if (!has_team && list_has_room_for(needed)) return change;
  if (const std::string longer = longer_list(needed); !has_team && !longer.empty())
    return change + ", and " + longer;
  if (is_of_compute_library(thread) && has_team) return serial_library(thread);
  if (has_team)
    return text("OpenMP has every entry, so keep {} from running busy threads",
                stem.empty() ? "the program" : stem);
  return text("{}, and {}", change, fewer_threads({}, true));
}

std::string Remedies::for_openmp(const ObservedThread& thread) const {
  const ProcessFacts facts = facts_of(thread.pid);
  if (!facts.changed_openmp_variable.empty())
    return text("{} is changed after pin has set it, so put pin directly before the program",
                facts.changed_openmp_variable);
  if (!facts.has_hidden_helpers_off && !matching_start(thread.library, LLVM_RUNTIMES).empty()) {
    // The main thread then runs those tasks, and only a team would pin it.
    const bool has_team = std::ranges::any_of(observed_.threads, [&](const ObservedThread& each) {
      return each.pid == thread.pid && each.role == thread.role && each.actual && each.actual->size() == 1;
    });
    return text(
        "this runtime leaves the threads for target nowait unbound, so set LIBOMP_USE_HIDDEN_HELPER_TASK=0{}",
        has_team || request_.main_now ? "" : ", and add --main now");
  }
  return "keep the program from changing OMP_PLACES or OMP_PROC_BIND itself";
}

std::string Remedies::for_floating(const ObservedThread& thread) const {
  if (observed_.is_watch_only) return for_own_launch({&thread}, false);
  if (!observed_.request) return for_unpinned(thread.pid);
  if (!thread.intended)
    return "the kernel or the C library starts such threads, out of pin's reach; bind them with taskset -p";
  if (thread.is_overridden) return stop_own_binding;
  if (side_by_side_.contains(thread.pid)) return pin_each_process;
  if (unreached_.contains(thread.pid)) return for_unreached(thread.pid);
  if (thread.role == ObservedThread::Role::main) return for_main(thread);
  return thread.role == ObservedThread::Role::helper ? for_helper(thread) : for_openmp(thread);
}

std::string Remedies::memory_policy() const {
  const auto busiest = std::ranges::max_element(busy_, {}, &ObservedThread::watched_cpu_seconds);
  if (busiest != busy_.end()) return facts_of((*busiest)->pid).memory_policy;
  return observed_.processes.empty() ? "" : observed_.processes.rbegin()->second.memory_policy;
}

std::string Remedies::for_remote_pages(const NodeSet& homes, std::uint64_t remote_bytes) const {
  const std::string policy = memory_policy();
  const std::optional<NodeSet> named =
      NodeSet::from_list(policy.substr(policy.find(':') + 1), max_numa_nodes);
  if (!policy.empty() && !(named && homes.includes(*named))) {
    return text("in place of the memory policy {}, use --mem {}", policy,
                homes.size() == 1 ? "first-touch" : "interleave:" + homes.to_list());
  }
  std::uint64_t cached = 0;
  for (const auto& [node, bytes] : observed_.cache_bytes) cached += homes.contains(node) ? bytes : 0;
  if (!observed_.was_swept && cached >= remote_bytes / 2)
    return text("page cache fills the threads' nodes, so {}",
                observed_.is_under_perfctr ? "run pin -S first" : "add -S");
  if (observed_.is_running && !busy_.empty()) {
    CpuList cpus;
    for (const ObservedThread* thread : busy_) cpus.push_back(*thread->actual->begin());
    return text("if they fit beside the threads, run pin --pid {} -c P:{}", busy_.front()->pid,
                join(cpus, ","));
  }
  return text(
      "if they do not fit beside the threads, spread those with {} M:scatter; if the program places its "
      "pages itself, switch that off",
      list_option());
}

std::string Remedies::for_uneven_pages(const NodeSet& homes) const {
  const std::string policy = memory_policy();
  if (policy == "interleave:" + homes.to_list())
    return "they are interleaved already, so free memory on the other nodes, or keep the program from "
           "placing its pages itself";
  // -i takes the nodes of the whole list, used or not.
  const bool uses_list =
      !observed_.is_under_perfctr && memory_near(topology_, CpuSet(request_.cpus)) == homes;
  const std::string option = uses_list ? "-i" : "--mem interleave:" + homes.to_list();
  if (!policy.empty()) return text("in place of the memory policy {}, use {}", policy, option);
  return text("after serial initialization, let each thread touch its own data first, or add {}", option);
}

/// Balancing leaves pages alone that have a policy.
std::string Remedies::for_migrated_pages(const NodeSet& homes) const {
  return text("let each thread touch its own data first, or add --mem {}:{}",
              homes.size() == 1 ? "preferred" : "interleave", homes.to_list());
}

std::string library_stem(std::string_view file_name) {
  constexpr std::size_t hash_digits = 8;  // A wheel's copy has one hash or more.
  std::string_view stem = file_name.substr(0, file_name.find('.', 1));
  while (stem.size() > hash_digits + 1 && stem[stem.size() - hash_digits - 1] == '-' &&
         to_unsigned(stem.substr(stem.size() - hash_digits), 16)) {
    stem.remove_suffix(hash_digits + 1);
  }
  return std::string(stem);
}

std::string matching_start(std::string_view file_name, std::string_view starts) {
  for (const std::string_view start : split(starts, ':')) {
    if (!start.empty() && file_name.starts_with(start)) return std::string(start);
  }
  return "";
}

}  // namespace numawise

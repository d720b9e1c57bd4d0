#include "affinity/intentions.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "affinity/processes.hpp"
#include "base/strings.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

using Role = AuditedThread::Role;

double seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::optional<CpuSet> final_mask(const NumawiseLedgerEntry& entry) {
  CpuList cpus;
  for (std::size_t i = 0; i < std::min<std::size_t>(entry.range_count, LEDGER_RANGES); ++i) {
    for (int cpu = entry.ranges[i][0]; cpu <= entry.ranges[i][1]; ++cpu) cpus.push_back(cpu);
  }
  return cpus.empty() ? std::nullopt : std::optional(CpuSet(cpus));
}

/// The ledger has exact times, where looks have only their intervals.
void add_life(AuditedThread& thread, const NumawiseLedgerEntry& entry) {
  const double born = seconds(entry.started_ns);
  thread.life.from = born;
  if (entry.ended_ns != 0) {
    const double unseen = std::max(0.0, seconds(entry.cpu_ns) - thread.cpu_seconds);
    const double died = seconds(entry.ended_ns);
    thread.life.until = died;
    const double last_seen = thread.active.empty() ? born : thread.active.back().until;
    thread.active.push_back({thread.actual ? std::max(last_seen, died - 2 * unseen) : born, died});
    thread.cpu_seconds += unseen;
    thread.watched_cpu_seconds += unseen;
    if (auto mask = final_mask(entry)) thread.actual = std::move(mask);
    for (Span& span : thread.active) span.until = std::min(span.until, died);
  }
  for (Span& span : thread.active) span.from = std::max(span.from, born);
  std::erase_if(thread.active, [](const Span& span) { return span.from >= span.until; });
}

void add_entry(AuditedThread& thread, const NumawiseLedgerEntry& entry, const CpuSet& whole) {
  add_life(thread, entry);
  thread.role =
      entry.role == ROLE_WORKER ? Role::worker : (entry.role == ROLE_OPENMP ? Role::openmp : Role::helper);
  thread.library.assign(entry.module, strnlen(entry.module, sizeof entry.module));
  const bool follows_places = entry.intended_cpu == INTENDED_BY_RUNTIME && thread.actual &&
                              thread.actual->size() == 1 && whole.includes(*thread.actual);
  thread.intended =
      follows_places ? thread.actual : (entry.intended_cpu >= 0 ? CpuSet{entry.intended_cpu} : whole);
  thread.is_overridden = thread.actual && thread.actual != thread.intended;
}

/// For the threads of one process, the main one first, that the ledger does not have.
void infer_the_rest(const std::vector<AuditedThread*>& threads, const PinRequest& request,
                    const CpuSet& whole) {
  const auto count = [&](Role role) { return std::ranges::count(threads, role, &AuditedThread::role); };
  const bool has_shim = count(Role::worker) + count(Role::openmp) + count(Role::helper) > 0;
  const bool has_workers = has_shim ? count(Role::worker) + count(Role::openmp) > 0 : threads.size() > 1;
  for (std::size_t turn = 0; turn < threads.size(); ++turn) {
    AuditedThread& thread = *threads[turn];
    if (thread.intended) continue;
    const CpuSet entry{request.cpus[thread.role == Role::main ? 0 : turn % request.cpus.size()]};
    // Beside the shim's threads, others are the kernel's or the C library's own, and inherit some mask.
    if (thread.role == Role::unknown && has_shim) continue;
    const bool waits =
        thread.role == Role::main && !request.main_now && !has_workers && thread.actual != entry;
    thread.intended = waits ? whole : entry;
    // Still having the whole list means that pinning did not reach it, not that something undid it.
    thread.is_overridden = thread.actual && thread.actual != entry && thread.actual != whole;
  }
}

std::vector<std::string> libraries_in(pid_t process, std::string_view variable) {
  const std::optional<std::string> joined = variable_of(process, variable);
  if (!joined) return {};
  const std::vector<std::string_view> names = split(*joined, ':');
  return {names.begin(), names.end()};
}

}  // namespace

void add_intentions(Audit& audit, const std::optional<PinRequest>& request, const LedgerContents& ledger) {
  std::map<std::pair<pid_t, pid_t>, std::size_t> unclaimed;
  for (std::size_t i = 0; i < audit.threads.size(); ++i) {
    AuditedThread& thread = audit.threads[i];
    if (thread.tid == thread.pid) thread.role = Role::main;
    unclaimed.try_emplace({thread.pid, thread.tid}, i);
  }
  audit.request = request;
  if (!request) return;
  const CpuSet whole(request->cpus);
  for (const NumawiseLedgerEntry& entry : ledger.entries) {
    const auto seen = unclaimed.extract({entry.pid, entry.tid});
    if (entry.role == ROLE_MAIN) {
      if (auto mask = final_mask(entry); mask && seen) audit.threads[seen.mapped()].actual = std::move(mask);
      continue;
    }
    if (!seen) audit.threads.push_back({.pid = entry.pid, .tid = entry.tid});
    add_entry(seen ? audit.threads[seen.mapped()] : audit.threads.back(), entry, whole);
  }
  audit.unrecorded_threads = ledger.unrecorded;

  std::map<pid_t, std::vector<AuditedThread*>> by_process;
  for (AuditedThread& thread : audit.threads) by_process[thread.pid].push_back(&thread);
  for (const auto& process : by_process) infer_the_rest(process.second, *request, whole);
  std::ranges::stable_sort(audit.threads, {},
                           [](const AuditedThread& t) { return std::tuple(t.pid, t.tid != t.pid, t.tid); });
}

std::optional<PinRequest> read_pin_request(pid_t process) {
  const std::string list = variable_of(process, NUMAWISE_PIN_CPUS).value_or("");
  PinRequest request{
      .main_now = variable_of(process, NUMAWISE_PIN_MAIN) == "now",
      .skip_mask = to_unsigned(variable_of(process, NUMAWISE_PIN_SKIP).value_or(""), 16).value_or(0),
      .worker_libraries = libraries_in(process, NUMAWISE_PIN_WORKERS),
      .helper_libraries = libraries_in(process, NUMAWISE_PIN_HELPERS)};
  for (const std::string_view entry : split(list, ',')) {
    const std::optional<std::uint64_t> cpu = to_unsigned(entry);
    if (!cpu || *cpu >= max_cpus) return std::nullopt;
    request.cpus.push_back(static_cast<int>(*cpu));
  }
  return request;
}

}  // namespace numawise

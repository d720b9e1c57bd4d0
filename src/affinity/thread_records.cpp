#include "affinity/thread_records.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <map>

#include "affinity/processes.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

using Role = ObservedThread::Role;

double seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::optional<CpuSet> final_mask(const NumawiseThreadRecord& record) {
  CpuList cpus;
  for (std::size_t i = 0; i < std::min<std::size_t>(record.range_count, NUMAWISE_MOST_CPU_RANGES); ++i) {
    for (int cpu = record.ranges[i][0]; cpu <= record.ranges[i][1]; ++cpu) cpus.push_back(cpu);
  }
  return cpus.empty() ? std::nullopt : std::optional(CpuSet(cpus));
}

/// A record has exact times, where a look knows only the interval since the one before.
void add_life(ObservedThread& thread, const NumawiseThreadRecord& record) {
  const double born = seconds(record.started_ns);
  thread.life.from = born;
  if (record.ended_ns != 0) {
    const double unseen = std::max(0.0, seconds(record.cpu_ns) - thread.cpu_seconds);
    const double died = seconds(record.ended_ns);
    thread.life.until = died;
    const double last_seen = thread.active.empty() ? born : thread.active.back().until;
    thread.active.push_back({thread.actual ? std::max(last_seen, died - 2 * unseen) : born, died});
    thread.cpu_seconds += unseen;
    thread.watched_cpu_seconds += unseen;
    if (auto mask = final_mask(record)) thread.actual = std::move(mask);
    for (Span& span : thread.active) span.until = std::min(span.until, died);
  }
  for (Span& span : thread.active) span.from = std::max(span.from, born);
  std::erase_if(thread.active, [](const Span& span) { return span.from >= span.until; });
}

void add_record(ObservedThread& thread, const NumawiseThreadRecord& record, const CpuSet& whole) {
  add_life(thread, record);
  thread.role =
      record.role == ROLE_WORKER ? Role::worker : (record.role == ROLE_OPENMP ? Role::openmp : Role::helper);
  thread.library.assign(record.module, strnlen(record.module, sizeof record.module));
  const bool follows_places = record.intended_cpu == INTENDED_BY_RUNTIME && thread.actual &&
                              thread.actual->size() == 1 && whole.includes(*thread.actual);
  thread.intended =
      follows_places ? thread.actual : (record.intended_cpu >= 0 ? CpuSet{record.intended_cpu} : whole);
  thread.is_overridden = thread.actual && thread.actual != thread.intended;
}

/// Works out the plan for threads without a record. `threads` are those of one process, the main one first.
void infer_unrecorded(const std::vector<ObservedThread*>& threads, const PinRequest& request,
                      const CpuSet& whole) {
  const auto count = [&](Role role) { return std::ranges::count(threads, role, &ObservedThread::role); };
  const bool has_shim = count(Role::worker) + count(Role::openmp) + count(Role::helper) > 0;
  const bool has_workers = has_shim ? count(Role::worker) + count(Role::openmp) > 0 : threads.size() > 1;
  for (std::size_t i = 0; i < threads.size(); ++i) {
    ObservedThread& thread = *threads[i];
    if (thread.intended) continue;
    const CpuSet own_cpu{request.cpus[thread.role == Role::main ? 0 : i % request.cpus.size()]};
    // Beside the shim's threads, others are the kernel's or the C library's own, and inherit some mask.
    if (thread.role == Role::unknown && has_shim) continue;
    const bool waits =
        thread.role == Role::main && !request.main_now && !has_workers && thread.actual != own_cpu;
    thread.intended = waits ? whole : own_cpu;
    // Still having the whole list means that pinning did not reach it, not that something undid it.
    thread.is_overridden = thread.actual && thread.actual != own_cpu && thread.actual != whole;
  }
}

std::vector<std::string> libraries_in(pid_t process, std::string_view variable) {
  const std::optional<std::string> joined = variable_of(process, variable);
  if (!joined) return {};
  const std::vector<std::string_view> names = split(*joined, ':');
  return {names.begin(), names.end()};
}

}  // namespace

ThreadRecords read_thread_records(const Channel& channel) {
  NumawiseThreadsHeader header{};
  if (!channel.read(SECTION_THREADS, 0, &header, sizeof header)) return {};
  constexpr std::size_t record_bytes = sizeof(NumawiseThreadRecord);
  const std::uint64_t room = (channel.size_bytes(SECTION_THREADS) - sizeof header) / record_bytes;
  std::vector<NumawiseThreadRecord> records(
      std::min<std::uint64_t>({header.used_records, room, NUMAWISE_MOST_THREAD_RECORDS}));
  if (!channel.read(SECTION_THREADS, sizeof header, records.data(), records.size() * record_bytes))
    records.clear();
  const std::uint64_t unrecorded = header.used_records - records.size();
  std::erase_if(records, [](const NumawiseThreadRecord& record) { return record.tid <= 0; });
  return {std::move(records), unrecorded};
}

ThreadRecords read_thread_records_of(pid_t process) {
  // Under --verify the file is the launcher's. A child of fork also holds its parent's.
  std::vector<std::string> links{variable_of(process, NUMAWISE_PIN_THREAD_FILE).value_or("")};
  for (const std::string& name : list_system_directory(text("/proc/{}/fd", process)))
    links.push_back(system_path(text("/proc/{}/fd/{}", process, name)));
  for (const std::string& link : links) {
    const std::optional<Channel> channel = Channel::open(link);
    ThreadRecords records = channel ? read_thread_records(*channel) : ThreadRecords();
    std::erase_if(records.started,
                  [&](const auto& each) { return each.pid != process || each.ended_ns != 0; });
    if (!records.started.empty()) return records;
  }
  return {};
}

void add_planned_placement(ObservedPlacement& observed, const std::optional<PinRequest>& request,
                           const ThreadRecords& records) {
  std::map<std::pair<pid_t, pid_t>, std::size_t> unclaimed;
  for (std::size_t i = 0; i < observed.threads.size(); ++i) {
    ObservedThread& thread = observed.threads[i];
    if (thread.tid == thread.pid) thread.role = Role::main;
    unclaimed.try_emplace({thread.pid, thread.tid}, i);
  }
  observed.request = request;
  if (!request) return;
  const CpuSet whole(request->cpus);
  for (const NumawiseThreadRecord& record : records.started) {
    const auto seen = unclaimed.extract({record.pid, record.tid});
    if (record.role == ROLE_MAIN) {
      if (auto mask = final_mask(record); mask && seen)
        observed.threads[seen.mapped()].actual = std::move(mask);
      continue;
    }
    if (!seen) observed.threads.push_back({.pid = record.pid, .tid = record.tid});
    add_record(seen ? observed.threads[seen.mapped()] : observed.threads.back(), record, whole);
  }
  observed.unrecorded_threads = records.unrecorded;

  std::map<pid_t, std::vector<ObservedThread*>> by_process;
  for (ObservedThread& thread : observed.threads) by_process[thread.pid].push_back(&thread);
  for (const auto& process : by_process) infer_unrecorded(process.second, *request, whole);
  std::ranges::stable_sort(observed.threads, {},
                           [](const ObservedThread& t) { return std::tuple(t.pid, t.tid != t.pid, t.tid); });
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

ExitRequests::ExitRequests(Channel& channel)
    : header_(static_cast<NumawiseThreadsHeader*>(channel.map(SECTION_THREADS, sizeof *header_))) {
  header_->launcher = getpid();
}

ExitRequests::~ExitRequests() {
  stop();
  munmap(header_, sizeof *header_);
}

void ExitRequests::stop() {
  header_->launcher = 0;
  answer_up_to(UINT32_MAX);
}

void ExitRequests::answer(const std::function<void(bool)>& look) {
  const std::uint32_t requests = __atomic_load_n(&header_->exit_requests, __ATOMIC_SEQ_CST);
  const bool is_any_waiting = requests != header_->answered_requests;
  look(is_any_waiting);
  if (is_any_waiting) answer_up_to(requests);
}

void ExitRequests::answer_up_to(std::uint32_t request) {
  __atomic_store_n(&header_->answered_requests, request, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &header_->answered_requests, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace numawise

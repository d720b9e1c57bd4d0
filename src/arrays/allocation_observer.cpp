#include "arrays/allocation_observer.hpp"

#include <algorithm>
#include <cmath>

#include "arrays/allocation_rows.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_kept_accesses = 100000;

/// The waiting events stay in the order of time.
template <typename Event>
void merge_events(std::deque<Event>& waiting, std::vector<Event>& fresh) {
  if (fresh.empty()) return;
  fresh.insert(fresh.begin(), waiting.begin(), waiting.end());
  if (!std::ranges::is_sorted(fresh, {}, &Event::time)) std::ranges::stable_sort(fresh, {}, &Event::time);
  waiting.assign(fresh.begin(), fresh.end());
}

}  // namespace

AllocationObserver::AllocationObserver(const RecordingContext& context, AccessListener listener)
    : context_(context),
      listener_(std::move(listener)),
      began_at_(monotonic_seconds()),
      stacks_(context.symbols),
      log_(context_, stacks_, sites_),
      fault_sampler_(context_, stacks_),
      survey_(sites_) {
  try {
    addresses_ = decoding_address_source(context.symbols);
  } catch (const Error& error) {
    why_no_addresses_ = error.what();
  }
}

void AllocationObserver::process_started(const RecordedProcess& process) {
  processes_.try_emplace(process.number, process, sites_, began_at_);
}

void AllocationObserver::thread_started(const RecordedThread& thread) {
  if (thread.is_main() && thread.process->forked_from)
    forks_.push_back({thread.started_at, *thread.process->forked_from, thread.process->number});
  log_.watch(thread);
  fault_sampler_.watch(thread);
  if (thread.stack_address != 0) processes_.at(thread.process->number).note_stack(thread.stack_address);
  // Threads may begin to run in another order than they were created in. Their ids rise, until they wrap.
  constexpr int above_all_ids = 1 << 22;
  const int order = (thread.tid - thread.process->pid + above_all_ids) % above_all_ids;
  SeenThread& seen = record_.threads[short_thread_number(thread.number)];
  seen = {thread.process->number, order, thread.started_at - began_at_, {}, std::move(seen.seconds_on_cpu)};
}

void AllocationObserver::before_samples(double now) {
  catch_up();
  std::vector<BlockEvent> block_events;
  log_.read(now, block_events);
  merge_events(block_events_, block_events);
  std::vector<PageFault> faults;
  fault_sampler_.read(now, faults);
  merge_events(faults_, faults);
  read_until_ = now;
  has_new_events_ = true;
}

void AllocationObserver::sampled(const Sample& sample) {
  record_.sampled_seconds += sample.seconds;
  record_.threads[short_thread_number(sample.thread.number)].seconds_on_cpu[sample.cpu] += sample.seconds;
  const CodeAddress code = sample.frames.front();
  if (!addresses_ || context_.symbols.library_of(code.object) == Library::recorder) return;
  const std::optional<MemoryAccess> access = addresses_->access_at(code, sample.registers);
  if (!access) return;
  waiting_.push_back({&sample.thread, sample.time, sample.seconds, sample.cpu, sample.registers,
                      std::vector(sample.frames.begin(), sample.frames.end()), *access});
}

void AllocationObserver::looked(double now, std::span<const RecordedThread* const> /*threads*/) {
  catch_up();
  survey_.look(processes_, now, false);
}

void AllocationObserver::process_exiting(const RecordedProcess& /*process*/) {
  catch_up();
  survey_.look(processes_, read_until_, true);
}

void AllocationObserver::thread_ended(const RecordedThread& thread) {
  if (!waiting_.empty()) catch_up();
  log_.forget(thread);
  fault_sampler_.forget(thread);
  record_.threads[short_thread_number(thread.number)].ended_at =
      thread.ended_at.value_or(read_until_) - began_at_;
}

void AllocationObserver::process_ended(const RecordedProcess& process) {
  catch_up();
  processes_.at(process.number).end_blocks();
  processes_.erase(process.number);
  log_.forget(process);
}

void AllocationObserver::apply_events_until(double time) {
  const auto apply_first = [&](auto& events) {
    const auto event = events.front();
    events.pop_front();
    const auto process = processes_.find(event.process);
    if (process != processes_.end()) process->second.apply(event);
  };
  while (true) {
    const bool has_block_event = !block_events_.empty() && block_events_.front().time <= time;
    const double until = has_block_event ? block_events_.front().time : time;
    while (!faults_.empty() && faults_.front().time <= until) apply_first(faults_);
    if (!has_block_event) return;
    apply_first(block_events_);
  }
}

/// Blocks, faults and samples are taken in the order of time, so that an address has the owner of its moment.
void AllocationObserver::catch_up() {
  std::ranges::sort(waiting_, {}, &WaitingAccess::time);
  auto next = waiting_.begin();
  const auto advance_to = [&](double time) {
    for (; next != waiting_.end() && next->time <= time; ++next) {
      apply_events_until(next->time);
      resolve(*next);
    }
    apply_events_until(time);
  };
  for (; !forks_.empty() && forks_.front().time <= read_until_; forks_.pop_front()) {
    const Fork& fork = forks_.front();
    advance_to(fork.time);
    if (processes_.contains(fork.parent) && processes_.contains(fork.child))
      processes_.at(fork.child).inherit(processes_.at(fork.parent));
  }
  advance_to(read_until_);
  for (; next != waiting_.end(); ++next) resolve(*next);
  waiting_.clear();
  if (std::exchange(has_new_events_, false)) {
    for (auto& entry : processes_) entry.second.find_huge_pages();
  }
  locate_accesses();
}

void AllocationObserver::resolve(const WaitingAccess& waiting) {
  const RecordedThread& thread = *waiting.thread;
  ProcessMemory& memory = processes_.at(thread.process->number);

  ++record_.summary.samples;
  access_seconds_ += static_cast<float>(waiting.seconds);  // As the sites get it, so that shares can reach 1.
  memory.note_stack(waiting.registers.values[stack_pointer_register]);
  const std::optional<AddressOwner> owner = memory.owner_of(waiting.access, waiting.time);
  const MemoryBlock* block = owner ? owner->block : nullptr;
  if (listener_) {
    const Sample sample{thread,      waiting.time,      waiting.seconds,
                        waiting.cpu, waiting.registers, waiting.frames};
    listener_({sample, waiting.access, owner ? std::optional(owner->site) : std::nullopt,
               block != nullptr ? block->start : 0});
  }
  if (!owner) return;
  if (!thread.process->has_recorder) sites_[owner->site].seconds_without_recorder += waiting.seconds;
  SeenAccess access{.row = owner->site,
                    .address = waiting.access.address,
                    .time = waiting.time - began_at_,
                    .seconds = static_cast<float>(waiting.seconds),
                    .thread = short_thread_number(thread.number),
                    .cpu = waiting.cpu,
                    .is_write = waiting.access.is_write,
                    .is_exact = waiting.access.is_exact};
  if (block == nullptr) {
    sites_[owner->site].guessed_seconds += access.seconds;
  } else {
    if (!access.is_exact && sites_[owner->site].origin->kind != Allocation::Kind::stack)
      access.address = std::uniform_int_distribution(block->start, block->end() - 1)(random_);
    const double position =
        static_cast<double>(access.address - block->start) / static_cast<double>(block->size_bytes);
    access.position = std::min(static_cast<float>(position), std::nextafter(1.0F, 0.0F));
  }
  const bool is_file = sites_[owner->site].origin->kind == Allocation::Kind::file;
  if (const Touch touch = is_file ? Touch() : memory.touch_at(access.address)) {
    access.first_touch = {touch.thread, touch.cpu};
    note_filling(waiting, touch, sites_[owner->site]);
  }
  unlocated_[thread.process->number].push_back(access);
}

/// The few faults at huge pages may all have short stacks, which need not reach the user's code.
void AllocationObserver::note_filling(const WaitingAccess& waiting, Touch touch, Site& site) {
  constexpr double just_after_seconds = 0.05;
  const std::span<const CodeAddress> at_fault = stacks_.frames_of(touch.stack);
  const bool is_short = at_fault.size() == 1 || at_fault.size() == 2;
  if (is_short && touch.thread == short_thread_number(waiting.thread->number) &&
      waiting.time - began_at_ < touch.time + just_after_seconds &&
      context_.symbols.function_at(at_fault.front()) == context_.symbols.function_at(waiting.frames.front()))
    site.filling_stack = stacks_.number_of(waiting.frames);
}

void AllocationObserver::locate_accesses() {
  const std::vector<NumaNode>& all_nodes = context_.topology.nodes;
  for (auto& [process, accesses] : std::exchange(unlocated_, {})) {
    std::vector<int> nodes(accesses.size(), all_nodes.size() == 1 ? all_nodes.front().id : not_seen);
    if (all_nodes.size() > 1 && survey_.refusal().empty()) {
      std::vector<std::uint64_t> addresses;
      for (const SeenAccess& access : accesses) addresses.push_back(access.address);
      survey_.note_outcome(processes_.at(process).pages().find_nodes(addresses, nodes));
    }
    for (std::size_t i = 0; i < accesses.size(); ++i) {
      accesses[i].node = std::max(nodes[i], not_seen);
      count_access(accesses[i]);
      keep_access(accesses[i]);
    }
  }
}

int AllocationObserver::node_of_cpu(int cpu) const {
  return context_.topology.positions.contains(cpu) ? context_.topology.cpu(cpu).numa : no_node;
}

void AllocationObserver::count_access(const SeenAccess& access) {
  Site& site = sites_[access.row];
  const int node = node_of_cpu(access.cpu);
  ++site.samples;
  site.seconds += access.seconds;
  sites_.add_to(site.seconds_of_thread, access.thread, access.seconds);
  if (access.first_touch.thread != not_seen) site.seconds_with_touch += access.seconds;
  if (node == no_node) return;
  sites_.add_to(site.seconds_on_node, node, access.seconds);
  if (access.node == not_seen) return;
  site.located_seconds += access.seconds;
  if (access.node != node) site.remote_seconds += access.seconds;
  if (!access.is_exact) return;
  site.exact_seconds += access.seconds;
  if (access.node != node) site.exact_remote_seconds += access.seconds;
}

/// When there are too many, it drops half of them at random, and of all that follow.
void AllocationObserver::keep_access(const SeenAccess& access) {
  if (std::bernoulli_distribution(kept_share_)(random_)) record_.accesses.push_back(access);
  if (record_.accesses.size() < most_kept_accesses) return;
  std::erase_if(record_.accesses, [&](const SeenAccess&) { return std::bernoulli_distribution()(random_); });
  kept_share_ /= 2;
}

void AllocationObserver::summarize() {
  AccessSummary& summary = record_.summary;
  if (summary.samples == 0) {
    summary.reason = why_no_addresses_.empty() ? "no sample was at a memory access" : why_no_addresses_;
    return;
  }
  double resolved_seconds = 0;
  double located_seconds = 0;
  double remote_seconds = 0;
  for (SiteId id = 0; id < sites_.size(); ++id) {
    resolved_seconds += sites_[id].seconds;
    located_seconds += sites_[id].located_seconds;
    remote_seconds += sites_[id].located_seconds * sites_[id].remote_share();
  }
  summary.share_of_samples = std::min(1.0, access_seconds_ / record_.sampled_seconds);
  summary.resolved_share = std::min(1.0, resolved_seconds / access_seconds_);
  if (located_seconds > least_located_share * resolved_seconds) {
    summary.remote_share = remote_seconds / located_seconds;
  } else {
    summary.reason = survey_.refusal().empty() ? "too few sampled pages could be located" : survey_.refusal();
  }
}

AccessRecord AllocationObserver::finish() {
  summarize();
  const std::string why_no_faults =
      fault_sampler_.has_lost_many() ? "too many page faults were lost" : fault_sampler_.reason();
  make_rows(sites_, stacks_, context_.symbols, {why_no_faults, survey_.refusal()}, access_seconds_, record_);
  std::erase_if(record_.accesses,
                [&](const SeenAccess& access) { return !record_.row_of_key.contains(access.row); });
  for (SeenAccess& access : record_.accesses) {
    access.row = static_cast<std::uint32_t>(record_.row_of_key.at(access.row));
    access.seconds /= static_cast<float>(kept_share_);
  }
  return std::move(record_);
}

std::vector<std::string> AllocationObserver::notes() const {
  std::vector<std::string> notes;
  if (log_.lost() > 0)
    notes.push_back(
        text("{} calls of the allocator could not be recorded, since perfctr fell behind.", log_.lost()));
  if (fault_sampler_.has_lost_many()) {
    notes.push_back(text(
        "{} of {} page faults were lost, so first touch is known for fewer pages. A higher ulimit -l helps.",
        fault_sampler_.lost(), fault_sampler_.seen() + fault_sampler_.lost()));
  }
  return notes;
}

}  // namespace numawise

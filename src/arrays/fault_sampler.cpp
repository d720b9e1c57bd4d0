#include "arrays/fault_sampler.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/error.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

constexpr std::size_t smallest_fault_ring_bytes = 8 << 10;
/// Making a large ring takes time, so only the first threads get one. It holds 14,000 faults.
constexpr std::size_t first_threads_ring_bytes = 1 << 20;
constexpr std::size_t later_threads_ring_bytes = 128 << 10;
constexpr std::size_t threads_with_large_rings = 8;
/// The periods are prime, since a loop may touch several arrays in turn.
constexpr std::uint64_t steady_stack_period = 251;
constexpr std::uint64_t idle_stack_period = 1000003;
constexpr std::uint32_t fault_stack_bytes = 1024;
/// PERF_SAMPLE_DATA_PAGE_SIZE, which older headers lack. The event comes before the kernel handles the fault,
/// so the size is 0 for a page that is yet to be made.
constexpr std::uint64_t sample_page_size = 1U << 22U;
constexpr double most_stack_credit = 512;
constexpr double stack_credit_per_second = 200;

/// Half of what a user may lock by default for each CPU, and half of ulimit -l. The rest is for the samples.
std::size_t lockable_bytes(std::size_t cpus) {
  constexpr rlim_t enough_bytes = 32 << 20;
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return cpus * (std::size_t{256} << 10U) + std::min(limit.rlim_cur, enough_bytes) / 2;
}

/// Faults at huge pages come slowly and count for much, so each should have its stack.
std::uint64_t stack_period_for(double faults_per_second, bool has_credit) {
  constexpr double stacks_per_second = 500;
  constexpr double most_huge_faults_per_second = 20000;
  if (has_credit && faults_per_second < most_huge_faults_per_second) return 1;
  for (const int period : {1, 7, 31}) {
    if (faults_per_second < stacks_per_second * period) return period;
  }
  return idle_stack_period;
}

/// Of minor faults. Events of one kind share the kernel's buffer for a sample, which could inflate the light
/// ones.
std::optional<PerfRing> open_fault_stacks(pid_t thread, std::uint64_t period, std::size_t ring_bytes) {
  perf_event_attr attributes =
      sampling_attributes(PERF_COUNT_SW_PAGE_FAULTS_MIN, period, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
  add_registers_and_stack(attributes, fault_stack_bytes);
  return PerfRing::open(attributes, thread, ring_bytes);
}

double time_field(SampleFields& fields) { return static_cast<double>(fields.number()) / 1e9; }

}  // namespace

std::uint16_t short_thread_number(std::size_t number) {
  constexpr std::size_t kept = 4096;
  return static_cast<std::uint16_t>(number < kept ? number : kept + number % kept);
}

FaultSampler::FaultSampler(const RecordingContext& context, CallStacks& stacks)
    : context_(context), stacks_(stacks), most_locked_bytes_(lockable_bytes(context.topology.cpus.size())) {
  if (context.method != SamplingMethod::perf_events)
    reason_ = "page faults cannot be sampled without perf events";
}

std::optional<PerfRing> FaultSampler::open_faults(pid_t thread, std::size_t ring_bytes) {
  perf_event_attr attributes = sampling_attributes(
      PERF_COUNT_SW_PAGE_FAULTS, 1, PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU);
  // Whole stacks are too dear in a storm of faults, and the few faults at huge pages may follow one at once.
  add_leaf_return_address(attributes);
  if (asks_page_size_) {
    perf_event_attr with_size = attributes;
    with_size.sample_type |= sample_page_size;
    std::optional<PerfRing> ring = PerfRing::open(with_size, thread, ring_bytes);
    if (ring || errno != EINVAL) return ring;
    asks_page_size_ = false;
  }
  return PerfRing::open(attributes, thread, ring_bytes);
}

void FaultSampler::watch(const RecordedThread& thread) {
  if (context_.method != SamplingMethod::perf_events) return;
  const std::size_t left_bytes = most_locked_bytes_ - std::min(locked_bytes_, most_locked_bytes_);
  const std::size_t share_bytes =
      std::min(most_locked_bytes_ / context_.topology.cpus.size(), left_bytes / 3);
  const std::size_t ring_bytes = std::clamp(
      std::bit_floor(share_bytes * 3 / 4), smallest_fault_ring_bytes,
      thread.number < threads_with_large_rings ? first_threads_ring_bytes : later_threads_ring_bytes);
  std::optional<PerfRing> faults = open_faults(thread.tid, ring_bytes);
  if (!faults) {
    if (errno != ESRCH)
      reason_ =
          text("the page faults of a thread could not be sampled ({}); check ulimit -l", errno_text(errno));
    return;
  }
  const std::size_t stacks_bytes =
      std::clamp(ring_bytes / 4, smallest_fault_ring_bytes, later_threads_ring_bytes);
  Watch watch{.thread = &thread,
              .faults = std::move(*faults),
              .steady_stacks = open_fault_stacks(thread.tid, steady_stack_period, stacks_bytes),
              .locked_bytes = ring_bytes + 2 * (stacks_bytes + smallest_fault_ring_bytes),
              .stack_credit = most_stack_credit};
  if (ring_bytes > smallest_fault_ring_bytes)
    watch.adapted_stacks = open_fault_stacks(thread.tid, 1, stacks_bytes);
  context_.look_when_readable(watch.faults.descriptor());
  for (const auto* ring : {&watch.steady_stacks, &watch.adapted_stacks}) {
    if (*ring) context_.look_when_readable((*ring)->descriptor());
  }
  locked_bytes_ += watch.locked_bytes;
  watches_.emplace(thread.number, std::move(watch));
}

void FaultSampler::forget(const RecordedThread& thread) {
  const auto found = watches_.find(thread.number);
  if (found == watches_.end()) return;
  lost_ += found->second.faults.lost();
  locked_bytes_ -= found->second.locked_bytes;
  watches_.erase(found);
}

std::vector<FaultSampler::StackSample> FaultSampler::read_stacks(Watch& watch) {
  std::vector<StackSample> samples;
  const auto take = [&](SampleFields fields) {
    const double time = time_field(fields);
    const std::uint64_t address = fields.number();
    if (const std::optional<Registers> registers = fields.registers()) {
      watch.thread->process->space->unwind(*registers, fields.stack(), frames_);
      samples.push_back({time, registers->instruction, address, stacks_.number_of(frames_)});
    }
    return true;
  };
  if (watch.adapted_stacks) watch.adapted_stacks->read(take);
  watch.stack_credit = std::max(-1.0, watch.stack_credit - static_cast<double>(samples.size()));
  if (watch.steady_stacks) watch.steady_stacks->read(take);
  std::ranges::sort(samples, {}, &StackSample::time);
  return samples;
}

const PageFault& FaultSampler::known_of(Watch& watch, std::uint64_t instruction,
                                        std::uint64_t return_address) {
  constexpr std::size_t most_instructions = 512;
  if (watch.by_instruction.size() > most_instructions) watch.by_instruction.clear();
  FaultingInstruction& known = watch.by_instruction[instruction];
  if (known.may_have_caller && known.return_address != return_address) {
    watch.thread->process->space->unwind_leaf(instruction, return_address, frames_);
    known.next_fault.short_stack = stacks_.number_of(frames_);
    known.return_address = return_address;
    known.may_have_caller = frames_.size() > 1 || return_address == 0;
  }
  return known.next_fault;
}

void FaultSampler::read_thread(Watch& watch, double seconds, std::vector<PageFault>& faults) {
  const std::vector<StackSample> samples = read_stacks(watch);
  const std::size_t count_before = faults.size();
  auto sample = samples.begin();
  const auto take_sample = [&] {
    PageFault& known = watch.by_instruction[sample->instruction].next_fault;
    known.stack = sample->stack;
    known.address_of_stack = sample->address;
    ++sample;
  };
  watch.faults.read([&](SampleFields fields) {
    const std::uint64_t instruction = fields.number();
    const double time = time_field(fields);
    const std::uint64_t address = fields.number();
    const auto cpu = static_cast<std::uint16_t>(fields.number());
    const std::uint64_t return_address = fields.leaf_return_address();
    // A stack is sampled after its fault.
    while (sample != samples.end() && (sample->time < time || sample->address == address)) take_sample();
    PageFault& fault = faults.emplace_back(known_of(watch, instruction, return_address));
    fault.time = time;
    fault.process = watch.thread->process->number;
    fault.address = address;
    fault.thread = short_thread_number(watch.thread->number);
    fault.cpu = cpu;
    if (asks_page_size_)
      fault.page = fields.number() == 0 ? PageFault::Page::absent : PageFault::Page::present;
    return true;
  });
  while (sample != samples.end()) take_sample();

  const std::size_t count = faults.size() - count_before;
  seen_ += count;
  watch.stack_credit = std::min(watch.stack_credit + seconds * stack_credit_per_second, most_stack_credit);
  const std::uint64_t period = stack_period_for(static_cast<double>(count) / seconds, watch.stack_credit > 0);
  if (watch.adapted_stacks && period != std::exchange(watch.stack_period, period))
    watch.adapted_stacks->set_period(period);
}

void FaultSampler::read(double now, std::vector<PageFault>& faults) {
  const double seconds = std::max(now - std::exchange(read_at_, now), 1e-4);
  for (auto& entry : watches_) read_thread(entry.second, seconds, faults);
}

}  // namespace numawise

#include "recording/thread_probe.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {
namespace {

/// Enough for a dozen ordinary frames. The kernel copies all of it for each sample.
constexpr std::uint32_t sampled_stack_bytes = 6144;

std::uint64_t whole_nanoseconds(double seconds) { return static_cast<std::uint64_t>(seconds * 1e9); }

std::optional<PerfRing> open_clock_ring(pid_t thread, double period_seconds, std::size_t ring_bytes) {
  perf_event_attr attributes = sampling_attributes(PERF_COUNT_SW_CPU_CLOCK, whole_nanoseconds(period_seconds),
                                                   PERF_SAMPLE_TIME | PERF_SAMPLE_CPU);
  add_registers_and_stack(attributes, sampled_stack_bytes);
  return PerfRing::open(attributes, thread, ring_bytes);
}

std::string why_sampling_is_refused(int error) {
  const std::int64_t level = paranoid_level().value_or(0);
  if (error == EACCES && level > 2) return text("perf_event_paranoid is {}", level);
  return text("perf_event_open is refused: {}", errno_text(error));
}

}  // namespace

SamplingChoice choose_sampling(pid_t process, bool can_have_recorder) {
  const SamplingMethod other = can_have_recorder ? SamplingMethod::timer : SamplingMethod::none;
  const std::string wish = lower(environment_value("NUMAWISE_SAMPLING").value_or(""));
  if (wish == "timer") return {other, "NUMAWISE_SAMPLING is timer"};
  if (!wish.empty())
    throw Error(text("NUMAWISE_SAMPLING is {}", quote(wish)), "set it to timer, or unset it");
  constexpr std::size_t small_ring_bytes = 16384;
  if (open_clock_ring(process, 1, small_ring_bytes)) return {};
  return {other, why_sampling_is_refused(errno)};
}

double sampling_period_seconds(double run_seconds, std::size_t running_threads) {
  // Not a round figure, so that it does not keep step with the kernel's tick or a program's own timer.
  constexpr double shortest = 1.009e-3;
  constexpr std::size_t threads_at_full_rate = 8;
  const std::size_t for_age = std::bit_floor(static_cast<std::size_t>(std::clamp(run_seconds, 1.0, 8.0)));
  const std::size_t for_threads = std::bit_ceil(running_threads / threads_at_full_rate);
  return shortest * static_cast<double>(for_age * for_threads);
}

ThreadProbe::ThreadProbe(pid_t process, pid_t thread, std::optional<double> cpu_seconds_at_start)
    : tid_(thread),
      statistics_(open(text("/proc/{}/task/{}/schedstat", process, thread).c_str(), O_RDONLY | O_CLOEXEC)) {
  at_start_ = clocks().value_or(ThreadClocks());
  if (cpu_seconds_at_start) at_start_.running_seconds = *cpu_seconds_at_start;
}

bool ThreadProbe::start_sampling(double period_seconds, std::size_t ring_bytes) {
  if (!statistics_) return true;
  period_seconds_ = period_seconds;
  ring_ = open_clock_ring(tid_, period_seconds, ring_bytes);
  return ring_ || errno == ESRCH;
}

std::optional<int> ThreadProbe::descriptor() const {
  return ring_ ? std::optional(ring_->descriptor()) : std::nullopt;
}

void ThreadProbe::set_period(double seconds) {
  if (ring_ && std::exchange(period_seconds_, seconds) != seconds)
    ring_->set_period(whole_nanoseconds(seconds));
}

std::optional<ThreadClocks> ThreadProbe::clocks() const {
  const std::optional<ThreadClocks> now = read_schedstat(statistics_);
  if (!now) return std::nullopt;
  return ThreadClocks{std::max(0.0, now->running_seconds - at_start_.running_seconds),
                      std::max(0.0, now->queued_seconds - at_start_.queued_seconds)};
}

void ThreadProbe::read_samples(double time, const std::function<void(const RawSample&)>& use) {
  if (!ring_) return;
  ring_->read([&](SampleFields fields) {
    const double taken = static_cast<double>(fields.number()) / 1e9;
    if (taken >= time) return false;
    const auto cpu = static_cast<int>(fields.number() & UINT32_MAX);
    if (const std::optional<Registers> registers = fields.registers())
      use({taken, period_seconds_, cpu, *registers, fields.stack()});
    return true;
  });
}

void read_timer_samples(ThreadSlots& slots, std::size_t slot, double time,
                        const std::function<void(const RawSample&)>& use) {
  slots.read_samples(slot, [&](const NumawiseTimerSample& sample) {
    RawSample raw{static_cast<double>(sample.time_ns) / 1e9,
                  std::clamp(static_cast<double>(sample.cpu_ns) / 1e9, 0.0, 10.0),
                  std::clamp(sample.cpu, 0, max_cpus - 1),
                  {sample.instruction},
                  {sample.stack, std::min<std::size_t>(sample.stack_bytes, sizeof sample.stack)}};
    if (raw.time >= time) return false;
    std::ranges::copy(sample.registers, raw.registers.values.begin());
    use(raw);
    return true;
  });
}

}  // namespace numawise

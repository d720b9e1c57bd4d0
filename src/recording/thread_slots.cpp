#include "recording/thread_slots.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>

namespace numawise {
namespace {

void wake_waiting_thread(std::uint32_t& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, 1, nullptr, nullptr, 0);
}

}  // namespace

ThreadSlots::ThreadSlots(Channel& channel)
    : size_bytes_(std::max(sizeof(NumawiseRecording), channel.size_bytes(SECTION_RECORDING))),
      section_(static_cast<NumawiseRecording*>(channel.map(SECTION_RECORDING, size_bytes_))) {
  section_->launcher = getpid();
  hold_new_threads(true);
}

ThreadSlots::~ThreadSlots() {
  __atomic_store_n(&section_->launcher, 0, __ATOMIC_SEQ_CST);
  for (std::size_t slot = 0; slot < count(); ++slot) {
    let_start(slot);
    if (is_exiting(slot)) let_exit(slot);
  }
  munmap(section_, size_bytes_);
}

std::size_t ThreadSlots::count() const {
  return std::min<std::size_t>(__atomic_load_n(&section_->used_slots, __ATOMIC_ACQUIRE),
                               NUMAWISE_THREAD_SLOTS);
}

NumawiseSlotState ThreadSlots::state_of(std::size_t slot) const {
  const std::uint32_t state = __atomic_load_n(&section_->slots[slot].state, __ATOMIC_ACQUIRE);
  return state <= SLOT_ENDED ? static_cast<NumawiseSlotState>(state) : SLOT_CLAIMED;
}

bool ThreadSlots::is_exiting(std::size_t slot) const {
  return __atomic_load_n(&section_->slots[slot].is_exiting, __ATOMIC_ACQUIRE) != 0;
}

void ThreadSlots::hold_new_threads(bool holds) {
  __atomic_store_n(&section_->holds_threads, holds ? 1 : 0, __ATOMIC_RELAXED);
}

void ThreadSlots::set_timer_period(double seconds) {
  __atomic_store_n(&section_->timer_period_ns, static_cast<std::int64_t>(seconds * 1e9), __ATOMIC_RELAXED);
}

void ThreadSlots::let_start(std::size_t slot) {
  std::uint32_t& state = section_->slots[slot].state;
  std::uint32_t expected = SLOT_ANNOUNCED;
  if (__atomic_compare_exchange_n(&state, &expected, SLOT_WATCHED, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
    wake_waiting_thread(state);
}

void ThreadSlots::let_exit(std::size_t slot) {
  __atomic_store_n(&section_->slots[slot].is_exiting, 0, __ATOMIC_RELEASE);
  wake_waiting_thread(section_->slots[slot].is_exiting);
}

void ThreadSlots::free(std::size_t slot) {
  __atomic_store_n(&section_->slots[slot].state, SLOT_FREE, __ATOMIC_RELEASE);
}

void ThreadSlots::read_samples(std::size_t slot, const std::function<bool(const NumawiseTimerSample&)>& use) {
  const std::size_t end = (slot + 1) * NUMAWISE_TIMER_SAMPLES;
  if (size_bytes_ < sizeof *section_ + end * sizeof(NumawiseTimerSample)) return;
  const auto* samples =
      reinterpret_cast<const NumawiseTimerSample*>(section_ + 1) + slot * NUMAWISE_TIMER_SAMPLES;
  NumawiseThreadSlot& own = section_->slots[slot];
  const std::uint32_t written = __atomic_load_n(&own.written_samples, __ATOMIC_ACQUIRE);
  std::uint32_t next = written - std::min<std::uint32_t>(written - own.read_samples, NUMAWISE_TIMER_SAMPLES);
  while (next != written && use(samples[next % NUMAWISE_TIMER_SAMPLES]))
    __atomic_store_n(&own.read_samples, ++next, __ATOMIC_RELEASE);
}

}  // namespace numawise

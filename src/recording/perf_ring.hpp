#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "symbols/code_address.hpp"

namespace numawise {

/// A software event of one thread that samples user space only, with times on the monotonic clock. It wakes
/// its reader when the ring is half full.
perf_event_attr sampling_attributes(std::uint64_t software_event, std::uint64_t period,
                                    std::uint64_t sample_type);
/// Adds the registers and that much of the stack to each sample.
void add_registers_and_stack(perf_event_attr& attributes, std::uint32_t stack_bytes);
/// Adds only the word that holds the return address in a function without a frame, such as memset.
void add_leaf_return_address(perf_event_attr& attributes);

/// The fields of one sample, which must be taken in the order of perf_event_open(2).
class SampleFields {
 public:
  explicit SampleFields(std::span<const std::uint8_t> bytes) : rest_(bytes) {}

  std::uint64_t number();
  /// Null for a thread that was not in a 64-bit program.
  std::optional<Registers> registers();
  std::span<const std::uint8_t> stack();
  /// 0 if the kernel could not read it.
  std::uint64_t leaf_return_address();

 private:
  std::span<const std::uint8_t> rest_;
};

/// A sampling event of one thread, and the ring in which the kernel leaves its samples. It follows the thread
/// to every CPU, so the cost grows with the threads alone.
class PerfRing {
 public:
  /// Null, with errno set, if the kernel refuses. The ring is smaller than asked for if the limit on locked
  /// memory requires it. `size_bytes` is a power of two.
  static std::optional<PerfRing> open(perf_event_attr attributes, pid_t thread, std::size_t size_bytes);
  PerfRing(PerfRing&& other) noexcept;
  PerfRing& operator=(PerfRing&& other) noexcept;
  ~PerfRing();

  [[nodiscard]] int descriptor() const { return event_.get(); }
  void set_period(std::uint64_t period);
  /// Hands over the samples that have come, oldest first, until `use` returns false for one; that one stays.
  void read(const std::function<bool(SampleFields)>& use);
  /// Samples that found the ring full.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }

 private:
  PerfRing(Descriptor event, std::span<std::uint8_t> mapping) : event_(std::move(event)), mapping_(mapping) {}

  Descriptor event_;
  std::span<std::uint8_t> mapping_;
  std::uint64_t lost_ = 0;
};

}  // namespace numawise

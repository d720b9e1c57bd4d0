#pragma once

#include <unordered_map>

#include "arrays/page_touches.hpp"
#include "recording/observer.hpp"
#include "recording/perf_ring.hpp"

namespace numawise {

/// Thread numbers are reused from this many on, so that a program that keeps creating threads needs no more
/// memory for them.
std::uint16_t short_thread_number(std::size_t number);

struct PageFault {
  /// Whether the page was in memory before the fault. Linux tells that since 5.11.
  enum class Page : std::uint8_t { unknown, absent, present };

  double time = 0;
  std::size_t process = 0;
  std::uint64_t address = 0;
  Page page = Page::unknown;
  std::uint16_t thread = 0;
  std::uint16_t cpu = 0;
  /// The instruction, and its caller if the function has no frame, as memset and memcpy have none.
  StackId short_stack = unknown_stack;
  /// Of the latest fault at this instruction whose stack was sampled, and that fault's address.
  StackId stack = unknown_stack;
  std::uint64_t address_of_stack = 0;
};

/// Sees every page fault that the threads take in user space, and the stacks of some.
class FaultSampler {
 public:
  FaultSampler(const RecordingContext& context, CallStacks& stacks);

  void watch(const RecordedThread& thread);
  /// Appends the faults that have come, each thread's in order.
  void read(double now, std::vector<PageFault>& faults);
  void forget(const RecordedThread& thread);

  /// Why some or all threads were not watched; empty if all were.
  [[nodiscard]] const std::string& reason() const { return reason_; }
  [[nodiscard]] std::uint64_t seen() const { return seen_; }
  [[nodiscard]] std::uint64_t lost() const { return lost_; }
  [[nodiscard]] bool has_lost_many() const { return lost_ > seen_ / 10; }

 private:
  struct StackSample {
    double time = 0;
    std::uint64_t instruction = 0;
    std::uint64_t address = 0;
    StackId stack = unknown_stack;
  };

  struct FaultingInstruction {
    PageFault next_fault{};  ///< Its last three members.
    bool may_have_caller = true;
    std::optional<std::uint64_t> return_address{};  ///< That of the short stack.
  };

  struct Watch {
    const RecordedThread* thread = nullptr;
    PerfRing faults;
    /// The one takes a few stacks in a storm of faults, whose beginning fills the other.
    std::optional<PerfRing> steady_stacks{};
    std::optional<PerfRing> adapted_stacks{};
    std::size_t locked_bytes = 0;
    std::uint64_t stack_period = 1;
    double stack_credit = 0;  ///< So many more stacks may be taken of every fault.
    std::unordered_map<std::uint64_t, FaultingInstruction> by_instruction{};
  };

  std::optional<PerfRing> open_faults(pid_t thread, std::size_t ring_bytes);
  std::vector<StackSample> read_stacks(Watch& watch);
  const PageFault& known_of(Watch& watch, std::uint64_t instruction, std::uint64_t return_address);
  void read_thread(Watch& watch, double seconds, std::vector<PageFault>& faults);

  const RecordingContext& context_;
  CallStacks& stacks_;
  std::map<std::size_t, Watch> watches_;
  std::size_t most_locked_bytes_;
  std::size_t locked_bytes_ = 0;
  bool asks_page_size_ = true;
  double read_at_ = 0;
  std::vector<CodeAddress> frames_;
  std::string reason_;
  std::uint64_t seen_ = 0;
  std::uint64_t lost_ = 0;
};

}  // namespace numawise

#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>
#include <cstdint>
#include <optional>
#include <string>
#include "base/descriptor.hpp"
#include "counters/event.hpp"

namespace numawise {

/// What a counter opened with attributes_of() reads as.
struct RawCount {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;

  RawCount& operator+=(const RawCount& other) {
    return *this = {value + other.value, enabled_ns + other.enabled_ns, running_ns + other.running_ns};
  }
  RawCount operator-(const RawCount& earlier) const {
    return {value - earlier.value, enabled_ns - earlier.enabled_ns, running_ns - earlier.running_ns};
  }
};

/// The one place where counting meets the kernel. Tests stand in for it to play kernels that they do not
/// have.
class PerfCalls {
 public:
  PerfCalls() = default;
  PerfCalls(const PerfCalls&) = delete;
  PerfCalls& operator=(const PerfCalls&) = delete;
  virtual ~PerfCalls() = default;

  /// `leader` is -1 or a descriptor. On failure there is no descriptor, and errno says why.
  virtual Descriptor open(const perf_event_attr& attributes, pid_t task, int cpu, int leader);
  virtual void set_enabled(const Descriptor& counter, bool is_enabled);
  /// Null if the kernel gives no count.
  virtual std::optional<RawCount> read(const Descriptor& counter);
};

/// Lifts this process's limit on open files as far as it may: events times CPUs soon passes 1,024.
void raise_descriptor_limit();

constexpr const char* no_pmu_reason =
    "this machine has no hardware counters (no PMU, as in most virtual machines)";

/// Whom a counter watches: the user's own threads, or all that runs on a CPU or socket.
enum class Reach { own_threads, everyone };

std::optional<std::int64_t> paranoid_level();

/// Why perf_event_open refused an event with this errno, in words that say what to do about it.
std::string explain_refusal(const Encoding& encoding, Reach reach, int code);

}  // namespace numawise

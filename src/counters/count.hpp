#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/id_set.hpp"
#include "base/reading.hpp"
#include "counters/perf_calls.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// The CPUs that are measured, in the order in which they are reported.
struct Columns {
  CpuList cpus{};
  std::map<int, int> socket_of_cpu{};  ///< For every online CPU.
  /// Sockets whose socket-wide events are left to another rank.
  IdSet counted_elsewhere{};

  Columns() = default;
  /// For a saved result, whose sockets are not known. A CPU that comes again is dropped.
  explicit Columns(const CpuList& measured);
  Columns(const CpuList& measured, const Topology& topology);

  [[nodiscard]] int socket(std::size_t column) const { return socket_of_cpu.at(cpus.at(column)); }
  /// Whether its socket's events stand in this column, which is the first on that socket.
  [[nodiscard]] bool opens_socket(std::size_t column) const;
};

enum class CountSource { perf_event, rusage, proc_stat };
constexpr auto names_of(CountSource /*source*/) { return std::array{"perf_event", "rusage", "proc_stat"}; }

/// One event in one column. A count that is missing without a reason is *absent*: the column has none by
/// design, as when a socket-wide event stands under another CPU of that socket.
struct Count {
  Reading reading{};
  /// The share of the measured time during which the event had a counter. Below 1, the reading is an
  /// estimate, scaled up from that share.
  double coverage = 1;
  CountSource source = CountSource::perf_event;

  [[nodiscard]] bool is_absent() const { return !reading.value && reading.reason.empty(); }
  /// A sum is missing if a term is, and absent only if all are.
  Count& operator+=(const Count& term);
};

/// By event, then by column.
using Counts = std::vector<std::vector<Count>>;

/// `present_ns` is how long the counter would have run if it had never had to wait for its turn.
Count scale_count(const RawCount& raw, std::uint64_t present_ns, double scale);

constexpr const char* never_counted_reason =
    "it never got a counter; count fewer events at once, or run for longer";
constexpr const char* other_core_kind_reason = "this kind of core has no such event";
constexpr const char* no_unit_reason =
    "the kernel offers no such unit on this socket; another socket's may include it";

}  // namespace numawise

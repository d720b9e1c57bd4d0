#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/dispatch.hpp"
#include "memory/mapping.hpp"

namespace numawise {

enum class StreamMode {
  throughput,  ///< Each thread sweeps arrays of its own, and waits for no other.
  shared,      ///< The threads divide one loop among them, with a barrier after each sweep.
};

/// Reads throughput or shared.
StreamMode parse_stream_mode(std::string_view word);
const char* name_of(StreamMode mode);

/// Over all threads. The bytes leave out write-allocate traffic.
struct Work {
  double updates = 0;  ///< Iterations of the loop.
  double flops = 0;
  double bytes = 0;
};

/// Threads that share a size and a placement.
struct Workgroup {
  struct ArrayPlace {
    Placement placement;
    std::size_t offset_bytes = 0;
  };

  CpuList cpus{};
  std::size_t lines = 1;  ///< In each array of each thread.
  Placement placement{};
  /// One for each array, in place of `placement`; or none.
  std::vector<ArrayPlace> arrays{};

  [[nodiscard]] std::uint64_t size_bytes(const Kernel& kernel) const {
    return lines * line_bytes * kernel.arrays.size() * cpus.size();
  }
  [[nodiscard]] std::string placement_name(const Kernel& kernel) const;
};

struct StreamPlan {
  CompiledKernel candidates;
  std::vector<Workgroup> workgroups;
  StreamMode mode = StreamMode::throughput;
  HugePages huge_pages = HugePages::automatic;

  [[nodiscard]] const Kernel& kernel() const { return candidates.kernel; }
  [[nodiscard]] CpuList cpus() const;
  /// Over all arrays and threads.
  [[nodiscard]] std::uint64_t size_bytes() const;
  [[nodiscard]] Work work_per_sweep() const;
  [[nodiscard]] std::string placement_name() const;
};

/// A working set of which the threads' caches hold too little to matter.
std::uint64_t beyond_caches_bytes(const Topology& topology, const CpuList& cpus);

/// Rounds the size down to whole lines in each array of each thread.
Workgroup plan_workgroup(const Kernel& kernel, CpuList cpus, Placement placement, std::uint64_t size_bytes);

/// With one workgroup. A null size is one well past the caches.
StreamPlan plan_stream(CompiledKernel candidates, const Topology& topology, CpuList cpus, Placement placement,
                       std::optional<std::uint64_t> size_bytes);

/// LIKWID's DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]][-ARRAY:DOMAIN[:OFFSET],...]. Under -w the domain's first CPU
/// touches all pages first, and under -W each thread its own.
Workgroup parse_workgroup(std::string_view source, bool each_touches_own, const Kernel& kernel,
                          const Topology& topology, bool oversubscribe);

/// The widest variant of a built-in kernel with one address stream and regular stores.
std::string plain_variant_of(const std::string& kernel);

/// On this node; a machine with only one may have no memory policies, and needs none.
Placement placement_on(const Topology& topology, int node);

}  // namespace numawise

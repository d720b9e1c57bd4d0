#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

/// For a CPU whose node is missing from a recording, as happens when it was made inside a cpuset.
constexpr int no_node = -1;

/// An online hardware thread. `id` and `numa` are the kernel's numbers. Cores, dies and sockets are counted
/// from 0 over the whole machine, since the kernel's numbers for them repeat and have gaps.
struct Cpu {
  int id = 0;
  int thread = 0;  ///< Position among the online threads of its core.
  int core = 0;
  int die = 0;
  int socket = 0;
  int numa = no_node;
  int kind = 0;  ///< Kind of core; 0 is the fastest.
  bool allowed = true;
};

enum class CacheType { data, instruction, unified };

/// One instance of a cache. What the machine does not report is null.
struct Cache {
  int level = 0;
  CacheType type = CacheType::unified;
  std::optional<std::uint64_t> size_bytes{};
  CpuSet cpus;
  std::optional<std::uint64_t> line_bytes{};
  std::optional<std::uint64_t> ways{};
  std::optional<bool> is_inclusive{};

  [[nodiscard]] std::optional<std::uint64_t> sets() const;
};

struct NumaNode {
  int id = 0;
  CpuSet cpus{};  ///< The CPUs that it owns: none for memory such as HBM or CXL.
  std::optional<std::uint64_t> memory_bytes{};
  std::map<int, int> distances{};  ///< By node id, as the firmware declares them; empty if unknown.
  bool allowed = true;             ///< Whether the cpuset lets this process take memory there.
  CpuSet near_cpus{};              ///< Its own, or for memory without CPUs those that it is attached to.
  std::optional<std::string> memory_type{};
  std::optional<std::uint64_t> free_bytes{};  ///< Known for this machine only.
  /// From its nearest CPUs, as the firmware declares them.
  std::optional<double> declared_bytes_per_s{};
  std::optional<double> declared_latency_s{};

  /// A node of unknown size is taken to have some.
  [[nodiscard]] bool has_memory() const { return memory_bytes != 0; }
};

struct CoreKind {
  std::optional<std::string> name{};
  std::optional<double> base_hz{};
  std::optional<double> max_hz{};
};

struct Device {
  enum class Kind { gpu, network, disk };

  /// Makers' PCI numbers.
  static constexpr unsigned nvidia = 0x10de;
  static constexpr unsigned amd = 0x1002;
  static constexpr unsigned intel = 0x8086;

  Kind kind = Kind::gpu;
  std::optional<std::string> bus_id{};  ///< Null for a device that is not on PCI.
  std::optional<std::string> model{};
  std::vector<std::string> names{};  ///< Those of the operating system, such as "eth0" or "mlx5_0".
  CpuSet near_cpus{};
  unsigned vendor_id = 0;
  std::vector<std::string> rdma_names{};  ///< Those of `names` that the verbs library knows it by.
  bool is_ethernet = false;               ///< By its PCI class. A card for InfiniBand has another.
};

/// A machine as plain values. Nothing here refers to hwloc or to the running system.
struct Topology {
  std::optional<std::string> cpu_name{};
  std::optional<std::string> cpu_type{};  ///< The maker's numbers for the model, without the stepping.
  std::optional<std::string> cpu_stepping{};
  std::uint64_t arm_revision = 0;  ///< 0x12 for r1p2; 0 also where it is not known.
  std::vector<Cpu> cpus{};         ///< Compact order: socket by socket, core by core, SMT siblings adjacent.
  std::map<int, std::size_t> positions{};  ///< In `cpus`, by CPU id.
  std::vector<Cache> caches{};             ///< By level, then in compact order.
  std::vector<NumaNode> nodes{};           ///< By id.
  std::vector<CoreKind> kinds{};           ///< By Cpu::kind.
  CpuSet offline_cpus{};
  /// GPUs and then network cards, each by bus address; empty unless they were asked for.
  std::vector<Device> devices{};
  std::vector<Device> disks{};  ///< Likewise empty.
  /// What the cgroup withholds. The allowed CPUs may be narrowed further by an inherited mask.
  CpuSet outside_cpuset{};

  [[nodiscard]] CpuSet online_cpus() const;
  [[nodiscard]] CpuSet allowed_cpus() const;
  /// Throws if there is no such online CPU.
  [[nodiscard]] const Cpu& cpu(int id) const;
  /// Null if there is no such node.
  [[nodiscard]] const NumaNode* node(int id) const;
  /// The nodes that have memory which this process may use.
  [[nodiscard]] NodeSet usable_nodes() const;
  /// The nodes that own any of these CPUs.
  [[nodiscard]] NodeSet nodes_of(const CpuSet& set) const;
  /// The cores that hold any of these CPUs.
  [[nodiscard]] IdSet cores_of(const CpuSet& set) const;
  /// Null unless the firmware declares it.
  [[nodiscard]] std::optional<int> distance(int from_node, int to_node) const;
  /// The CPUs grouped by a member such as &Cpu::socket, each group in compact order.
  [[nodiscard]] std::map<int, CpuList> cpus_by(int Cpu::*member) const;
  /// The online CPUs among `set`.
  [[nodiscard]] CpuList in_compact_order(const CpuSet& set) const;
  /// The outermost data cache of every CPU, each once, in compact order.
  [[nodiscard]] std::vector<const Cache*> last_level_caches() const;
};

/// The one of `candidates`, which must not be empty, that is nearest to a node.
int nearest_node(const Topology& topology, int node, const NodeSet& candidates);

/// The nodes where first touch from these CPUs puts pages: their own, or the nearest with usable memory.
NodeSet memory_near(const Topology& topology, const CpuSet& cpus);

/// Sixteen hexadecimal digits that are equal on nodes of one build: the same CPU model, online CPUs and
/// numbering, caches, NUMA nodes, distances and installed memory. What differs between such nodes, or between
/// jobs on one, is left out: allowed CPUs, free or reserved memory, steppings, favoured cores and devices.
std::string fingerprint(const Topology& topology);

}  // namespace numawise

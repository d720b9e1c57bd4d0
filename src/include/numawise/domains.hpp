// Locality domains: the groups of threads that share a queue. Link with -lnumawise; see numawise(3).
#ifndef NUMAWISE_DOMAINS_HPP
#define NUMAWISE_DOMAINS_HPP

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#pragma GCC visibility push(default)
namespace numawise {

/// Whose work a thread takes when its own domain has none.
enum class Steal {
  nearest,   ///< By NUMA distance, and among equals by number.
  farthest,  ///< The reverse, as a worst case to compare with.
  cyclic,    ///< The next number, and so on round.
  off,       ///< Nobody's. Each domain that gets work then needs a thread.
};

/// How much work came from the taker's own queue, from the one for work without a home, and from another's.
struct FetchCounts {
  std::uint64_t local = 0;
  std::uint64_t global = 0;
  std::uint64_t stolen = 0;
};

/// Domains count from 0. Any other node, and any CPU, belongs to the nearest of them.
class Domains {
 public:
  /// One for each NUMA node that has CPUs, in the order of the nodes.
  Domains();
  /// One for each node that has any of these CPUs.
  static Domains of_cpus(const std::vector<int>& cpus);
  /// Your own, from a square matrix. Node n belongs to domain n, if there is one, and otherwise to 0.
  static Domains with_distances(std::vector<std::vector<int>> distances);

  [[nodiscard]] std::size_t size() const { return distances_.size(); }
  [[nodiscard]] std::size_t of_node(int node) const;
  /// That of the CPU that the calling thread is on at this moment.
  [[nodiscard]] std::size_t of_caller() const;
  /// The one with the most pages of a range; null if none has been written yet.
  [[nodiscard]] std::optional<std::size_t> of_pages(const void* start, std::size_t size_bytes) const;
  /// The other domains, in the order in which this one steals from them.
  [[nodiscard]] std::vector<std::size_t> victims(std::size_t domain, Steal steal) const;

 private:
  explicit Domains(std::vector<std::vector<int>> distances);

  std::vector<std::vector<int>> distances_;
  std::vector<std::size_t> domain_of_node_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif

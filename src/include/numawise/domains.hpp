// Defines domains, which are the sets of threads that share a queue of work. Usually a domain is a NUMA node.
// Link with -lnumawise; see numawise(3).
#ifndef NUMAWISE_DOMAINS_HPP
#define NUMAWISE_DOMAINS_HPP

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#pragma GCC visibility push(default)
namespace numawise {

/// Says in which order a thread tries the other domains when its own domain has no work left.
enum class Steal {
  nearest,   ///< The nearest by NUMA distance first. Equally near domains are tried by number.
  farthest,  ///< The farthest first. This is a worst case, for comparisons.
  cyclic,    ///< The domain with the next number first, and so on, wrapping around at the end.
  off,       ///< It tries none. Every domain that gets work must then have a thread.
};

/// Counts how much work the threads took from their own domain's queue, from the global queue, and from the
/// queues of other domains.
struct FetchCounts {
  std::uint64_t local = 0;
  std::uint64_t global = 0;
  std::uint64_t stolen = 0;
};

/// A set of domains, numbered from 0. A NUMA node that has no domain of its own belongs to the nearest
/// domain, and so do its CPUs.
class Domains {
 public:
  /// Makes one domain for each NUMA node that has CPUs, in the order of the nodes.
  Domains();
  /// Makes one domain for each NUMA node that has any of these CPUs.
  static Domains of_cpus(const std::vector<int>& cpus);
  /// Makes domains from your own square matrix of distances. Node n belongs to domain n if that domain
  /// exists, and otherwise to domain 0.
  static Domains with_distances(std::vector<std::vector<int>> distances);

  [[nodiscard]] std::size_t size() const { return distances_.size(); }
  [[nodiscard]] std::size_t of_node(int node) const;
  /// Returns the domain of the CPU on which the calling thread is running at this moment.
  [[nodiscard]] std::size_t of_caller() const;
  /// Returns the domain that has the most pages of a range, or nothing if no page has been written to yet.
  [[nodiscard]] std::optional<std::size_t> of_pages(const void* start, std::size_t size_bytes) const;
  /// Returns the other domains, in the order in which `domain` steals from them.
  [[nodiscard]] std::vector<std::size_t> victims(std::size_t domain, Steal steal) const;

 private:
  explicit Domains(std::vector<std::vector<int>> distances);

  std::vector<std::vector<int>> distances_;
  std::vector<std::size_t> domain_of_node_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif

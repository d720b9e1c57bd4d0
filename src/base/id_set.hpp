#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numawise {

constexpr int max_cpus = 8192;
constexpr int max_numa_nodes = 1024;

/// A set of the kernel's CPU or node numbers, iterated in ascending order.
class IdSet {
 public:
  IdSet() = default;
  explicit IdSet(std::vector<int> ids);
  IdSet(std::initializer_list<int> ids) : IdSet(std::vector<int>(ids)) {}

  /// Reads the kernel's list format, "0-3,8"; "" is the empty set. Null if the list is malformed or holds
  /// an id of `limit` or more.
  static std::optional<IdSet> from_list(std::string_view list, int limit = max_cpus);
  [[nodiscard]] std::string to_list() const;
  /// For people. It also has strides, as in "0-46:2", since some machines number their sockets in turn.
  [[nodiscard]] std::string to_ranges() const;

  /// Bit masks as the affinity and memory-policy system calls take them. to_mask() has room for `bits`.
  static IdSet from_mask(const std::vector<unsigned long>& mask);
  [[nodiscard]] std::vector<unsigned long> to_mask(int bits) const;

  void insert(int id);
  [[nodiscard]] bool contains(int id) const;
  [[nodiscard]] bool includes(const IdSet& other) const;
  [[nodiscard]] bool empty() const { return ids_.empty(); }
  [[nodiscard]] std::size_t size() const { return ids_.size(); }
  [[nodiscard]] const std::vector<int>& ids() const { return ids_; }
  [[nodiscard]] auto begin() const { return ids_.begin(); }
  [[nodiscard]] auto end() const { return ids_.end(); }

  bool operator==(const IdSet&) const = default;
  IdSet operator&(const IdSet& other) const;
  IdSet operator|(const IdSet& other) const;
  IdSet operator-(const IdSet& other) const;

 private:
  std::vector<int> ids_;
};

using CpuSet = IdSet;
using NodeSet = IdSet;

/// CPUs in the order that threads get them. Unlike a set, it may name a CPU twice.
using CpuList = std::vector<int>;

}  // namespace numawise

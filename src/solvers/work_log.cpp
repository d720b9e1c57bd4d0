#include "solvers/work_log.hpp"

#include <algorithm>

#include "memory/page_nodes.hpp"

namespace numawise {

PageMap::PageMap(std::span<const std::span<std::byte>> arrays) {
  for (const std::span<std::byte> array : arrays) {
    std::vector<int>& nodes = nodes_by_array_[array.data()];
    if (const int code = find_nodes(array, nodes); code != 0) {
      nodes_by_array_.clear();
      census_ = {.reason = why_no_nodes(code)};
      return;
    }
    for (const int node : nodes) {
      if (node >= 0) ++census_.pages[node];
    }
  }
}

std::map<int, double> PageMap::traffic(const Phase& phase, std::size_t block) const {
  std::map<int, double> bytes;
  if (nodes_by_array_.empty()) return bytes;
  const std::size_t page = page_size_bytes();
  phase.accesses(block, [&](const void* start, std::size_t size_bytes, double times) {
    const auto& [array, nodes] = *nodes_by_array_.lower_bound(static_cast<const std::byte*>(start));
    auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(start) - array);
    for (const std::size_t end = offset + size_bytes; offset < end;) {
      const std::size_t next = std::min(end, (offset / page + 1) * page);
      if (const int node = nodes.at(offset / page); node >= 0)
        bytes[node] += times * static_cast<double>(next - offset);
      offset = next;
    }
  });
  return bytes;
}

std::uint64_t PageMap::moved_since(const PageMap& earlier) const {
  std::uint64_t moved = 0;
  for (const auto& [array, before] : earlier.nodes_by_array_) {
    const std::vector<int>& now = nodes_by_array_.at(array);
    for (std::size_t page = 0; page < now.size(); ++page)
      moved += before[page] >= 0 && now[page] >= 0 && before[page] != now[page] ? 1 : 0;
  }
  return moved;
}

WorkLog::WorkLog(const Topology& topology, const CpuList& cpus)
    : threads(cpus.size()), row_of_cpu_(static_cast<std::size_t>(std::ranges::max(cpus)) + 1) {
  for (const int cpu : cpus) {
    const int node = topology.cpu(cpu).numa;
    if (std::ranges::count(nodes_, node) == 0) nodes_.push_back(node);
    row_of_cpu_[static_cast<std::size_t>(cpu)] =
        static_cast<std::size_t>(std::ranges::find(nodes_, node) - nodes_.begin());
  }
}

WorkLog::Stage WorkLog::stage(const Phase& phase, std::size_t blocks) {
  return {&phase, blocks, runs_.try_emplace(&phase, blocks * nodes_.size()).first->second.data()};
}

void WorkLog::clear() {
  runs_.clear();
  all_bytes_ = remote_bytes_ = 0;
  for (Thread& thread : threads) thread = {.id = thread.id};
}

void WorkLog::count_bytes(const PageMap& pages) {
  if (!pages.census().reason.empty()) reason_ = pages.census().reason;
  for (const auto& [phase, runs] : runs_) {
    const std::size_t blocks = runs.size() / nodes_.size();
    for (std::size_t block = 0; block < blocks; ++block) {
      for (const auto& [node, bytes] : pages.traffic(*phase, block)) {
        for (std::size_t row = 0; row < nodes_.size(); ++row) {
          const double moved = bytes * static_cast<double>(runs[row * blocks + block]);
          all_bytes_ += moved;
          if (nodes_[row] != node) remote_bytes_ += moved;
        }
      }
    }
  }
  runs_.clear();
}

Reading WorkLog::remote_share() const {
  return all_bytes_ > 0 ? Reading::of(remote_bytes_ / all_bytes_) : Reading::missing(reason_);
}

}  // namespace numawise

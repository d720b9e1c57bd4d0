#include "solvers/work_log.hpp"

#include <algorithm>

namespace numawise {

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

void WorkLog::settle(const PageMap& pages) {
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

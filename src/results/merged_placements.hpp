#pragma once

#include "affinity/placement_report.hpp"
#include "results/saved_file.hpp"

namespace numawise {

/// Where the threads and pages of all a job's ranks were, from the files of --verify.
struct MergedPlacements {
  struct Rank {
    std::size_t local_rank = 0;
    CpuSet cpus{};            ///< That its working threads were allowed.
    std::size_t threads = 0;  ///< Those that worked.
    /// By NUMA node. Null if they could not be counted.
    std::optional<std::map<int, double>> memory_bytes{};
    RankDevices devices{};
    std::vector<std::string> findings{};  ///< Their kinds.

    static void map_json(auto& json, auto& self) {
      json("local_rank", self.local_rank);
      json("cpus", self.cpus);
      json("threads", self.threads);
      json("memory_bytes", self.memory_bytes);
      RankDevices::map_json(json, self.devices);
      json("findings", self.findings);
    }
  };

  /// Hosts with the same cores, whose ranks have the same CPUs, devices and findings, and their pages on the
  /// same nodes. The sizes are means over the hosts.
  struct EqualHosts {
    std::vector<std::string> hosts{};
    std::vector<int> job_ranks{};  ///< Of all these hosts.
    std::optional<std::string> cpu_name{};
    std::vector<CoreGroup> cores{};  ///< Files of version 0.1.0 have none.
    std::vector<Rank> ranks{};

    static void map_json(auto& json, auto& self) {
      json("hosts", self.hosts);
      json("job_ranks", self.job_ranks);
      json("cpu", self.cpu_name);
      json("cores", self.cores);
      json("ranks", self.ranks);
    }
  };

  /// All findings of one kind.
  struct Finding {
    std::string kind{};
    std::string text{};  ///< That of the lowest rank.
    std::vector<int> ranks{};
    std::vector<std::string> hosts{};

    static void map_json(auto& json, auto& self) {
      json("kind", self.kind);
      json("text", self.text);
      json("ranks", self.ranks);
      json("hosts", self.hosts);
    }
  };

  std::size_t ranks = 0;
  std::optional<std::size_t> size{};
  IdSet missing_ranks{};
  std::vector<SkippedFile> skipped{};
  std::vector<Finding> findings{};   ///< That of the most ranks first.
  std::vector<EqualHosts> groups{};  ///< Those with findings first, and then the largest.

  static void map_json(auto& json, auto& self) {
    json("ranks", self.ranks);
    json("size", self.size);
    json("missing_ranks", self.missing_ranks);
    json("skipped", self.skipped);
    json("findings", self.findings);
    json("nodes", self.groups);
  }
};

/// `kind` is "placement", or "counters" for the files of perfctr --verify. A file that repeats a rank, or is
/// of a job of another size, is skipped. Files without a rank are numbered in their order.
MergedPlacements merge_placements(const std::vector<std::string>& files, const std::string& kind);

Report placements_report(const MergedPlacements& job);

}  // namespace numawise

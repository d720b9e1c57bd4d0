#pragma once

#include <set>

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
    int job_rank = 0;                     ///< On one of the equal hosts. A file does not keep it.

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

/// Adds the ranks' placements as they come. Those without a rank are numbered by the positions of their
/// files.
class PlacementMerger {
 public:
  /// What is kept of one file.
  struct File {
    std::string host{};
    std::optional<std::string> cpu_name{};
    std::vector<CoreGroup> cores{};
    std::optional<RankIdentity> identity{};
    MergedPlacements::Rank rank{};
    std::map<std::string, std::string> findings{};  ///< The first text of each kind.
  };

  /// From a file of pin --verify, or that member of one of perfctr --verify. Throws if it is damaged.
  static File read(const Value& placement);
  /// Throws, and changes nothing, for a file that repeats a rank or is of a job of another size.
  void add(std::size_t position, File file);
  [[nodiscard]] bool is_empty() const { return ranks_.empty(); }
  MergedPlacements finish(std::vector<SkippedFile> skipped);

 private:
  int admit(std::size_t position, const std::optional<RankIdentity>& identity);
  std::vector<MergedPlacements::EqualHosts> folded_hosts();

  std::set<int> ranks_;
  std::optional<std::size_t> size_;
  std::map<std::string, MergedPlacements::EqualHosts> hosts_;
  std::map<std::string, MergedPlacements::Finding> findings_;
};

/// From the files of pin --verify.
MergedPlacements merge_placements(const std::vector<std::string>& files);

Report placements_report(const MergedPlacements& job);

}  // namespace numawise

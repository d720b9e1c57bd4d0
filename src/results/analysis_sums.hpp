#pragma once

#include <map>
#include <unordered_map>

#include "analysis/analysis.hpp"

// The tables of several ranks' analyses, added up. The memory needed does not grow with the number of ranks.
namespace numawise {

class WeightedMean {
 public:
  /// A value that is missing does not count.
  void add(std::optional<double> value, double weight);
  [[nodiscard]] std::optional<double> value() const;

 private:
  double sum_ = 0;
  double weight_ = 0;
};

class AnalysisSums {
 public:
  void add(const Analysis& rank);
  /// Fills in the time, the functions, the regions, the allocations and the hardware's figures.
  void write_to(Analysis& job) const;

 private:
  struct FunctionSum {
    double seconds = 0;
    double runtime_seconds = 0;
    FunctionShare function{};  ///< The shares of its lines are seconds.
  };

  struct RegionSum {
    double seconds = 0;
    double calls = 0;
    WeightedMean imbalance{};
    WeightedMean overhead{};
    ParallelRegion region{};
  };

  struct AllocationSum {
    double seconds = 0;
    double most_seconds = 0;  ///< Of the rank whose first touch and users stand for all.
    WeightedMean remote{};
    WeightedMean predicted_remote{};
    WeightedMean huge_pages{};
    Allocation allocation{};
  };

  void add_functions(const FunctionProfile& profile);
  void add_regions(const std::vector<ParallelRegion>& regions);
  void add_allocations(const Analysis& rank);
  void add_hardware(const Analysis& rank);
  void write_functions(FunctionProfile& profile) const;
  void write_allocations(Analysis& job) const;

  std::size_t ranks_ = 0;
  int threads_ = 0;
  TimeByKind thread_seconds_;
  double sampled_seconds_ = 0;
  double access_seconds_ = 0;
  AccessSummary accesses_;
  WeightedMean resolved_;
  WeightedMean remote_;
  WeightedMean instructions_per_cycle_;
  HardwareUse hardware_;
  NamedStacks stacks_;
  std::unordered_map<std::string, FunctionSum> functions_;
  std::unordered_map<std::string, RegionSum> regions_;
  std::unordered_map<std::string, AllocationSum> allocations_;
};

}  // namespace numawise

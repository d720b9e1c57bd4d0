#pragma once

#include "analysis/time_evidence.hpp"
#include "symbols/symbols.hpp"

// The places in the program that the findings about time name.
namespace numawise {

/// The regions and waits of all threads, by their place in the program.
class SiteTotals {
 public:
  /// A thread has begun to use the site.
  void open(CodeAddress address, NumawiseSiteKind kind);
  /// It has ended.
  void close(CodeAddress address, const NumawiseWaitSite& site);
  [[nodiscard]] bool wants_stack(CodeAddress address) const;
  void add_stack(CodeAddress address, std::vector<CodeAddress> stack);

  [[nodiscard]] std::vector<RegionEvidence> regions(Symbols& symbols) const;
  [[nodiscard]] std::optional<WaitEvidence> longest_wait(Symbols& symbols, bool is_barrier) const;

 private:
  struct Site {
    NumawiseSiteKind kind = SITE_REGION;
    int users = 0;
    int most_users = 0;
    int threads = 0;
    double calls = 0;
    double phases = 0;
    double seconds = 0;
    double mean_work = 0;
    double most_work = 0;
    double single = 0;
    double overhead = 0;
    std::map<std::vector<CodeAddress>, int> stacks{};  ///< How often each was seen.
    int stack_count = 0;
  };

  std::map<CodeAddress, Site> sites_;
};

/// Weighted samples by their address. When there are too many addresses, the lightest are dropped.
class HotAddresses {
 public:
  void add(std::span<const CodeAddress> stack, double seconds);
  [[nodiscard]] std::optional<HotPlace> hottest(Symbols& symbols) const;

 private:
  struct Entry {
    double seconds = 0;
    std::vector<CodeAddress> stack{};
  };

  std::map<CodeAddress, Entry> entries_;
  double seconds_ = 0;
};

}  // namespace numawise

#pragma once

#include "arrays/mapping_details.hpp"
#include "arrays/process_memory.hpp"

namespace numawise {

/// Finds out where the pages of the important sites are, and how large. It does so again and again, since a
/// block may be freed at any moment, but within a share of the time.
class PageSurvey {
 public:
  using Processes = std::map<std::size_t, ProcessMemory>;

  explicit PageSurvey(AllocationSites& sites) : sites_(sites) {}

  /// `is_last` is for a process that is about to end.
  void look(Processes& processes, double now, bool is_last);
  /// Why the kernel does not locate pages; empty if it does.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  /// Takes note of what PageTable::find_nodes() has returned, and says whether that was success.
  bool note_outcome(int code);

 private:
  struct Part {
    ProcessMemory* memory = nullptr;
    MemoryBlock block{};
  };

  struct Progress {
    int surveys = 0;
    double surveyed_at = 0;
    bool needs_details = false;
    bool has_details = false;
    /// For pages that NUMA balancing hides later. Those have not moved since.
    std::vector<std::pair<std::uint64_t, int>> nodes{};
  };

  /// CPU seconds that may be spent.
  struct Allowance {
    double seconds = 0;
    double paid_until = 0;

    void grow(double now, double most_seconds);
  };

  [[nodiscard]] std::vector<SiteId> important_sites() const;
  [[nodiscard]] bool is_due(SiteId id, double now);
  static std::map<SiteId, std::vector<Part>> parts_of(Processes& processes, std::span<const SiteId> sites);
  void locate_pages(SiteId id, std::span<const Part> parts);
  void read_details(Processes& processes, std::span<const SiteId> sites, double now, bool is_last);

  AllocationSites& sites_;
  std::map<SiteId, Progress> progress_;
  Allowance for_nodes_;
  Allowance for_details_;
  double next_look_at_ = 0;
  double last_look_from_ = 0;
  std::string refusal_;
};

}  // namespace numawise

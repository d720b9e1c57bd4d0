#pragma once

#include <deque>
#include <tuple>

#include "arrays/access_record.hpp"
#include "arrays/page_touches.hpp"

namespace numawise {

using SiteId = std::uint32_t;

/// Blocks from this size on have stretches, and are told apart by who called their line.
constexpr std::uint64_t large_block_bytes = 64 << 10;

/// With fewer samples, only a large site gets a row.
constexpr std::uint64_t notable_samples = 3;

/// Of the time at accesses. With less located, those few are the earliest, and give no remote share.
constexpr double least_located_share = 0.25;

/// What tells a site from the others. What does not apply is empty.
struct SiteOrigin {
  Allocation::Kind kind = Allocation::Kind::heap;
  StackId stack = unknown_stack;
  std::string name{};
  std::string file{};  ///< With the line, for Python.
  int line = 0;
  CodeAddress variable{};
  std::uint64_t detail = 0;  ///< A size or an address, where nothing else differs.

  bool operator<(const SiteOrigin& other) const {
    return std::tie(kind, stack, line, variable, detail, name, file) <
           std::tie(other.kind, other.stack, other.line, other.variable, other.detail, other.name,
                    other.file);
  }
};

/// Where a site's pages were at one time.
struct SitePages {
  std::map<int, double> bytes_on_node{};
  std::vector<std::map<int, double>> by_stretch{};  ///< Empty for small blocks.
  double resident_bytes = 0;
};

/// The sums of all blocks with one origin. Several sites may later make one row.
struct Site {
  const SiteOrigin* origin = nullptr;

  double blocks = 0;
  std::uint64_t largest_block_bytes = 0;
  std::uint64_t living_bytes = 0;
  std::uint64_t most_bytes = 0;
  /// Of the blocks that stand for others too: how many live, and how many did at the time of most_bytes.
  std::uint64_t living_samples = 0;
  std::uint64_t samples_at_most_bytes = 0;
  double changed_at = 0;  ///< When it last got a block or a page.

  std::uint64_t samples = 0;
  double seconds = 0;
  double guessed_seconds = 0;  ///< At a block without a record, near one of this site's.
  double located_seconds = 0;  ///< At a page whose node is known.
  double remote_seconds = 0;
  double exact_seconds = 0;  ///< Of the located ones, those whose address was not drawn at random.
  double exact_remote_seconds = 0;
  double seconds_without_recorder = 0;  ///< In a process that was running before it was watched.
  double seconds_with_touch = 0;        ///< At a page whose first touch was seen.
  std::map<int, double> seconds_of_thread{};
  std::map<int, double> seconds_on_node{};

  std::map<int, double> bytes_touched_by{};
  std::map<StackId, double> bytes_touched_at{};
  /// The stack of a sample that came while it was first touched. It serves if no fault's stack has a line.
  StackId filling_stack = unknown_stack;
  std::vector<Stretch> stretches{};  ///< With their touches only.

  std::optional<SitePages> pages{};
  std::optional<double> huge_page_share{};
  std::string memory_policy{};

  /// Of the located seconds; 0 if there are none.
  [[nodiscard]] double remote_share() const {
    if (exact_seconds > least_exact_share * located_seconds) return exact_remote_seconds / exact_seconds;
    return located_seconds > 0 ? remote_seconds / located_seconds : 0;
  }
};

/// All sites of a run, in bounded memory.
class AllocationSites {
 public:
  /// When there are too many, one site of each kind takes the rest.
  SiteId id_of(const SiteOrigin& origin);
  [[nodiscard]] std::size_t size() const { return sites_.size(); }
  Site& operator[](SiteId id) { return sites_[id]; }
  const Site& operator[](SiteId id) const { return sites_[id]; }

  /// For bytes that were touched alike. `stretch` is null for a small block.
  void add_touch(Site& site, std::optional<std::size_t> stretch, Touch touch, double bytes);

  /// Adds to one of a site's sums, unless that needs a new entry and there are too many.
  template <typename Key>
  void add_to(std::map<Key, double>& sums, const Key& key, double amount) {
    if (const auto found = sums.find(key); found != sums.end()) {
      found->second += amount;
    } else if (take_entries(1)) {
      sums.emplace(key, amount);
    }
  }

 private:
  bool take_entries(std::size_t count);

  std::map<SiteOrigin, SiteId> ids_;
  std::deque<Site> sites_;
  std::size_t entries_ = 0;
};

}  // namespace numawise

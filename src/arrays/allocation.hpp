#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace numawise {

/// Where the pages of an allocation were first written or read.
struct FirstTouch {
  std::string function{};
  /// The user's line that touched the most bytes.
  std::optional<std::string> file{};
  std::optional<int> line{};
  std::optional<int> threads{};    ///< How many touched a part worth naming. Null if no touch was seen.
  std::map<int, double> shares{};  ///< Of the touched bytes, by the thread's number. Only the largest.
  std::string reason{};            ///< Why `threads` or `line` is null.

  static void map_json(auto& json, auto& self) {
    json.or_null("function", self.function);
    json("file", self.file);
    json("line", self.line);
    json("threads", self.threads);
    json("shares", self.shares);
    json.or_null("reason", self.reason);
  }
};

/// The threads whose samples were at an allocation.
struct AllocationUsers {
  int threads = 0;
  std::map<int, double> shares{};  ///< Of the time at it, by the thread's number. Only the largest.
  std::map<int, double> nodes{};   ///< The same by the node on which the thread ran.

  static void map_json(auto& json, auto& self) {
    json("threads", self.threads);
    json("shares", self.shares);
    json("nodes", self.nodes);
  }
};

/// A row of the table: all blocks that one line allocated, or a variable, a file, or the stacks.
struct Allocation {
  enum class Kind {
    heap,          ///< From malloc, new or allocate.
    small_blocks,  ///< The same, but too small to be logged one by one: sizes and shares are estimates.
    mapping,       ///< Anonymous memory from mmap.
    variable,      ///< Static, or in a Fortran module or common block.
    stack,
    file
  };

  Kind kind = Kind::heap;
  std::string name{};  ///< The function that allocated it, or the variable's or the file's name.
  std::optional<std::string> file{};
  std::optional<int> line{};
  std::optional<std::uint64_t> size_bytes{};  ///< The most that its blocks held at one time.
  std::uint64_t blocks = 0;                   ///< How many there were in all.
  std::uint64_t samples = 0;
  double access_share = 0;  ///< Of the time at memory accesses.
  FirstTouch first_touch{};
  AllocationUsers users{};
  std::optional<std::map<int, std::uint64_t>> pages{};  ///< Resident base pages by node.
  std::optional<double> huge_page_share{};              ///< Of those.
  std::optional<double> remote_share{};  ///< Of the time at it, spent on another node than the page's.
  std::string reason{};                  ///< Why the size or one of the last three is null.
  std::optional<double> predicted_remote_share{};
  /// As in numa_maps, such as "default", "local", "interleave:0-1" or "bind:0". Empty if it is not known.
  std::string memory_policy{};

  friend auto names_of(Kind /*kind*/) {
    return std::array{"heap", "small_blocks", "mapping", "variable", "stack", "file"};
  }

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("kind", self.kind);
    json("file", self.file);
    json("line", self.line);
    json("size_bytes", self.size_bytes);
    json("blocks", self.blocks);
    json("samples", self.samples);
    json("access_share", self.access_share);
    json("first_touch", self.first_touch);
    json("users", self.users);
    json("pages", self.pages);
    json("huge_page_share", self.huge_page_share);
    json("remote_share", self.remote_share);
    json.or_null("reason", self.reason);
    json("predicted_remote_share", self.predicted_remote_share);
    json.or_null("memory_policy", self.memory_policy);
  }
};

/// The program's memory accesses as a whole.
struct AccessSummary {
  std::uint64_t samples = 0;                 ///< Those at a memory access.
  std::optional<double> share_of_samples{};  ///< Of all sampled CPU time.
  std::optional<double> resolved_share{};    ///< Of their time, what is in an allocation, a stack or a file.
  std::optional<double> remote_share{};
  std::optional<std::uint64_t> migrated_pages{};  ///< By NUMA balancing.
  std::string reason{};                           ///< Why the shares are null.

  static void map_json(auto& json, auto& self) {
    json("samples", self.samples);
    json("share_of_samples", self.share_of_samples);
    json("resolved_share", self.resolved_share);
    json("remote_share", self.remote_share);
    json("migrated_pages", self.migrated_pages);
    json.or_null("reason", self.reason);
  }
};

}  // namespace numawise

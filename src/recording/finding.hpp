#pragma once

#include <array>
#include <optional>
#include <string>

namespace numawise {

/// Something that makes the program slower than it need be. perfctr-analyze(1) has the rule for each kind.
struct Finding {
  enum class Kind {
    serial_time,
    imbalance,
    lock_contention,
    short_regions,
    rank_imbalance,
    oversubscribed,
    unused_cores,
    stolen_core,
    cpu_throttled,
    page_faults,
    narrow_vectors,
    serial_first_touch,
    mismatched_first_touch,
    shared_data,
    changing_users,
    spilled_pages,
    wandering_threads,
    false_sharing,
    // Those of pin --verify.
    shared_core,
    floating_thread,
    remote_pages,
    uneven_pages,
    overridden,
    ranks_share_core,
    migrated_pages
  };

  Kind kind = Kind::serial_time;
  std::string text{};  ///< What is wrong, with the evidence.
  std::string remedy{};
  std::optional<std::string> file{};
  std::optional<int> line{};
  std::optional<double> gain{};               ///< The share of wall time that the remedy may save.
  std::optional<std::string> command_line{};  ///< If the remedy is a launch line: that, ready to paste.
  bool is_predicted = false;                  ///< The fault and the gain are those of another machine.

  friend auto names_of(Kind /*kind*/) {
    return std::array{"serial_time",
                      "imbalance",
                      "lock_contention",
                      "short_regions",
                      "rank_imbalance",
                      "oversubscribed",
                      "unused_cores",
                      "stolen_core",
                      "cpu_throttled",
                      "page_faults",
                      "narrow_vectors",
                      "serial_first_touch",
                      "mismatched_first_touch",
                      "shared_data",
                      "changing_users",
                      "spilled_pages",
                      "wandering_threads",
                      "false_sharing",
                      "shared_core",
                      "floating_thread",
                      "remote_pages",
                      "uneven_pages",
                      "overridden",
                      "ranks_share_core",
                      "migrated_pages"};
  }

  static void map_json(auto& json, auto& self) {
    json("kind", self.kind);
    json("text", self.text);
    json("remedy", self.remedy);
    json("file", self.file);
    json("line", self.line);
    json("gain", self.gain);
    json("command_line", self.command_line);
    json("predicted", self.is_predicted);
  }
};

}  // namespace numawise

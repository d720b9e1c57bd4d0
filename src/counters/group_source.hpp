#pragma once

#include <string>
#include <vector>

#include "base/source_file.hpp"
#include "counters/host.hpp"

namespace numawise {

/// The lines of a group file by section, which may come in any order. It points into the file.
struct GroupSource {
  using Lines = std::vector<const SourceFile::Line*>;

  struct List {
    Lines events{};
    Lines quantities{};
    std::vector<std::string> notes{};
  };

  struct EventSet {
    const SourceFile::Line* heading = nullptr;
    std::vector<std::string_view> selectors{};
    List list{};
    /// From "* = n/a reason": why the names that only other sets define are missing in this one.
    std::optional<std::string> reason_for_others{};
  };

  /// A section that begins with METRICS FOR.
  struct SelectedMetrics {
    const SourceFile::Line* heading = nullptr;
    std::vector<std::string_view> selectors{};
    Lines lines{};
  };

  std::string summary{};
  std::string explanation{};
  bool refuses_smt = false;
  Lines uses{};
  List common{};  ///< From ALWAYS, with the quantities under METRICS.
  std::vector<EventSet> sets{};
  Lines metrics{};
  std::vector<SelectedMetrics> selected_metrics{};

  /// The first that matches; null if none does. Throws for a bad selector in any of them.
  [[nodiscard]] const EventSet* set_for(const CounterHost& host, const SourceFile& file) const;
};

/// Whether any selector of a section's heading holds. Throws for a bad one, with its place in the file.
bool is_selected(const CounterHost& host, const SourceFile& file, const SourceFile::Line& heading,
                 const std::vector<std::string_view>& selectors);

GroupSource split_group_source(const SourceFile& file);

/// What follows `word`, a view into `content`, without blanks around it.
std::string_view text_after(std::string_view content, std::string_view word);

/// The reason in "n/a reason"; null if the text is something else.
std::optional<std::string> stated_reason(std::string_view source);

}  // namespace numawise

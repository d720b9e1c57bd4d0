#pragma once

#include "top/activity.hpp"
#include "top/terminal.hpp"

// What --top shows, as plain values.
namespace numawise {

/// The list below the machine: the jobs, or the busiest processes.
struct OwnerList {
  struct Entry {
    std::string key;  ///< The same from one look to the next.
    const Job* use = nullptr;
    std::optional<pid_t> process{};  ///< For a job, its busiest.
    std::map<int, double> claims{};  ///< By CPU. The strongest claim makes the owner.
    char letter = '+';
  };

  Table table{};  ///< A row for each entry, without the letters.
  std::vector<Entry> entries{};
};

/// They refer to the activity.
OwnerList list_of_jobs(const Activity& activity);
OwnerList list_of_processes(const Activity& activity);

/// Until the user has `chosen` an entry, the first is selected.
std::vector<ScreenRow> overview_screen(const Topology& topology, const Activity& activity,
                                       const OwnerList& list, std::optional<std::size_t> chosen,
                                       ScreenSize size);

/// A report's text from `first_line` on, which is lowered if it is too near the end.
std::vector<ScreenRow> text_screen(const std::string& title, const std::string& report,
                                   std::size_t& first_line, ScreenSize size);

}  // namespace numawise

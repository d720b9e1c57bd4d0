#include "arrays/causes_text.hpp"

#include "affinity/shell_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

std::string whole_percent(double share) { return text("{:.0f}%", 100 * share); }

/// "app.c:12"; empty without a line.
std::string short_source_line(const std::optional<std::string>& file, std::optional<int> line) {
  return file && line ? text("{}:{}", file->substr(file->rfind('/') + 1), *line) : "";
}

class FaultWriter {
 public:
  FaultWriter(const DataFault& fault, const Replay& replay, const RemedyLaunch& launch)
      : fault_(fault),
        replay_(replay),
        launch_(launch),
        allocation_(replay.record().allocations[fault.row]) {}

  [[nodiscard]] std::string cause() const {
    using enum Finding::Kind;
    const std::string users = count_of(fault_.users, "thread");
    switch (fault_.kind) {
      case serial_first_touch:
        if (!fault_.is_touch_seen)
          return text("{} is all on node {}, as after a serial first touch, but is used by {}", subject(),
                      fault_.busiest_node, users);
        return text("{} is first touched by one thread{}, but used by {}", subject(), touch_place(),
                    fault_.users == 1 ? "another" : users);
      case mismatched_first_touch:
        if (!fault_.is_touch_seen)
          return text(
              "{} is spread over the nodes, but not as its users are, as after a first touch with "
              "another schedule",
              subject());
        return text("{} is first touched in parallel{}, but by other threads than its users", subject(),
                    touch_place());
      case shared_data:
        return text("{} is used all over by {}, but one node serves {} of that", subject(), users,
                    whole_percent(fault_.busiest_share));
      case changing_users:
        if (fault_.pattern == UsePattern::phases)
          return text("{} has parts whose users change from one node to another during the run", subject());
        return text("{} is swept by threads that take whichever part is next, as in a dynamic schedule",
                    subject());
      case spilled_pages:
        return text(
            "{} is first touched by its users, but its pages went to other nodes, as they do when a "
            "node is full",
            subject());
      default: return text("{} is left behind by threads that move from one node to another", subject());
    }
  }

  [[nodiscard]] std::string evidence() const {
    // As in the table of allocations, which includes the serial start and end.
    const auto& share =
        replay_.is_predicted() ? allocation_.predicted_remote_share : allocation_.remote_share;
    const std::string remote = whole_percent(share.value_or(fault_.remote_share));
    if (replay_.is_predicted()) return text("{} of its accesses would be remote.", remote);
    const std::uint64_t migrated = replay_.record().summary.migrated_pages.value_or(0);
    if (!fault_.unbalanced_remote_share) return text("{} of its accesses are remote.", remote);
    const bool names_touch = fault_.kind == Finding::Kind::serial_first_touch ||
                             fault_.kind == Finding::Kind::mismatched_first_touch;
    return text(
        "the first touch{} made {} of its accesses remote. NUMA balancing then migrated {} of the "
        "program, and {} were still remote.",
        names_touch ? "" : touch_place(), whole_percent(*fault_.unbalanced_remote_share),
        count_of(migrated, "page"), remote);
  }

  void add_remedy(Finding& finding) const {
    using enum Finding::Kind;
    switch (fault_.kind) {
      case serial_first_touch:
        finding.remedy =
            "Initialize it in a parallel loop with the same bounds and schedule as the loop that uses it.";
        break;
      case mismatched_first_touch:
        finding.remedy =
            "Give the loop that initializes it the same bounds, order and schedule as the loop that uses it.";
        break;
      case shared_data: add_interleaving(finding); break;
      case changing_users:
        finding.remedy = fault_.pattern == UsePattern::phases
                             ? "Call numawise_next_touch() on it whenever the work is divided anew, or take "
                               "the work from locality queues; see numawise(3)."
                             : "Use a static schedule, or take the work from locality queues; see "
                               "numawise(3). If every thread reads all of it, interleave it.";
        break;
      case spilled_pages:
        finding.remedy =
            "Clear the nodes of page cache with pin -S. If the data is too large for them, "
            "spread the threads over more nodes.";
        finding.command_line = under_pin({"-S"});
        break;
      default:
        finding.remedy = "Pin the threads, and keep the program from binding them itself.";
        finding.command_line = under_pin({});
    }
  }

 private:
  [[nodiscard]] std::string subject() const {
    const std::string size = allocation_.size_bytes ? text(" ({})", size_text(*allocation_.size_bytes)) : "";
    const std::string line = short_source_line(allocation_.file, allocation_.line);
    if (allocation_.kind == Allocation::Kind::stack) return "The data on the stack";
    if (allocation_.kind == Allocation::Kind::variable)
      return text("The variable {}{}", allocation_.name, size);
    return text("The allocation {} {}{}", line.empty() ? "in" : "at", line.empty() ? allocation_.name : line,
                size);
  }

  [[nodiscard]] std::string touch_place() const {
    const FirstTouch& touch = allocation_.first_touch;
    const std::string line = short_source_line(touch.file, touch.line);
    if (!line.empty()) return text(" at {}", line);
    return touch.function.empty() ? "" : text(" in {}", touch.function);
  }

  /// Null if that would change nothing, and for several processes at once, which need a pin each.
  [[nodiscard]] std::optional<std::string> under_pin(const Command& options) const {
    Command line = launch_.command;
    if (line.empty() || replay_.teams().most_processes() > 1) return std::nullopt;
    const bool is_under_pin = line.front() == "pin" || line.front().ends_with("/pin");
    if (options.empty() && (is_under_pin || launch_.cpus)) return std::nullopt;
    // The user's CPUs may not exist on a predicted machine.
    const std::string cpus = launch_.cpus && !replay_.is_predicted() ? *launch_.cpus : "M:scatter";
    if (!is_under_pin) line.insert(line.begin(), {"pin", "-c", cpus});
    line.insert(line.begin() + (is_under_pin ? 1 : 3), options.begin(), options.end());
    return shell_line(line);
  }

  /// A policy for the whole process also scatters the data that first touch has placed well.
  void add_interleaving(Finding& finding) const {
    double well_placed_seconds = 0;
    for (std::size_t row = 0; row < replay_.record().allocations.size(); ++row) {
      const PlacedAccesses& accesses = replay_.accesses_to(row);
      if (share_where(accesses, &PlacedAccess::is_remote) < 0.2) well_placed_seconds += seconds_of(accesses);
    }
    finding.remedy = "Interleave it over the nodes, as numawise::PlacedMemory can, or give each node a copy.";
    if (well_placed_seconds > seconds_of(replay_.accesses_to(fault_.row)) / 4) return;
    finding.remedy = "Interleave it over the nodes, or give each node a copy if it is only read.";
    finding.command_line = under_pin({"--mem", "interleave"});
  }

  const DataFault& fault_;
  const Replay& replay_;
  const RemedyLaunch& launch_;
  const Allocation& allocation_;
};

}  // namespace

std::string allocation_label(const Allocation& allocation) {
  const std::string line = short_source_line(allocation.file, allocation.line);
  return line.empty() ? allocation.name : text("{} at {}", allocation.name, line);
}

Finding data_finding(std::span<const DataFault> faults, const Replay& replay, const RemedyLaunch& launch) {
  const DataFault& fault = faults.front();
  const Allocation& allocation = replay.record().allocations[fault.row];
  const FaultWriter writer(fault, replay, launch);
  Finding finding{.kind = fault.kind, .file = allocation.file, .line = allocation.line};
  finding.is_predicted = replay.is_predicted();
  finding.text = text("{}: {}", writer.cause(), writer.evidence());
  if (replay.is_predicted())
    finding.text = text("Predicted for {} NUMA nodes: t{}", replay.nodes().size(), finding.text.substr(1));
  if (faults.size() > 1)
    finding.text += text(" The same goes for {}.", count_of(faults.size() - 1, "more allocation"));
  writer.add_remedy(finding);
  return finding;
}

}  // namespace numawise

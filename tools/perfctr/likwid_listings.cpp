#include "perfctr/likwid_listings.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/group_report.hpp"
#include "counters/resolve.hpp"
#include "perfctr/listings.hpp"

namespace numawise {
namespace {

/// The kernel assigns the counters, so there is one name to offer for EVENT:COUNTER.
constexpr const char* likwid_counter_rows = "PMC0, Any counter that the kernel chooses\n";

std::string likwid_group_list(const std::vector<Group>& groups) {
  const std::string title = "Group name";
  // The title is padded to the longest name, but the names are not padded to the title.
  std::size_t width = 0;
  for (const Group& group : groups) width = std::max(width, group.name.size());
  std::string list = text("{:>{}}\tDescription\n{}\n", title, width, std::string(80, '-'));
  for (const Group& group : groups)
    list += text("{:>{}}\t{}\n", printable(group.name), width, printable(group.summary));
  return list;
}

struct EventRows {
  std::size_t count = 0;
  std::string lines{};
};

/// Name, code, unit mask and counter of each event that this machine has and whose name holds `part`.
EventRows likwid_event_rows(const CounterHost& host, const std::string& part) {
  EventRows rows;
  for (const KnownEvent& known : known_events(host, part)) {
    const Event event = resolve_event(host, std::span(&known.spec, 1));
    if (event.encodings.empty()) continue;
    const Encoding& encoding = event.encodings.front();
    if (!encoding.is_software() && encoding.pmu.empty() && !host.has_core_pmu()) continue;
    // The kernel's generic events and Arm's have one number. x86 puts a mask in the second byte, and AMD the
    // code's upper digit at bit 32.
    const bool has_mask = known.source != "generic" && host.cpu().identity.vendor != "arm";
    const std::uint64_t config = encoding.config[0];
    const std::uint64_t upper_digit = host.cpu().identity.vendor == "amd" ? config >> 32U & 0xFU : 0;
    const std::uint64_t code = has_mask ? (config & 0xFFU) | upper_digit << 8U : config & 0xFFFFFFFFU;
    rows.lines +=
        text("{}, 0x{:X}, 0x{:X}, PMC\n", printable(known.name), code, has_mask ? config >> 8U & 0xFFU : 0);
    ++rows.count;
  }
  return rows;
}

std::string likwid_group_help(const std::vector<Group>& groups) {
  std::string help;
  for (const Group& group : groups) {
    help += text("Group {}:\n", printable(group.name));
    for (const std::string_view line : split(group.explanation, '\n')) {
      if (!line.empty()) help += text("{}\n", line);
    }
    help += "\n";
  }
  return help;
}

}  // namespace

std::optional<std::string> likwid_listing(const Tool& tool, const Output& output, const CounterHost& host) {
  const Arguments& arguments = tool.arguments();
  if (!arguments.has_likwid_name || output.format() == Output::Format::json) return std::nullopt;
  if (arguments.has("groups")) return likwid_group_list(loadable_groups(tool, host));
  if (arguments.has("explain")) return likwid_group_help(requested_groups(tool, host));
  if (const std::optional<std::string> part = arguments.value("search")) {
    const EventRows events = likwid_event_rows(host, *part);
    return text("Found {} event(s) with search key {}:\n{}\nUsable counter(s) for above event(s):\n{}",
                events.count, printable(*part), events.lines, events.count > 0 ? likwid_counter_rows : "");
  }
  if (!arguments.has("events")) return std::nullopt;
  const EventRows events = likwid_event_rows(host, "");
  return text(
      "This architecture has 1 counters.\nCounter tags(name, type<, options>):\n{}\n\n\n"
      "This architecture has {} events.\nEvent tags (tag, id, umask, counters<, options>):\n{}",
      likwid_counter_rows, events.count, events.lines);
}

}  // namespace numawise

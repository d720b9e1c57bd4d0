#include "counters/likwid_layout.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/event_names.hpp"
#include "counters/listings.hpp"
#include "report/likwid_text.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

/// The kernel's flags in capitals, and those that scripts look for as LIKWID spells them.
std::string likwid_features() {
  const std::map<std::string_view, const char*> spellings{{"fpu", "FP"},        {"pni", "SSE3"},
                                                          {"ht", "HTT"},        {"sse4_1", "SSE4.1"},
                                                          {"sse4_2", "SSE4.2"}, {"avx512f", "AVX512"}};
  const std::string entry = first_cpuinfo_entry();
  std::string features;
  for (const std::string_view line : split(entry, '\n')) {
    if (!line.starts_with("flags") && !line.starts_with("Features")) continue;
    for (const std::string_view flag : words(line.substr(line.find(':') + 1)))
      features += (spellings.contains(flag) ? spellings.at(flag) : upper(flag)) + ' ';
  }
  return features;
}

/// "name, code, unit mask, counter" for each event that this machine has and whose name holds `part`.
std::string likwid_event_rows(const CounterHost& host, const std::string& part) {
  std::string rows;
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
    rows +=
        text("{}, 0x{:X}, 0x{:X}, PMC\n", printable(known.name), code, has_mask ? config >> 8U & 0xFFU : 0);
  }
  return rows;
}

}  // namespace

std::string likwid_banner(const Fields& cpu) {
  return likwid_rule() + likwid_lines(cpu, likwid_cpu_column) + likwid_rule();
}

std::string likwid_tables(const std::vector<Block>& blocks) {
  std::string all;
  for (const Block& block : blocks) {
    if (const auto* lines = std::get_if<Lines>(&block)) {
      for (const std::string& line : lines->lines) all += line.empty() ? "" : line + '\n';
    } else if (const auto* table = std::get_if<Table>(&block);
               table != nullptr && table->style == Table::Style::boxed) {
      all += likwid_table(*table);
    } else {
      all += to_text(Report{.blocks = {block}});
    }
  }
  return all;
}

std::string likwid_energy(const CounterTotals& totals, const Columns& columns) {
  const std::vector<Series>& metrics = totals.groups.front().metrics;
  const auto amount = [&](const std::string& name, std::size_t column) {
    const auto metric = std::ranges::find(metrics, name, &Series::name);
    const std::optional<double> value = metric == metrics.end() ? std::nullopt : metric->at(column).value;
    return value ? text("{:g}", *value) : "n/a";
  };
  std::vector<std::string> sockets;
  for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
    if (!columns.opens_socket(column)) continue;
    std::string& lines = sockets.emplace_back(
        text("Measure for socket {} on CPU {}\n", columns.socket(column), columns.cpus[column]));
    for (const std::string_view domain : {"PKG", "PP0", "DRAM"}) {
      const std::string part = domain == "PKG" ? "" : text("{} ", domain);
      lines += text("Domain {}:\nEnergy consumed: {} Joules\nPower consumed: {} Watt\n", domain,
                    amount(text("Energy {}[J]", part), column), amount(text("Power {}[W]", part), column));
    }
  }
  return text("Runtime: {:g} s\n{}{}", totals.seconds.value_or(0), join(sockets, "\n"), likwid_rule());
}

std::string likwid_info(const CounterHost& host, const Topology& topology) {
  const CpuIdentity& identity = host.cpu().identity;
  utsname system{};
  uname(&system);
  Fields cpu = cpu_fields(topology, nominal_clock_hz().value);
  cpu.rows.insert(cpu.rows.end(), {{"CPU family", identity.family},
                                   {"CPU model", identity.model},
                                   {"CPU short", host.cpu().title},
                                   {"CPU stepping", identity.stepping},
                                   {"CPU features", likwid_features()},
                                   {"CPU arch", static_cast<const char*>(system.machine)}});
  return likwid_banner(cpu);
}

std::string likwid_group_list(const std::vector<Group>& groups) {
  const std::string title = "Group name";
  // The title is padded to the longest name, but the names are not padded to the title.
  std::size_t width = 0;
  for (const Group& group : groups) width = std::max(width, group.name.size());
  std::string list = text("{:>{}}\tDescription\n{}", title, width, likwid_rule());
  for (const Group& group : groups)
    list += text("{:>{}}\t{}\n", printable(group.name), width, printable(group.summary));
  return list;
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

std::string likwid_event_list(const CounterHost& host, const std::optional<std::string>& part) {
  // The kernel assigns the counters, so there is one name to offer for EVENT:COUNTER.
  const char* counters = "PMC0, Any counter that the kernel chooses\n";
  const std::string rows = likwid_event_rows(host, part.value_or(""));
  const auto count = std::ranges::count(rows, '\n');
  if (part) {
    return text("Found {} event(s) with search key {}:\n{}\nUsable counter(s) for above event(s):\n{}", count,
                printable(*part), rows, count > 0 ? counters : "");
  }
  return text(
      "This architecture has 1 counters.\nCounter tags(name, type<, options>):\n{}\n\n\n"
      "This architecture has {} events.\nEvent tags (tag, id, umask, counters<, options>):\n{}",
      counters, count, rows);
}

}  // namespace numawise

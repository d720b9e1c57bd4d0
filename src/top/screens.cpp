#include "top/screens.hpp"

#include <algorithm>
#include <cmath>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

using SpanTone = ScreenSpan::Tone;

constexpr std::size_t place_columns = 13;
constexpr std::size_t memory_columns = 32;

/// One character for each, so that the columns stay.
std::string in_ascii(const std::string& utf8) {
  std::string ascii;
  for (const char c : utf8) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte & 0xc0U) != 0x80) ascii += byte < ' ' || byte > '~' ? '?' : c;
  }
  return ascii;
}

ScreenRow row_of(const std::string& line, SpanTone tone = SpanTone::plain) {
  return {{in_ascii(line), tone}};
}

char load_character(std::optional<double> load) {
  if (!load) return '?';
  return std::string_view(".123456789#").at(static_cast<std::size_t>(std::lround(*load * 10)));
}

std::string memory_words(const NumaNode& node, const NodeActivity& activity) {
  const std::string memory =
      !node.has_memory() ? "none"
      : activity.used_bytes
          ? text("{:.0f}% of {}",
                 100.0 * static_cast<double>(*activity.used_bytes) / static_cast<double>(*node.memory_bytes),
                 short_size_text(*node.memory_bytes))
          : "n/a";
  return text("{:>17}  {:>13}", memory, Cell::fixed(activity.migrations_per_s, 0).shown);
}

/// A line or more for each NUMA node of each socket, with a box for each core.
class MachineRows {
 public:
  MachineRows(const Topology& topology, const Activity& activity, const OwnerList& list, std::size_t selected,
              std::size_t columns)
      : topology_(topology),
        activity_(activity),
        list_(list),
        selected_(selected),
        core_columns_(std::max(columns, place_columns + memory_columns + 16) - place_columns -
                      memory_columns) {
    std::map<int, double> strongest;
    for (std::size_t i = 0; i < list.entries.size(); ++i) {
      for (const auto& [cpu, claim] : list.entries[i].claims) {
        const int core = topology.cpu(cpu).core;
        if (claim <= strongest[core]) continue;
        strongest[core] = claim;
        owners_[core] = i;
      }
    }
  }

  [[nodiscard]] std::vector<ScreenRow> rows() const {
    std::vector<ScreenRow> rows{row_of(
        text("Socket Node  {:<{}}{:>17}  {:>13}", "Cores", core_columns_, "Memory in use", "Migrations/s"),
        SpanTone::title)};
    std::map<std::pair<int, int>, std::vector<CpuList>> places;
    std::size_t core_width = 0;
    for (const auto& [core, cpus] : topology_.cpus_by(&Cpu::core)) {
      places[{topology_.cpu(cpus.front()).socket, topology_.cpu(cpus.front()).numa}].push_back(cpus);
      core_width = std::max(core_width, cpus.size() + 2);
    }
    std::size_t per_line = std::max<std::size_t>(1, core_columns_ / core_width);
    if (per_line > 4) per_line -= per_line % 4;
    for (const auto& [place, cores] : places) {
      const NumaNode* node = topology_.node(place.second);
      for (std::size_t first = 0; first < cores.size(); first += per_line) {
        ScreenRow& row = rows.emplace_back(row_of(
            first == 0 ? text("{:<7}{:<6}", place.first, node != nullptr ? std::to_string(node->id) : "n/a")
                       : std::string(place_columns, ' ')));
        const std::size_t count = std::min(per_line, cores.size() - first);
        for (const CpuList& cpus : std::span(cores).subspan(first, count)) add_core(row, cpus, core_width);
        row.push_back({std::string(core_columns_ - std::min(core_columns_, count * core_width), ' ')});
        if (first == 0 && node != nullptr) row.push_back({memory_words(*node, activity_.nodes.at(node->id))});
      }
    }
    for (const NumaNode& node : topology_.nodes) {
      if (!node.cpus.empty()) continue;
      rows.push_back(row_of(text("{:<7}{:<6}{:<{}}{}", "", node.id, node.memory_type.value_or("no CPUs"),
                                 core_columns_, memory_words(node, activity_.nodes.at(node.id)))));
    }
    return rows;
  }

 private:
  void add_core(ScreenRow& row, const CpuList& cpus, std::size_t width) const {
    const auto owner = owners_.find(topology_.cpu(cpus.front()).core);
    const bool is_owned = owner != owners_.end();
    std::string box(1, is_owned ? list_.entries[owner->second].letter : '-');
    for (const int cpu : cpus) {
      const auto load = activity_.load_by_cpu.find(cpu);
      box += load_character(load != activity_.load_by_cpu.end() ? std::optional(load->second) : std::nullopt);
    }
    const bool is_idle = box.find_first_not_of('.', 1) == std::string::npos;
    row.push_back({box, is_owned && owner->second == selected_ ? SpanTone::selected
                        : is_idle                              ? SpanTone::faint
                                                               : SpanTone::busy});
    row.push_back({std::string(width - box.size(), ' ')});
  }

  const Topology& topology_;
  const Activity& activity_;
  const OwnerList& list_;
  std::size_t selected_;
  std::size_t core_columns_;
  std::map<int, std::size_t> owners_;  ///< By core, a position in the list.
};

ScreenRow heading_row(const Topology& topology, const Activity& activity) {
  double busy = 0;
  for (const auto& entry : activity.load_by_cpu) busy += entry.second;
  return row_of(text("{}: {:.1f} of {} busy, {}    {}", host_name(), busy,
                     count_of(topology.cpus.size(), "CPU"), count_of(activity.jobs.jobs.size(), "job"),
                     activity.jobs.time.substr(0, activity.jobs.time.find('.')) + 'Z'),
                SpanTone::title);
}

std::vector<ScreenRow> finding_rows(const Job& use, std::size_t columns) {
  std::vector<ScreenRow> rows;
  for (const JobFinding& finding : use.findings) {
    const std::string lines =
        folded(text("{}: {} {}", to_value(finding.kind).shown(), finding.text, finding.remedy), columns);
    for (const std::string_view line : split(lines, '\n'))
      rows.push_back(row_of(text("{}{}", line.starts_with(' ') ? "  " : "", trim(line)), SpanTone::warning));
  }
  return rows;
}

/// Columns that matter least go before anything is cut. The machine above shows the CPUs.
std::vector<std::string> table_lines(Table table, std::size_t width) {
  for (const char* title : {"CPUs", "Memory"}) {
    const std::vector<std::string> whole = narrow_table(table, table.rows.size(), SIZE_MAX / 2).lines;
    const auto column = std::ranges::find(table.columns, title) - table.columns.begin();
    const auto fits = [&](const std::string& line) { return text_width(line) <= width; };
    if (column == std::ssize(table.columns) || std::ranges::all_of(whole, fits)) continue;
    table.columns.erase(table.columns.begin() + column);
    for (std::vector<Cell>& row : table.rows) row.erase(row.begin() + column);
  }
  return narrow_table(table, table.rows.size(), width).lines;
}

/// The titles, and as many entries around the selected one as there is room for.
void add_list(std::vector<ScreenRow>& rows, const OwnerList& list, std::size_t selected, ScreenSize room) {
  if (list.entries.empty()) return rows.push_back(row_of(text("{}: none", list.table.names.front())));
  const std::vector<std::string> lines = table_lines(list.table, room.columns - 2);
  const std::size_t count = std::min(list.entries.size(), room.rows - 1);
  const std::size_t first = selected < count ? 0 : selected - count + 1;
  rows.push_back(row_of(text("  {}", lines.front()), SpanTone::title));
  for (std::size_t i = first; i < first + count; ++i) {
    const OwnerList::Entry& entry = list.entries[i];
    rows.push_back(row_of(text("{} {}", entry.letter, lines[i + 1]), i == selected ? SpanTone::selected
                                                                     : entry.use->findings.empty()
                                                                         ? SpanTone::plain
                                                                         : SpanTone::warning));
  }
}

Cell waiting_cell(const Job& use) {
  return Cell::fixed(use.load ? std::optional(use.load->waiting) : std::nullopt, 1);
}

Cell size_cell(std::optional<std::uint64_t> bytes) {
  Cell cell(bytes ? short_size_text(*bytes) : "n/a");
  cell.is_number = true;
  return cell;
}

}  // namespace

OwnerList list_of_jobs(const Activity& activity) {
  OwnerList list{
      {{"Jobs"}, {"Job", "User", "CPUs", "Held", "Used", "Waiting", "Memory", "Remote", "Findings"}}};
  for (const Job& job : activity.jobs.jobs) {
    OwnerList::Entry& entry = list.entries.emplace_back(OwnerList::Entry{job.cgroup, &job});
    for (const int cpu : job.is_reserved ? job.cpus : CpuSet())
      entry.claims[cpu] = 1 / static_cast<double>(job.cpus.size());
    for (const BusyProcess& process : activity.processes) {
      if (process.use.id != job.id) continue;
      entry.process = entry.process.value_or(process.pid);
      for (const auto& [cpu, load] : process.load_by_cpu) entry.claims[cpu] += load;
    }
    // An idle job's newest process is the likeliest to be the user's.
    if (!entry.process && !job.threads.empty()) entry.process = job.threads.back();
    list.table.rows.push_back(
        {job.id, job.user.empty() ? "n/a" : job.user, job.cpus.to_ranges(), Cell::number(job.held_cpus()),
         Cell::fixed(job.used_cpus.value, 1), waiting_cell(job),
         size_cell(job.memory_bytes ? std::optional(job.total_memory_bytes()) : std::nullopt),
         Cell::percent(job.remote_share.value), job.finding_kinds()});
  }
  return list;
}

OwnerList list_of_processes(const Activity& activity) {
  OwnerList list{
      {{"Busy processes"}, {"Process", "User", "Name", "Job", "Used", "Waiting", "Memory", "Findings"}}};
  for (const BusyProcess& process : activity.processes) {
    const Job& use = process.use;
    list.entries.push_back({std::to_string(process.pid), &use, process.pid, process.load_by_cpu});
    list.table.rows.push_back({process.pid, use.user, process.name, use.id.empty() ? "-" : use.id,
                               Cell::fixed(use.used_cpus.value, 1), waiting_cell(use),
                               size_cell(process.resident_bytes), use.finding_kinds()});
  }
  return list;
}

std::vector<ScreenRow> overview_screen(const Topology& topology, const Activity& activity,
                                       const OwnerList& list, std::optional<std::size_t> chosen,
                                       ScreenSize size) {
  constexpr std::size_t least_machine_rows = 4;
  constexpr std::size_t least_list_rows = 3;
  constexpr std::size_t other_rows = 3;
  if (size.rows < 10 || size.columns < 20) return {row_of("Too small; q quits")};
  const std::size_t selected = chosen.value_or(0);
  std::vector<ScreenRow> findings = list.entries.empty()
                                        ? std::vector<ScreenRow>()
                                        : finding_rows(*list.entries[selected].use, size.columns);
  std::vector<ScreenRow> rows{heading_row(topology, activity)};
  std::ranges::move(MachineRows(topology, activity, list, selected, size.columns).rows(),
                    std::back_inserter(rows));
  std::size_t most = size.rows - least_list_rows - other_rows;
  // Whoever has chosen a row wants its findings more than the whole machine.
  if (chosen) most -= std::min(findings.size(), most - least_machine_rows);
  if (rows.size() > most) {
    const std::size_t missing = rows.size() - most + 1;
    rows.resize(most);
    rows.back() = row_of(text("{} more lines need a larger terminal", missing), SpanTone::warning);
  }
  rows.push_back(row_of("A core is its owner's letter (- none) and each CPU's load (. idle, 1-9, # full)",
                        SpanTone::faint));
  rows.push_back(row_of(
      activity.why_no_migrations.empty() ? "" : text("Migrations are n/a: {}", activity.why_no_migrations),
      SpanTone::faint));
  const std::size_t room = size.rows - rows.size() - 1;
  findings.resize(std::min(findings.size(), room - least_list_rows));
  add_list(rows, list, selected, {size.columns, room - findings.size()});
  rows.resize(size.rows - 1 - findings.size());
  rows.insert(rows.end(), findings.begin(), findings.end());
  const bool shows_all = list.entries.size() < room - findings.size();
  rows.push_back(row_of(text("q quit   Up/Down {}   Enter threads and pages   Tab jobs or processes",
                             shows_all ? "choose" : text("{} of {}", selected + 1, list.entries.size())),
                        SpanTone::faint));
  return rows;
}

std::vector<ScreenRow> text_screen(const std::string& title, const std::string& report,
                                   std::size_t& first_line, ScreenSize size) {
  const std::string whole = folded(report, std::max<std::size_t>(size.columns, 20));
  const std::vector<std::string_view> lines = split(trim(whole), '\n');
  const std::size_t count = std::min(lines.size(), std::max<std::size_t>(size.rows, 3) - 2);
  first_line = std::min(first_line, lines.size() - count);
  std::vector<ScreenRow> rows{row_of(title, SpanTone::title)};
  for (const std::string_view line : std::span(lines).subspan(first_line, count))
    rows.push_back(row_of(std::string(line)));
  rows.resize(std::max(rows.size(), size.rows - 1));
  rows.push_back(row_of(text("q quit   Enter back{}", count < lines.size() ? "   Up/Down/Space scroll" : ""),
                        SpanTone::faint));
  return rows;
}

}  // namespace numawise

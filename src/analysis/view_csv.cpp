#include "analysis/view_tables.hpp"
#include "analysis/view_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

// The columns have the names and units of the JSON's members.
namespace numawise {
namespace {

/// One row for each item.
template <typename Items, typename MakeRow>
Table csv_table(const char* name, std::vector<std::string> columns, const Items& items,
                const MakeRow& make_row) {
  Table table{.names = {name}, .columns = std::move(columns), .style = Table::Style::csv_only};
  for (const auto& item : items) table.rows.push_back(make_row(item));
  return table;
}

using CsvRow = std::vector<Cell>;

Table run_as_csv(const Analysis& analysis) {
  const HardwareUse& hardware = analysis.hardware;
  const std::vector<CsvRow> rows{
      {"command", join(analysis.command, " ")},
      {"host", analysis.machine.host},
      {"seconds", Cell::number(analysis.seconds)},
      {"threads", analysis.time.threads},
      {"exit_status", analysis.exit_status},
      {"signal", analysis.signal},
      {"verdict", analysis_verdict(analysis)},
      {"sampling_method", analysis.sampling.method},
      {"samples", analysis.sampling.samples},
      {"lost", analysis.sampling.lost},
      {"ipc", Cell::number(hardware.instructions_per_cycle.value)},
      {"flops_per_s", Cell::number(hardware.flops_per_s.value)},
      {"bytes_per_s", Cell::number(hardware.bytes_per_s.value)},
      {"resolved_share", Cell::number(analysis.memory_accesses.resolved_share)},
      {"load_balance", Cell::number(analysis.job ? analysis.job->load_balance() : std::nullopt)}};
  return csv_table("Run", {"name", "value"}, rows, [](const CsvRow& row) { return row; });
}

Table allocations_as_csv(const Analysis& analysis) {
  return csv_table(
      "Allocations",
      {"name", "kind", "file", "line", "size_bytes", "access_share", "first_touch_file", "first_touch_line",
       "first_touch_threads", "users", "remote_share", "predicted_remote_share", "huge_page_share"},
      analysis.allocations, [](const Allocation& each) {
        return CsvRow{each.name,
                      to_value(each.kind).shown(),
                      each.file,
                      each.line,
                      each.size_bytes,
                      Cell::number(each.access_share),
                      each.first_touch.file,
                      each.first_touch.line,
                      each.first_touch.threads,
                      each.users.threads,
                      Cell::number(each.remote_share),
                      Cell::number(each.predicted_remote_share),
                      Cell::number(each.huge_page_share)};
      });
}

Table findings_as_csv(const Analysis& analysis) {
  return csv_table("Findings",
                   {"kind", "gain", "predicted", "file", "line", "text", "remedy", "command_line"},
                   analysis.findings, [](const Finding& each) {
                     return CsvRow{to_value(each.kind).shown(),
                                   Cell::number(each.gain),
                                   Value(each.is_predicted).shown(),
                                   each.file,
                                   each.line,
                                   each.text,
                                   each.remedy,
                                   each.command_line};
                   });
}

Table notes_as_csv(const Analysis& analysis) {
  std::vector<std::string> notes = analysis_doubts(analysis);
  notes.insert(notes.end(), {bad_ending(analysis), accesses_sentence(analysis), hardware_sentence(analysis)});
  notes.insert(notes.end(), analysis.notes.begin(), analysis.notes.end());
  std::erase(notes, "");
  return csv_table("Notes", {"text"}, notes, [](const std::string& note) { return CsvRow{note}; });
}

}  // namespace

std::vector<Block> analysis_csv_blocks(const Analysis& analysis) {
  const std::optional<TimeByKind>& shares = analysis.time.shares;
  std::vector<Block> blocks{
      run_as_csv(analysis),
      csv_table("Time", {"kind", "share"}, time_kinds,
                [&](TimeKind kind) {
                  return CsvRow{to_value(kind).shown(),
                                Cell::number(shares ? std::optional((*shares)[kind]) : std::nullopt)};
                }),
      csv_table("Functions", {"name", "object", "file", "line", "share"}, analysis.profile.functions,
                [](const FunctionShare& each) {
                  return CsvRow{each.name, each.object, each.file, each.line, Cell::number(each.share)};
                }),
      csv_table("Parallel regions",
                {"name", "file", "line", "calls", "seconds", "imbalance", "overhead", "threads"},
                analysis.time.regions,
                [](const ParallelRegion& each) {
                  return CsvRow{each.name,
                                each.file,
                                each.line,
                                each.calls,
                                Cell::number(each.seconds),
                                Cell::number(each.imbalance),
                                Cell::number(each.overhead),
                                each.threads};
                }),
      allocations_as_csv(analysis),
      findings_as_csv(analysis),
      notes_as_csv(analysis)};
  if (analysis.job) {
    blocks.emplace_back(csv_table("Ranks", {"rank", "host", "outside_seconds", "mpi_seconds"},
                                  analysis.job->ranks, [](const RankTime& each) {
                                    return CsvRow{each.rank, each.host, Cell::number(each.outside_seconds),
                                                  Cell::number(each.mpi_seconds)};
                                  }));
  }
  return blocks;
}

}  // namespace numawise

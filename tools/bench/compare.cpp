#include "bench/compare.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "bench/experiment.hpp"
#include "measure/troubles.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

Usage compare_usage() {
  return {.name = "bench",
          .summary = "two runs side by side, or the outliers of a fleet",
          .synopses = {"compare FILE FILE", "compare [--fleet] FILE|DIRECTORY..."},
          .options =
              {{"", "fleet", "", "treat even two files as a fleet"},
               {"", "tolerance", "PERCENT",
                "a node is no outlier until it is this much slower\nthan its group's median (default: 10)"},
               {"q", "quiet", "", "leave out notes"}},
          .epilogue = R"(The files are bench's JSON. Examples:
  bench compare before.json after.json
  mkdir fleet
  srun bench node -o 'fleet/%h.json' && bench compare fleet -o fleet.html
)",
          .takes_files = true,
          .unlisted = {"topology", "allowed", "quiet"}};
}

/// Files, each with what disturbed its run.
using Disturbances = std::vector<std::pair<std::string, std::string>>;

void add_disturbances(Report& report, const Disturbances& disturbances) {
  constexpr std::size_t most_shown = 10;
  Value::Array data;
  Fields fields{"Disturbed"};
  for (const auto& [file, disturbance] : disturbances) {
    data.emplace_back(Value::Object{{"file", file}, {"reason", disturbance}});
    if (fields.rows.size() < most_shown)
      fields.rows.emplace_back("Disturbed", text("{} was {}", file, disturbance));
  }
  if (data.size() > most_shown)
    fields.rows.emplace_back("Disturbed",
                             text("and {} more; --json lists them all", data.size() - most_shown));
  if (!fields.rows.empty()) report.blocks.emplace_back(fields);
  report.data.emplace_back("disturbed", data);
}

int run_compare(const Tool& tool) {
  const Output output(tool, {Output::Format::html});
  const double tolerance = requested_tolerance(tool, 0.1);
  const std::vector<std::string> files = saved_files_in(tool.arguments().command);
  const bool is_pair = files.size() == 2 && !tool.arguments().has("fleet");
  if (files.size() == 1 && !tool.arguments().has("fleet"))
    throw Error("one file is nothing to compare", "name another, or see bench report");
  tool.require("tolerance", !is_pair, "a fleet; add --fleet");
  Fleet fleet;
  std::vector<ComparedRun> runs;
  Disturbances disturbances;
  const auto skipped = for_each_saved_file(
      files, {"profile", "results"}, "topology", [&](std::size_t i, const Value& document) {
        fleet.add(files[i], document);
        if (const auto disturbance = disturbance_of(document))
          disturbances.emplace_back(files[i], *disturbance);
        if (is_pair)
          runs.push_back({files[i], document["machine"], document["fingerprint"], figures_of(document)});
      });
  const int status = say_skipped_files(tool, skipped, files.size());
  if (is_pair && runs.size() < 2) throw Error("one file is nothing to compare", "name two that can be used");
  Report report = is_pair ? side_by_side(runs[0], runs[1]) : fleet_report(fleet, tolerance);
  add_disturbances(report, disturbances);
  report.data.emplace_back("skipped", skipped_files_value(skipped));
  report.title = is_pair ? "Two runs side by side" : "Fleet";
  // A page is read far from the warnings.
  for (const SkippedFile& file : skipped) {
    if (output.format() == Output::Format::html)
      report.blocks.emplace_back(Fields{"Skipped", {{"Skipped", file.sentence()}}});
  }
  output.write(report);
  return status;
}

}  // namespace

const Subcommand compare_subcommand{"compare", "bench-node", compare_usage, nullptr, run_compare};

}  // namespace numawise

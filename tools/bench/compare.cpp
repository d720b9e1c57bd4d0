#include "base/error.hpp"
#include "base/units.hpp"
#include "bench/command.hpp"
#include "results/comparison.hpp"
#include "results/fleet.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

struct CompareOptions {
  bool is_fleet = false;
  std::optional<double> tolerance;
};

void declare_compare(CommandLine& line, CompareOptions& options) {
  line.synopses = {"compare FILE FILE", "compare [--fleet] FILE|DIRECTORY..."};
  line.page = "bench-node";
  line.epilogue = R"(The files are bench's JSON. Examples:
  bench compare before.json after.json
  mkdir fleet
  srun bench node -o 'fleet/%h.json' && bench compare fleet -o fleet.html
)";
  line.operands = CommandLine::Operands::files;
  line.unlisted = {"--topology", "--allowed", "--quiet"};
  line.flag("--fleet", options.is_fleet, "treat even two files as a fleet");
  line.value("--tolerance", "PERCENT", options.tolerance,
             "a machine is no outlier until it is this much slower than its group's median (default: 10)",
             parse_tolerance);
}

int run_compare(const CompareOptions& options, const Tool& tool) {
  const Output output(tool, {Output::Format::html});
  const std::vector<std::string> files = saved_files_in(tool.command());
  const bool is_pair = files.size() <= 2 && !options.is_fleet;
  if (is_pair && files.size() == 1)
    throw Error("one file is nothing to compare", "name another, or see bench report");
  if (is_pair && options.tolerance) throw Error("--tolerance needs a fleet", "add --fleet");
  Fleet fleet;
  std::vector<SavedRun> pair;
  std::vector<DoubtfulRun> doubtful;
  const auto add = [&](const SavedRun& run) {
    if (run.disturbance || run.failed_checks > 0)
      doubtful.push_back({run.file, run.disturbance, run.failed_checks > 0});
    is_pair ? pair.push_back(run) : fleet.add(run);
  };
  const std::vector<SkippedFile> skipped = for_each_saved_file(
      files, {"profile", "results"}, "topology", [&](std::size_t i, const Value& document) {
        return [&add, run = saved_run(files[i], document)] { add(run); };
      });
  const int status = say_skipped_files(tool, skipped, files.size());
  if (is_pair && pair.size() < 2) throw Error("one file is nothing to compare", "name two that can be used");
  fleet.tolerance = options.tolerance.value_or(fleet.tolerance);
  fleet.judge();
  Report report = is_pair ? side_by_side(pair[0], pair[1]) : fleet_report(fleet);
  add_doubtful_runs(report, doubtful);
  // A page is read far from the warnings.
  add_skipped_files(report, skipped, output.format() == Output::Format::html);
  output.write(report);
  return status;
}

}  // namespace

BenchCommand compare_command() {
  return {"compare", "two runs side by side, or the outliers of a fleet",
          with_options(declare_compare, run_compare)};
}

}  // namespace numawise

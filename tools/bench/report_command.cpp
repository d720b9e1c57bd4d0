#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/experiment.hpp"
#include "common/profiles.hpp"
#include "measure/troubles.hpp"
#include "results/page.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

Usage report_usage() {
  return {.name = "bench",
          .summary = "show saved results again, or as one page",
          .synopses = {"report FILE... [-o page.html]"},
          .options = {{"q", "quiet", "", "leave out notes"}},
          .epilogue = R"(The files are JSON from bench's measurements, a perfctr run or plain topo.

Examples:
  bench report node.json -o node.html          a page that needs no network
  bench report sweep.json numa.json -o all.html
)",
          .takes_files = true,
          .unlisted = {"topology", "allowed", "quiet"}};
}

int run_report(const Tool& tool) {
  const Output output(tool, {Output::Format::svg, Output::Format::html});
  const std::vector<std::string> files = saved_files_in(tool.arguments().command);
  Report report{"report"};
  Value::Array shown;
  bool is_disturbed = false;
  const auto skipped =
      for_each_saved_file(files, kinds_with_pages(), "", [&](std::size_t i, const Value& document) {
        std::vector<Block> blocks = page_blocks(document);
        report.title =
            files.size() == 1 ? page_title(document) : "Results of " + count_of(shown.size() + 1, "run");
        std::get<Heading>(blocks.front()).title = files.size() == 1 ? "Machine" : page_title(document);
        std::get<Fields>(blocks.at(1)).rows.emplace_back("File", files[i]);
        std::ranges::move(blocks, std::back_inserter(report.blocks));
        is_disturbed |= kind_of(document) == "profile" && disturbance_of(document);
        shown.emplace_back(Value::Object{
            {"file", files[i]}, {"title", page_title(document)}, {"disturbance", disturbance_of(document)}});
      });
  if (is_disturbed && output.format() == Output::Format::svg) mark_plots_as_disturbed(report);
  const int status = say_skipped_files(tool, skipped, files.size());
  report.data = {{"files", shown}, {"skipped", skipped_files_value(skipped)}};
  for (const SkippedFile& file : skipped)
    report.blocks.emplace_back(Fields{"Skipped", {{"Skipped", file.sentence()}}});
  output.write(report);
  return status;
}

}  // namespace

const Subcommand report_subcommand{"report", "bench-node", report_usage, nullptr, run_report};

}  // namespace numawise

#include "bench/command.hpp"
#include "common/job_report.hpp"
#include "results/page.hpp"

namespace numawise {
namespace {

int run_report(const Tool& tool) {
  const std::vector<std::string> files = saved_files_in(tool.command());
  const std::string kind = kind_of_files(files);
  if (kind == "analysis") return report_analyses(tool, files);
  if (kind == "placement") return report_placements(tool, files);
  const Output output(tool, {Output::Format::svg, Output::Format::html});
  const ReportForm form = output.format() == Output::Format::svg    ? ReportForm::picture
                          : output.format() == Output::Format::html ? ReportForm::page
                                                                    : ReportForm::text;
  const auto [report, skipped] = report_of_files(files, form);
  const int status = say_skipped_files(tool, skipped, files.size());
  output.write(report);
  return status;
}

auto declare_report(CommandLine& line) {
  line.synopses = {"report FILE... [-o page.html]"};
  line.page = "bench-node";
  line.epilogue = R"(The files are JSON from bench's measurements, a perfctr run, pin --verify,
pin --tune or plain topo.

Examples:
  bench report node.json -o node.html          a page that needs no network
  bench report sweep.json numa.json -o all.html
)";
  line.operands = CommandLine::Operands::files;
  line.unlisted = {"--topology", "--allowed", "--quiet"};
  return run_report;
}

}  // namespace

BenchCommand report_command() {
  return {"report", "show saved results again, or as one page", declare_report};
}

}  // namespace numawise

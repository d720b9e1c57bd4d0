#include "common/job_report.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/analysis_output.hpp"
#include "results/analysis_difference.hpp"
#include "results/merged_analyses.hpp"
#include "results/merged_placements.hpp"
#include "results/merged_ranks.hpp"

namespace numawise {
namespace {

/// Raises `status` if a file was skipped or a rank is missing.
Analysis read_analyses(const Tool& tool, const std::vector<std::string>& files, bool wants_stacks,
                       int& status) {
  MergedAnalyses merged = merge_analyses(files, wants_stacks);
  status = std::max(status, say_skipped_files(tool, merged.skipped, files.size()));
  Analysis& analysis = merged.analysis;
  if (!merged.skipped.empty()) {
    analysis.notes.push_back(text("{} could not be used, such as {}.",
                                  count_of(merged.skipped.size(), "file"),
                                  merged.skipped.front().sentence()));
  }
  if (files.size() > 1 && !analysis.job->missing.empty()) {
    const std::vector<std::size_t>& missing = analysis.job->missing;
    tool.warn(text("the sums lack {}: {}", count_of(missing.size(), "rank"), rank_list(missing)));
    status = status_finding;
  }
  return std::move(analysis);
}

int say_missing_ranks(const Tool& tool, const IdSet& missing, const char* lack) {
  if (missing.empty()) return 0;
  tool.warn(text("{} {}: {}", lack, count_of(missing.size(), "rank"), missing.to_list()));
  return status_finding;
}

/// Text has no place of its own for a summary.
std::vector<Block> summary_and_blocks(const Report& report) {
  std::vector<Block> blocks{Paragraph{report.summary}};
  std::ranges::copy(report.blocks, std::back_inserter(blocks));
  return blocks;
}

}  // namespace

int report_job(const Tool& tool, const Output& output, const std::vector<std::string>& paths) {
  const std::vector<std::string> files = saved_files_in(paths);
  const MergedRanks job = merge_ranks(files);
  const int status = say_skipped_files(tool, job.skipped, files.size());
  const int missing = say_missing_ranks(tool, job.missing_ranks, "the sums lack");
  // With many regions, either form takes much memory.
  Report report = output.format() == Output::Format::json ? Report{"job", json_members(job)}
                                                          : Report{.blocks = merged_ranks_blocks(job)};
  if (job.placement) {
    const Report placement = placements_report(*job.placement);
    report.data.emplace_back("placement", placement.data);
    report.blocks.emplace_back(Heading{placement.title});
    std::ranges::move(summary_and_blocks(placement), std::back_inserter(report.blocks));
  }
  output.write(report);
  return std::max(status, missing);
}

int report_placements(const Tool& tool, const std::vector<std::string>& files) {
  const Output output(tool, {Output::Format::svg, Output::Format::html});
  const MergedPlacements job = merge_placements(files);
  const int status = say_skipped_files(tool, job.skipped, files.size());
  const int missing = say_missing_ranks(tool, job.missing_ranks, "the report lacks");
  Report report = placements_report(job);
  if (output.format() == Output::Format::text) report.blocks = summary_and_blocks(report);
  output.write(report);
  return std::max(status, missing);
}

int report_analyses(const Tool& tool, const std::vector<std::string>& files) {
  const Output output = analysis_output(tool);
  const bool wants_stacks =
      output.format() == Output::Format::folded || output.format() == Output::Format::json;
  int status = 0;
  write_analysis(output, read_analyses(tool, files, wants_stacks, status));
  return status;
}

int report_difference(const Tool& tool, const std::string& before, const std::string& after) {
  const Output output(tool, {Output::Format::html});
  int status = 0;
  const Analysis earlier = read_analyses(tool, saved_files_in({&before, 1}), false, status);
  const Analysis later = read_analyses(tool, saved_files_in({&after, 1}), false, status);
  AnalysisDifference difference = difference_between(earlier, later);
  difference.before.file = before;
  difference.after.file = after;
  output.write(output.format() == Output::Format::html ? difference_page(difference)
                                                       : difference_report(difference));
  return status;
}

}  // namespace numawise

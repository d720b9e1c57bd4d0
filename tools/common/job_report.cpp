#include "common/job_report.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "results/merged_ranks.hpp"

namespace numawise {

int report_job(const Tool& tool, const Output& output, const std::vector<std::string>& paths) {
  const std::vector<std::string> files = saved_files_in(paths);
  const MergedRanks job = merge_ranks(files);
  const int status = say_skipped_files(tool, job.skipped, files.size());
  const IdSet& missing = job.missing_ranks;
  if (!missing.empty())
    tool.warn(text("the sums lack {}: {}", count_of(missing.size(), "rank"), missing.to_list()));
  // With many regions, either form takes much memory.
  if (output.format() == Output::Format::json) {
    output.write(Report{"job", json_members(job)});
  } else {
    output.write(Report{.blocks = merged_ranks_blocks(job)});
  }
  return missing.empty() ? status : status_finding;
}

}  // namespace numawise

#pragma once

#include "analysis/analysis.hpp"
#include "results/saved_file.hpp"

namespace numawise {

struct MergedAnalyses {
  Analysis analysis{};  ///< It means nothing if all files were skipped.
  std::vector<SkippedFile> skipped{};
};

/// One file gives its analysis unchanged. Several must be the ranks of one job, and give the analysis of that
/// job. A file is skipped if it has no rank, repeats one, or is from another run than the first.
/// Call stacks are most of a file, so they are merged only if they are wanted.
MergedAnalyses merge_analyses(const std::vector<std::string>& files, bool wants_stacks);

}  // namespace numawise

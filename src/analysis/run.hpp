#pragma once

#include "analysis/analysis.hpp"
#include "analysis/request.hpp"

namespace numawise {

using AnalysisWriter = std::function<void(const Analysis&)>;

/// Runs the request's command, and returns its status for mirror_exit(). `write` is called once: at the end,
/// or earlier if the command outlives a SIGTERM, since a batch system's SIGKILL would follow.
int analyze_command(const AnalysisRequest& request, const AnalysisWriter& write, const Messages& messages);

/// Watches the request's running process and its descendants, until the duration is over, the process ends,
/// or a signal comes. Returns that signal, or 0.
int analyze_process(const AnalysisRequest& request, const AnalysisWriter& write);

}  // namespace numawise

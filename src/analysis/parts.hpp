#pragma once

#include <memory>

#include "analysis/analysis.hpp"
#include "analysis/request.hpp"
#include "recording/recording.hpp"

namespace numawise {

/// All the observers of one run, and the rules that judge what they saw.
class AnalysisParts {
 public:
  /// Adds the observers to the recording. `process` is the held command, or the running one of --pid.
  AnalysisParts(const AnalysisRequest& request, Recording& recording, const SamplingChoice& sampling,
                pid_t process);
  AnalysisParts(const AnalysisParts&) = delete;
  AnalysisParts& operator=(const AnalysisParts&) = delete;
  ~AnalysisParts();

  /// Ends the recording.
  void stop();
  /// After stop(), and once only. It leaves out how the program ended.
  Analysis analysis(const PlacementResult& placement);

 private:
  struct Observers;

  const AnalysisRequest& request_;
  Recording& recording_;
  std::unique_ptr<Observers> observers_;
  Analysis analysis_;
  double started_at_ = monotonic_seconds();
};

}  // namespace numawise

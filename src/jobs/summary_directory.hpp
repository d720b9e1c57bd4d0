#pragma once

#include <deque>
#include <string>

namespace numawise {

/// Holds a file ID.txt for each job, until an epilogue fetches it.
class SummaryDirectory {
 public:
  /// Throws if files cannot be written there.
  explicit SummaryDirectory(std::string path);

  /// Replaces the file in one step, or throws. Hold a DeferredSignals, or a signal may leave a draft behind.
  void write(const std::string& id, std::string_view summary) const;

  /// Slurm gives a job that it queues again the same id.
  void note_start(const std::string& id) { std::erase(ended_, id); }
  /// Summaries that nobody fetches must not fill the directory, so this may remove the oldest.
  void note_end(const std::string& id);

 private:
  [[nodiscard]] std::string path_of(std::string id) const;

  std::string path_;
  std::deque<std::string> ended_;  ///< The ids of the latest jobs whose summaries may still be there.
};

}  // namespace numawise

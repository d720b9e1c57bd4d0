#pragma once

#include "arrays/causes_text.hpp"
#include "arrays/data_placement.hpp"

namespace numawise {

struct Profile;

/// What judging a run's data needs beside its record.
struct DataContext {
  const Topology& machine;  ///< The one that it ran on.
  double seconds = 0;       ///< Wall time.
  /// If this is null and `machine` has one node, the prediction is for two.
  const Topology* predicted_machine = nullptr;
  std::string predicted_name{};  ///< As the user gave it.
  const Profile* profile = nullptr;
  std::size_t ranks = 1;  ///< Runs like this one that share the machine.
  RemedyLaunch launch{};
  double queued_seconds = 0;   ///< That its threads waited for a CPU, in all.
  double running_seconds = 0;  ///< That they ran, by the scheduler's clock. 0 if that is not known.
};

struct DataVerdict {
  DataPlacement placement{};
  std::vector<Finding> findings{};
};

/// Finds the data that is, or would be, on the wrong node. Also sets each allocation's
/// predicted_remote_share.
DataVerdict judge_data(AccessRecord& record, const DataContext& context);

}  // namespace numawise

#pragma once

#include "affinity/printed_plan.hpp"
#include "common/pinning.hpp"

namespace numawise {

struct PinOptions {
  std::optional<std::string> cpus;
  RankOptions ranks;  ///< Its `oversubscribe` holds for `cpus` too.
  PinRequest pinning;
  MemoryRequest memory;

  bool verify = false;
  bool strict = false;
  std::optional<std::string> status_pid;
  std::optional<std::string> repin_pid;

  bool print = false;
  PlanStyle plan_style;
};

inline ChosenCpus choose_cpus(const Tool& tool, const PinOptions& options) {
  return choose_cpus(tool, options.cpus, options.ranks.oversubscribe);
}

// Each of these returns the exit status.
int run_verified(const Tool& tool, const PinOptions& options);
int show_status(const Tool& tool, const PinOptions& options);
int repin(const Tool& tool, const PinOptions& options);
/// Parses its own command line.
int run_likwid_mpirun(Tool& tool);

}  // namespace numawise

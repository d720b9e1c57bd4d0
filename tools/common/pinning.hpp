#pragma once

#include "affinity/ranks.hpp"
#include "common/machine.hpp"
#include "memory/policy.hpp"

// The options that pin and perfctr share.
namespace numawise {

/// --ranks, --gpus, --local-size and --rank-timeout. The last two need --ranks, unless `meets_other_ranks`
/// says that the command has another use for them.
void declare_rank_options(CommandLine& line, RankOptions& options,
                          const std::function<bool()>& meets_other_ranks = {});

/// --main, --worker, --helper and --skip, each of which has that `need`. They fill all but `request.cpus`.
void declare_pinning_options(CommandLine& line, PinRequest& request, const Option::Condition& need);

/// --mem and --no-numa-balancing.
void declare_memory_options(CommandLine& line, MemoryRequest& request);

/// Throws if the tool was given a command although it may only plan.
void refuse_command_when_planning(const Tool& tool);

}  // namespace numawise

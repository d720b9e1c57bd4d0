#pragma once

#include <cstdint>
#include <initializer_list>

#include "common/machine.hpp"
#include "measure/stream.hpp"

// The options that bench -t shares with the experiments.
namespace numawise {

/// Any of cpus, size, placement, stores, plain, mode, huge-pages, samples, duration, oversubscribe and quiet.
std::vector<OldOption> stream_options(std::initializer_list<std::string_view> names);

/// Throws if a CPU is named twice without --oversubscribe.
void refuse_shared_cpus(const Tool& tool, const CpuList& cpus);
/// From -c, or else from `fallback`; null means all allowed CPUs.
ChosenCpus choose_bench_cpus(const Tool& tool, const std::optional<std::string>& fallback = std::nullopt);

/// With the variants that --stores and --plain leave.
CompiledKernel requested_kernel(const Tool& tool, std::string_view name);
HugePages requested_huge_pages(const Tool& tool);
/// At least one each.
std::vector<StreamMode> requested_modes(const Tool& tool);
std::vector<Placement> requested_placements(const Tool& tool, const ChosenCpus& chosen);
std::optional<std::uint64_t> requested_size(const Tool& tool, std::string_view option);
/// plan_stream() with the first --mode, and --huge-pages.
StreamPlan requested_plan(const Tool& tool, const CompiledKernel& candidates, const Topology& topology,
                          const CpuList& cpus, const Placement& placement,
                          std::optional<std::uint64_t> size_bytes);
/// `sampling` as changed by --samples, -s and -i. Under perfctr -m it marks the samples as the region
/// "bench".
Sampling requested_sampling(const Tool& tool, Sampling sampling = {});

}  // namespace numawise

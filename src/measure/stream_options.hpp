#pragma once

#include "base/command_line.hpp"
#include "measure/runner.hpp"
#include "measure/stream_plan.hpp"

namespace numawise {

/// One of the combinations that are compared.
struct StreamSeries {
  std::string name{};
  Placement placement{};
  StreamMode mode = StreamMode::throughput;
};

/// The options that bench -t, the streaming experiments and the solvers share.
struct StreamOptions {
  std::vector<std::string> kernel_names;
  std::optional<std::uint64_t> size_bytes;
  std::vector<std::string> placement_names;
  Stores stores = Stores::any;
  bool is_plain = false;
  std::vector<StreamMode> given_modes;
  std::optional<HugePages> huge_pages;

  /// With the variants that --stores and --plain leave.
  [[nodiscard]] CompiledKernel kernel(std::string_view name) const;
  // At least one each: triad, first-touch and throughput by default.
  [[nodiscard]] std::vector<CompiledKernel> kernels() const;
  [[nodiscard]] std::vector<Placement> placements(const Topology& topology, const CpuList& cpus) const;
  [[nodiscard]] std::vector<StreamMode> modes() const;

  /// Each placement under each mode, named for the kernel, `detail` and whatever differs.
  [[nodiscard]] std::vector<StreamSeries> series(const CompiledKernel& candidates,
                                                 const std::vector<Placement>& compared,
                                                 const std::string& detail = {}) const;
  /// plan_stream() with the series' placement and mode, and --huge-pages.
  [[nodiscard]] StreamPlan plan(const CompiledKernel& candidates, const Topology& topology,
                                const CpuList& cpus, const StreamSeries& of,
                                std::optional<std::uint64_t> size) const;
  /// For an experiment on memory: says so if --size fits the caches of these CPUs.
  void note_if_cached(const BenchSetup& setup, const CpuList& cpus) const;
};

/// Any of --test, --size, --placement, --stores, --plain, --mode and --huge-pages. To reword one, set
/// `line["--size"].help` afterwards.
void declare_stream_options(CommandLine& line, StreamOptions& options,
                            std::initializer_list<std::string_view> names);

}  // namespace numawise

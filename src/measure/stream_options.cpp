#include "measure/stream_options.hpp"

#include "base/format.hpp"
#include "base/units.hpp"
#include "topology/cache_levels.hpp"

namespace numawise {

CompiledKernel StreamOptions::kernel(std::string_view name) const {
  return select_variants(name, stores, is_plain);
}

std::vector<CompiledKernel> StreamOptions::kernels() const {
  std::vector<CompiledKernel> chosen;
  for (const std::string& name : kernel_names) chosen.push_back(kernel(name));
  return chosen.empty() ? std::vector{kernel("triad")} : chosen;
}

std::vector<Placement> StreamOptions::placements(const Topology& topology, const CpuList& cpus) const {
  std::vector<Placement> chosen;
  for (const std::string& name : placement_names)
    chosen.push_back(parse_placement(name, topology, CpuSet(cpus), {"serial"}));
  return chosen.empty() ? std::vector{Placement()} : chosen;
}

std::vector<StreamMode> StreamOptions::modes() const {
  return given_modes.empty() ? std::vector{StreamMode::throughput} : given_modes;
}

std::vector<StreamSeries> StreamOptions::series(const CompiledKernel& candidates,
                                                const std::vector<Placement>& compared,
                                                const std::string& detail) const {
  std::vector<StreamSeries> all;
  for (const Placement& placement : compared) {
    for (const StreamMode mode : modes()) {
      std::string name =
          candidates.variants.size() == 1 ? candidates.variants.front().name : candidates.kernel.name;
      if (!detail.empty()) name += " " + detail;
      if (compared.size() > 1) name += " " + placement.name();
      if (given_modes.size() > 1) name += text(" {}", name_of(mode));
      all.push_back({name, placement, mode});
    }
  }
  return all;
}

StreamPlan StreamOptions::plan(const CompiledKernel& candidates, const Topology& topology,
                               const CpuList& cpus, const StreamSeries& of,
                               std::optional<std::uint64_t> size) const {
  StreamPlan planned = plan_stream(candidates, topology, cpus, of.placement, size);
  planned.mode = of.mode;
  planned.huge_pages = huge_pages.value_or(HugePages::automatic);
  return planned;
}

void StreamOptions::note_if_cached(const BenchSetup& setup, const CpuList& cpus) const {
  if (!size_bytes || level_holding(cache_levels(setup.topology, cpus), *size_bytes) == memory_level) return;
  setup.messages.note(
      text("{} fits the caches, so this does not measure memory; raise --size", size_text(*size_bytes)));
}

void declare_stream_options(CommandLine& line, StreamOptions& options,
                            std::initializer_list<std::string_view> names) {
  CommandLine all;
  all.values("-t,--test", "KERNEL", options.kernel_names, "the kernel (default: triad); repeat to compare")
      .as_input();
  all.value("--size", "SIZE", options.size_bytes,
            "total over arrays and threads, as in 32kB or 2GB (default: well past the caches)",
            parse_size_bytes);
  all.values("--placement", "POLICY", options.placement_names,
             "first-touch (default), serial, interleave[:NODES], membind:NODES or preferred:NODE; repeat to "
             "compare");
  all.value("--stores", "KIND", options.stores, "choose among auto (default), regular or nt stores",
            parse_stores);
  all.flag("--plain", options.is_plain, "choose among variants with one address stream and no prefetch");
  all.values(
      "--mode", "MODE", options.given_modes,
      "throughput (default): threads run independently; shared: one loop, with a barrier after each sweep",
      parse_stream_mode);
  all.value("--huge-pages", "WHEN", options.huge_pages, "auto (default: for large arrays), on or off",
            parse_huge_pages);
  for (const std::string_view name : names) line.options.push_back(all[name]);
}

}  // namespace numawise

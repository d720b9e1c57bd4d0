#include "bench/stream_options.hpp"

#include <algorithm>
#include <array>

#include "affinity/selection.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/units.hpp"
#include "channel/layout.h"
#include "include/numawise/marker.h"

namespace numawise {
namespace {

constexpr auto known_stream_options = std::to_array<OldOption>(
    {{"c", "cpus", "EXPR", "one thread on each entry (default: all allowed CPUs)"},
     {"", "size", "SIZE",
      "total over arrays and threads, as in 32kB or 2GB\n(default: well past the caches)"},
     {"", "placement", "POLICY",
      "first-touch (default), serial, interleave[:NODES],\nmembind:NODES or preferred:NODE; repeat to "
      "compare",
      true},
     {"", "stores", "KIND", "choose among auto (default), regular or nt stores"},
     {"", "plain", "", "choose among variants with one address stream and\nno prefetch"},
     {"", "mode", "MODE",
      "throughput (default): threads run independently;\nshared: one loop, with a barrier after each sweep",
      true},
     {"", "huge-pages", "WHEN", "auto (default: for large arrays), on or off"},
     {"", "samples", "N", "how many samples to take"},
     {"s", "duration", "TIME", "what the samples should take in all"},
     {"", "oversubscribe", "", "let threads share a CPU"},
     {"q", "quiet", "", "leave out notes"}});

}  // namespace

std::vector<OldOption> stream_options(std::initializer_list<std::string_view> names) {
  std::vector<OldOption> options;
  for (const std::string_view name : names) {
    const auto position =
        std::ranges::find(known_stream_options, name, &OldOption::name) - known_stream_options.begin();
    options.push_back(known_stream_options.at(static_cast<std::size_t>(position)));
  }
  return options;
}

void refuse_shared_cpus(const Tool& tool, const CpuList& cpus) {
  const CpuSet repeated = repeated_cpus(cpus);
  if (repeated.empty() || tool.arguments().has("oversubscribe")) return;
  throw Error(text("threads would share CPU {}", repeated.to_list()),
              "name each CPU once, or add --oversubscribe");
}

ChosenCpus choose_bench_cpus(const Tool& tool, const std::optional<std::string>& fallback) {
  ChosenCpus chosen =
      choose_cpus(tool, tool.arguments().has("cpus") ? tool.arguments().value("cpus") : fallback,
                  tool.arguments().has("oversubscribe"));
  refuse_shared_cpus(tool, chosen.cpus);
  return chosen;
}

CompiledKernel requested_kernel(const Tool& tool, std::string_view name) {
  const Arguments& arguments = tool.arguments();
  return select_variants(name, parse_stores(arguments.value("stores").value_or("auto")),
                         arguments.has("plain"));
}

HugePages requested_huge_pages(const Tool& tool) {
  return parse_huge_pages(tool.arguments().value("huge-pages").value_or("auto"));
}

std::vector<StreamMode> requested_modes(const Tool& tool) {
  std::vector<StreamMode> modes;
  for (const std::string& word : tool.arguments().values("mode")) modes.push_back(parse_stream_mode(word));
  return modes.empty() ? std::vector{StreamMode::throughput} : modes;
}

std::vector<Placement> requested_placements(const Tool& tool, const ChosenCpus& chosen) {
  std::vector<Placement> placements;
  for (const std::string& policy : tool.arguments().values("placement")) {
    placements.push_back(parse_placement(policy, chosen.topology, CpuSet(chosen.cpus), {"serial"}));
  }
  return placements.empty() ? std::vector{Placement()} : placements;
}

std::optional<std::uint64_t> requested_size(const Tool& tool, std::string_view option) {
  const std::optional<std::string> size = tool.arguments().value(option);
  return size ? std::optional(parse_size_bytes(*size)) : std::nullopt;
}

StreamPlan requested_plan(const Tool& tool, const CompiledKernel& candidates, const Topology& topology,
                          const CpuList& cpus, const Placement& placement,
                          std::optional<std::uint64_t> size_bytes) {
  StreamPlan plan = plan_stream(candidates, topology, cpus, placement, size_bytes);
  plan.mode = requested_modes(tool).front();
  plan.huge_pages = requested_huge_pages(tool);
  return plan;
}

Sampling requested_sampling(const Tool& tool, Sampling sampling) {
  tool.allow_one_of({"duration", "iters", "sweeps"});
  const Arguments& arguments = tool.arguments();
  if (const auto samples = arguments.value("samples"))
    sampling.samples = parse_count(*samples, 1'000'000, "--samples");
  if (const auto time = arguments.value("duration")) sampling.total_seconds = parse_seconds(*time);
  if (const auto sweeps = arguments.value("iters"))
    sampling.steps = parse_count(*sweeps, 1'000'000'000'000, "-i");
  if (const auto sweeps = arguments.value("sweeps"))
    sampling.steps = parse_count(*sweeps, 1'000'000'000, "--sweeps");
  if (environment_value(NUMAWISE_MARKER_FILE)) {
    sampling.thread_begins = [](std::size_t) { numawise_marker_start("bench"); };
    sampling.thread_ends = [](std::size_t) { numawise_marker_stop("bench"); };
  }
  return sampling;
}

}  // namespace numawise

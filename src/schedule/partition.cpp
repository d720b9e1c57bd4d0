#include "schedule/partition.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

namespace numawise {
namespace {

constexpr std::uint64_t most_runs = 2048;
constexpr std::size_t probes_per_run = 16;

struct Run {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::map<std::size_t, std::size_t> pages{};  ///< Probes that found one, by domain.
  bool has_data = false;

  [[nodiscard]] std::optional<std::size_t> home() const {
    if (pages.empty()) return std::nullopt;
    return std::ranges::max_element(pages, {}, [](const auto& entry) { return entry.second; })->first;
  }
  void absorb(const Run& next) {
    end = next.end;
    has_data |= next.has_data;
    for (const auto& [domain, count] : next.pages) pages[domain] += count;
  }
};

std::vector<Run> probe_runs(const Pattern& pattern, const Domains& domains, const NodeFinder& find) {
  const std::uint64_t count = std::min(pattern.iterations(), most_runs);
  std::vector<Run> runs;
  std::vector<const void*> addresses;
  std::vector<std::size_t> run_of_probe;
  for (std::size_t i = 0; i < count; ++i) {
    Run& run = runs.emplace_back(Run{static_border(pattern.iterations(), i, count),
                                     static_border(pattern.iterations(), i + 1, count)});
    for (std::size_t probe = 0; probe < probes_per_run; ++probe) {
      const double position = (static_cast<double>(probe) + 0.5) / probes_per_run;
      const auto among = [&](std::uint64_t size) {
        return static_cast<std::uint64_t>(position * static_cast<double>(size));
      };
      const std::uint64_t iteration = run.begin + among(run.end - run.begin);
      const std::size_t size = pattern.tile_size(iteration);
      if (size == 0) continue;
      run.has_data = true;
      addresses.push_back(pattern.tile_element(iteration, among(size)));
      run_of_probe.push_back(i);
    }
  }
  std::vector<int> nodes(addresses.size());
  find(addresses, nodes);
  for (std::size_t probe = 0; probe < nodes.size(); ++probe) {
    if (nodes[probe] >= 0) ++runs[run_of_probe[probe]].pages[domains.of_node(nodes[probe])];
  }
  return runs;
}

/// Iterations without data, such as empty rows, go with their neighbour.
std::vector<Run> join_alike(std::vector<Run> runs) {
  std::vector<Run> joined;
  for (Run& run : runs) {
    if (!joined.empty() && (!run.has_data || !joined.back().has_data || run.home() == joined.back().home())) {
      joined.back().absorb(run);
    } else {
      joined.push_back(std::move(run));
    }
  }
  return joined;
}

}  // namespace

std::vector<IterationBlock> partition_by_pages(const Pattern& pattern, const Domains& domains,
                                               const NodeFinder& find) {
  std::vector<IterationBlock> blocks;
  if (!pattern.describes_memory() || domains.size() == 1) {
    for (std::size_t domain = 0; domain < domains.size(); ++domain) {
      blocks.push_back({static_border(pattern.iterations(), domain, domains.size()),
                        static_border(pattern.iterations(), domain + 1, domains.size()), domain});
    }
    std::erase_if(blocks, [](const IterationBlock& block) { return block.begin == block.end; });
    return blocks;
  }
  std::vector<Run> runs = join_alike(probe_runs(pattern, domains, find));
  const auto length = [](const Run& run) { return run.end - run.begin; };
  while (runs.size() > 2 * domains.size()) {
    auto first = std::ranges::min_element(runs, {}, length);
    if (first + 1 == runs.end() || (first != runs.begin() && length(first[-1]) <= length(first[1]))) --first;
    first->absorb(first[1]);
    runs.erase(first + 1);
  }
  for (const Run& run : join_alike(std::move(runs))) blocks.push_back({run.begin, run.end, run.home()});
  return blocks;
}

std::vector<std::size_t> weighted_borders(std::size_t count, std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<std::size_t> borders{0};
  double so_far = 0;
  for (const double weight : weights) {
    so_far += weight;
    borders.push_back(static_cast<std::size_t>(std::llround(static_cast<double>(count) * so_far / total)));
  }
  return borders;
}

BorderWeights::BorderWeights(const std::vector<int>& nodes) : is_at_border_(nodes.size()) {
  for (std::size_t thread = 1; thread < nodes.size(); ++thread) {
    if (nodes[thread] != nodes[thread - 1]) is_at_border_[thread] = is_at_border_[thread - 1] = true;
  }
}

bool BorderWeights::can_differ() const {
  const auto at_border = std::count(is_at_border_.begin(), is_at_border_.end(), true);
  return at_border > 0 && at_border < std::ssize(is_at_border_);
}

void BorderWeights::calibrate(std::span<const double> busy_seconds) {
  if (!can_differ()) return;
  std::array<double, 2> seconds{};
  std::array<double, 2> threads{};
  for (std::size_t thread = 0; thread < busy_seconds.size(); ++thread) {
    seconds[is_at_border_[thread] ? 1 : 0] += busy_seconds[thread];
    ++threads[is_at_border_[thread] ? 1 : 0];
  }
  if (seconds[1] > 0)
    border_weight_ =
        std::clamp(border_weight_ * (seconds[0] / threads[0]) / (seconds[1] / threads[1]), 0.5, 1.0);
}

std::vector<double> BorderWeights::weights() const {
  std::vector<double> weights;
  for (const bool is_at_border : is_at_border_) weights.push_back(is_at_border ? border_weight_ : 1);
  return weights;
}

}  // namespace numawise

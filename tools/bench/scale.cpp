#include <algorithm>

#include "affinity/selection.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "bench/stream_options.hpp"
#include "bench/stream_steps.hpp"
#include "measure/cpu_relations.hpp"

namespace numawise {
namespace {

Usage scale_usage() {
  return subcommand_usage(
      "bandwidth against cores, and where it saturates", "scale [-t KERNEL]... [-c EXPR]... [OPTION...]",
      {{"t", "test", "KERNEL", "the kernel (default: triad); repeat to compare", true},
       {"c", "cpus", "EXPR",
        "threads are added in this order (default: one on each\ncore); repeat to compare", true},
       {"", "level", "LEVEL", "L1, L2, L3 or memory (default: each); may repeat", true},
       {"", "size", "SIZE", "one total for any number of threads, in place of\n--level"},
       {"", "placement", "POLICY",
        "for memory; repeat to compare (default: first-touch,\nand on several nodes also serial and "
        "interleave)",
        true}},
      {"stores", "plain", "mode", "huge-pages", "oversubscribe"},
      R"(Examples:
  bench scale -c M0 -o scale.svg             one NUMA node, all levels
  bench scale --level memory -c N -c M:scatter
                                             filling nodes against spreading
)");
}

/// One curve. Those of a level share a plot.
struct ScaleSeries {
  std::string level;
  LinePlot::Series line;
};

struct Scale {
  StreamSteps runs;
  std::deque<ScaleSeries> all_series{};
  Table table{{"Scale"}, {"Level", "Series", "Threads", "Size (Byte)", "Variant"}};

  void keep(ScaleSeries& series, const StreamPlan& plan, const StreamResult& result) {
    const Summary rate = result.samples.rate(plan.work_per_sweep().bytes);
    series.line.points.push_back(plot_point(static_cast<double>(plan.cpus().size()), rate, 1e9));
    table.rows.push_back(
        {series.level, series.line.name, plan.cpus().size(), plan.size_bytes(), result.variant.name});
    add_summary_cells(table.rows.back(), rate, 1e9, 2);
  }

  void present(Report& report) const;
};

void Scale::present(Report& report) const {
  Table saturations{{"Saturation"}, {"Level", "Series", "Saturates at", "GB/s", "Remark"}};
  Value::Array data;
  std::vector<LinePlot> plots;
  for (const ScaleSeries& series : all_series) {
    if (series.line.points.empty()) continue;
    const std::string title = text("Bandwidth against threads: {}", series.level);
    auto plot = std::ranges::find(plots, title, &LinePlot::title);
    if (plot == plots.end())
      plot = plots.insert(plot, {title, {"Threads", "", Axis::Kind::counts}, {"Bandwidth", "GB/s"}});
    plot->series.push_back(series.line);
    const std::vector<CurvePoint> curve = curve_of(series.line);
    const std::optional<CurvePoint> knee = find_saturation(curve);
    const std::string reason =
        knee ? "" : text("it does not level off within {}", count_of(curve.back().x, "thread"));
    const std::optional<std::uint64_t> threads = knee ? std::optional(knee->x) : std::nullopt;
    if (knee && plot->marks.empty())
      plot->marks.push_back({static_cast<double>(knee->x), series.line.name + " saturates"});
    saturations.rows.push_back({series.level, series.line.name, threads,
                                Cell::fixed(knee ? std::optional(knee->y) : std::nullopt, 2), reason});
    data.emplace_back(Value::Object{{"level", series.level},
                                    {"series", series.line.name},
                                    {"threads", threads},
                                    {"bytes_per_s", knee ? Value(knee->y * 1e9) : Value()},
                                    {"reason", text_or_null(reason)}});
  }
  report.data.emplace_back("saturation", data);
  report.blocks.insert(report.blocks.end(), {table, saturations});
  report.blocks.insert(report.blocks.end(), plots.begin(), plots.end());
}

/// Null if these threads have no size that belongs to the level.
std::optional<std::uint64_t> size_at(const std::string& level, const Topology& topology, const CpuList& cpus,
                                     const CpuList& all) {
  if (level == memory_level) return beyond_caches_bytes(topology, all);
  const std::vector<CacheLevel> levels = cache_levels(topology, cpus);
  const auto found = std::ranges::find(levels, level, &CacheLevel::name);
  return found == levels.end() ? std::nullopt
                               : size_inside(levels, static_cast<std::size_t>(found - levels.begin()));
}

class ScalePlanner {
 public:
  explicit ScalePlanner(const Tool& tool)
      : tool_(tool), expressions_(tool.arguments().values("cpus")), size_(requested_size(tool, "size")) {
    tool.allow_one_of({"size", "level"});
    for (const std::string& expression : expressions_)
      refuse_shared_cpus(
          tool,
          orders_.emplace_back(choose_cpus(tool, expression, tool.arguments().has("oversubscribe"))).cpus);
    if (orders_.empty()) {
      ChosenCpus& all = orders_.emplace_back(choose_cpus(tool, std::nullopt));
      all.cpus = one_per_core(all.topology, all.cpus);
    }
    experiment_ = {"scale", orders_.front().topology};
    scale_ = std::make_shared<Scale>(
        Scale{{experiment_.topology, requested_sampling(tool, {.samples = 9, .total_seconds = 0.12})}});
    add_summary_titles(scale_->table, "GB/s");
  }

  Experiment plan() && {
    std::vector<std::string> levels;
    for (const CacheLevel& level : cache_levels(experiment_.topology, orders_.front().cpus))
      levels.push_back(level.name);
    levels.emplace_back(memory_level);
    for (const std::string& level :
         size_ ? std::vector{size_text(*size_)} : chosen_words(tool_, "level", levels)) {
      for (const CompiledKernel& kernel : requested_kernels(tool_)) {
        for (std::size_t order = 0; order < orders_.size(); ++order) add_comparisons(level, kernel, order);
      }
    }
    if (experiment_.steps.empty())
      throw Error("no size fits that cache and not the one inside it",
                  "choose another level, or give --size");
    experiment_.prepare = [scale = scale_] { scale->runs.prepare(); };
    experiment_.present = [scale = scale_](Report& report) { scale->present(report); };
    return std::move(experiment_);
  }

 private:
  [[nodiscard]] std::vector<Placement> placements_for(const std::string& level,
                                                      const ChosenCpus& order) const {
    std::vector<Placement> placements = requested_placements(tool_, order);
    if (!size_ && level != memory_level) return {placements.front()};  // A cache does not care.
    if (tool_.arguments().has("placement") || memory_near(order.topology, CpuSet(order.cpus)).size() < 2)
      return placements;
    for (const char* policy : {"serial", "interleave"})
      placements.push_back(parse_placement(policy, order.topology, CpuSet(order.cpus)));
    return placements;
  }

  void add_comparisons(const std::string& level, const CompiledKernel& kernel, std::size_t order) {
    const std::vector<Placement> placements = placements_for(level, orders_[order]);
    const std::vector<StreamMode> modes = requested_modes(tool_);
    for (const Placement& placement : placements) {
      for (const StreamMode mode : modes) {
        std::string name = kernel.variants.size() == 1 ? kernel.variants.front().name : kernel.kernel.name;
        if (orders_.size() > 1) name += " " + expressions_[order];
        if (placements.size() > 1) name += " " + placement.name();
        if (modes.size() > 1) name += text(" {}", name_of(mode));
        add_curve(scale_->all_series.emplace_back(ScaleSeries{level, {name}}), kernel, orders_[order].cpus,
                  placement, mode);
      }
    }
  }

  void add_curve(ScaleSeries& series, const CompiledKernel& kernel, const CpuList& all,
                 const Placement& placement, StreamMode mode) {
    for (const std::size_t count : thread_counts(all.size(), 8)) {
      const CpuList cpus(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count));
      const std::optional<std::uint64_t> size =
          size_ ? size_ : size_at(series.level, experiment_.topology, cpus, all);
      if (!size) {
        tool_.note(text("{} is left out from {} on, whose inner caches together hold nearly as much",
                        series.level, count_of(count, "thread")));
        return;
      }
      StreamPlan plan = requested_plan(tool_, kernel, experiment_.topology, cpus, placement, size);
      plan.mode = mode;
      experiment_.steps.push_back(scale_->runs.step(
          text("{}, {}, {}", series.level, series.line.name, count_of(count, "thread")), std::move(plan),
          {{"series", series.line.name}, {"level", series.level}, {"threads", count}},
          [scale = scale_, &series](const StreamPlan& ran, const StreamResult& result) {
            scale->keep(series, ran, result);
          }));
    }
  }

  const Tool& tool_;
  std::vector<std::string> expressions_;
  std::optional<std::uint64_t> size_;
  std::vector<ChosenCpus> orders_;
  Experiment experiment_;
  std::shared_ptr<Scale> scale_;
};

}  // namespace

const Subcommand scale_subcommand{"scale", "bench", scale_usage,
                                  [](const Tool& tool) { return ScalePlanner(tool).plan(); }};

}  // namespace numawise

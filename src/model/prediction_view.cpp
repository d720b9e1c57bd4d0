#include "base/format.hpp"
#include "base/strings.hpp"
#include "model/prediction.hpp"

namespace numawise {
namespace {

/// In flops where the loop has any.
std::string rate_text(const LoopModel& loop, double updates_per_s) {
  const std::string updates = text("{} MLUP/s", brief(updates_per_s / 1e6));
  return loop.flops > 0 ? text("{} GFlop/s ({})", brief(updates_per_s * loop.flops / 1e9), updates) : updates;
}

Fields loop_fields(const Prediction& prediction) {
  const LoopModel& loop = prediction.loop;
  const LineTraffic& lines = loop.traffic.back();
  const double bytes = loop.bytes_per_update();
  Fields fields{"Loop",
                {{"Loop", text("{}: {}", loop.name, loop.formula)}, {"Machine", prediction.machine.source}}};
  if (prediction.machine.disturbance)
    fields.rows.emplace_back("Warning", "the profile was " + *prediction.machine.disturbance);
  fields.rows.emplace_back("Code balance",
                           text("({} loaded + {} allocated + {} stored) x {} B = {} B an update",
                                brief(lines.loaded), brief(lines.allocated), brief(lines.written),
                                brief(line_bytes / loop.updates_per_line), brief(bytes)));
  if (loop.flops > 0)
    fields.rows.emplace_back("Intensity", text("{} Flop / {} B = {} Flop/B", brief(loop.flops), brief(bytes),
                                               brief(loop.flops / bytes)));
  if (prediction.measured) fields.rows.emplace_back("Measured with", prediction.measured->variant);
  return fields;
}

void add_layer_conditions(Report& report, const JacobiPlan& plan, const std::vector<CacheUse>& caches) {
  const bool is_flat = plan.grid.dimensions == 2;
  const auto& sites = plan.block.sites;
  const std::uint64_t row_bytes = 2 * sizeof(double) * sites[0];
  Fields needs{"Layer condition", {{"Two rows", text("2 x {} x 8 B = {}", sites[0], size_text(row_bytes))}}};
  if (!is_flat)
    needs.rows.emplace_back(
        "Two layers", text("2 x {} x {} x 8 B = {}", sites[0], sites[1], size_text(row_bytes * sites[1])));
  Table table{{"Layer conditions"},
              {"Cache", "For a thread", "Keeps", "B an update", is_flat ? "Longest row" : "Rows in a block"}};
  for (const CacheUse& use : caches)
    table.rows.push_back({use.cache.name, size_text(use.cache.capacity_bytes), use.keeps,
                          Cell::number(use.bytes_per_update), use.largest_block});
  const std::string rule =
      is_flat ? "A site is loaded once if two rows fit, which they do up to a length of cache / (2 x 8 B)."
              : text(
                    "A site is loaded once if two layers fit, which they do in a block of up to cache / (2 "
                    "x {} x 8 B) rows.",
                    plan.grid.sites[0]);
  report.blocks.insert(report.blocks.end(), {Heading{"Layer conditions"}, needs, table, Paragraph{rule}});
}

std::string core_limit_text(const Prediction& prediction) {
  const LoopModel& loop = prediction.loop;
  const RooflinePrediction& roofline = prediction.roofline;
  if (!roofline.limits.core_limit)
    return loop.flops > 0
               ? "n/a: it needs --peak"
               : "n/a: the loop has no arithmetic; it needs --clock, --load-width and --store-width";
  const std::string rate = rate_text(loop, *roofline.limits.core_limit);
  if (!roofline.in_core) return "the peak, " + rate;
  return text("{} x {} GHz x {} updates / {} cy for {} = {}", roofline.cores,
              brief(*prediction.machine.clock_hz / 1e9), brief(loop.updates_per_line),
              brief(roofline.in_core->longest()), roofline.in_core->bottleneck(), rate);
}

void add_roofline_model(Report& report, const Prediction& prediction) {
  const LoopModel& loop = prediction.loop;
  const RooflinePrediction& roofline = prediction.roofline;
  Fields fields{"Roofline"};
  if (const auto peak = roofline.peak_flops_per_s) {
    const std::optional<double> clock = prediction.machine.clock_hz;
    const std::string factors =
        clock ? text("{} x {} Flop/cy x {} GHz = ", count_of(roofline.cores, "core"),
                     brief(*peak / static_cast<double>(roofline.cores) / *clock), brief(*clock / 1e9))
              : "";
    fields.rows.emplace_back("Peak", text("{}{} GFlop/s in double precision", factors, brief(*peak / 1e9)));
  }
  if (prediction.machine.mix_of(loop))
    fields.rows.emplace_back("Bandwidth", "that of plain loops with this mix of reads and writes");
  const std::optional<double> data_limit = roofline.limits.data_limit;
  const std::optional<double> limit = roofline.limits.limit();
  const std::string predicted = limit ? text("{}, bound by {}", rate_text(loop, *limit), roofline.bottleneck)
                                      : "n/a: neither limit is known";
  fields.rows.insert(
      fields.rows.end(),
      {{"Cores' limit", core_limit_text(prediction)},
       {"Memory's limit", data_limit ? text("{} GB/s / {} B = {}", brief(*roofline.bytes_per_s / 1e9),
                                            brief(loop.bytes_per_update()), rate_text(loop, *data_limit))
                                     : "n/a: it needs --bandwidth"},
       {"Prediction", predicted}});
  report.summary =
      text("The roofline's prediction for {} is {}.", count_of(roofline.cores, "core"), predicted);
  if (const auto rate = roofline.measured_updates_per_s) {
    fields.rows.emplace_back(
        "Measured", text("{}; the error is {}", rate_text(loop, *rate), Cell::percent(roofline.error).shown));
    report.summary += text(" The loop reached {}.", rate_text(loop, *rate));
  }
  report.blocks.insert(report.blocks.end(), {Heading{"Roofline"}, fields});
}

Fields ecm_costs(const LoopModel& loop, const MachineModel& machine, const Ecm& ecm) {
  const auto cost = [](double count, const char* what, double cycles) {
    return count > 0 ? text("{} {}{} x {} cy = {} cy", brief(count), what, count == 1 ? "" : "s",
                            brief(cycles / count), brief(cycles))
                     : "none";
  };
  Fields fields{
      "ECM costs",
      {{"Unit of work", text("{}, which is a cache line; one core at {} GHz",
                             count_of(static_cast<std::uint64_t>(loop.updates_per_line), "update"),
                             brief(*machine.clock_hz / 1e9))},
       {"Loads from L1", cost(loop.loads, "line", ecm.core.loads)},
       {"Stores to L1", cost(loop.stores, "line", ecm.core.stores)},
       {"Arithmetic", loop.divisions > 0 ? cost(loop.divisions, "division", ecm.core.arithmetic)
                                         : cost(loop.operations, "operation", ecm.core.arithmetic)}}};
  for (std::size_t i = 0; i < machine.links.size(); ++i) {
    const MachineModel::Link& link = machine.links[i];
    const LineTraffic& lines = link.from == memory_level ? loop.traffic.back() : loop.traffic_into(i);
    const std::string all = brief(ecm.transfers[i]);
    std::string sum = text("{} read x {} cy", brief(lines.read()), brief(link.read_cycles));
    if (lines.allocated > 0 && link.allocate_cycles != link.read_cycles) {
      sum = text("{} loaded x {} cy + {} allocated x {} cy", brief(lines.loaded), brief(link.read_cycles),
                 brief(lines.allocated), brief(link.allocate_cycles));
    }
    sum += text(" + {} written x {} cy = {} cy", brief(lines.written), brief(link.write_cycles), all);
    if (link.read_cycles == link.write_cycles && link.read_cycles == link.allocate_cycles)
      sum = cost(lines.total(), "line", ecm.transfers[i]);
    if (link.from == memory_level && machine.mix_of(loop))
      sum = text("{} cy, from the profile's loops with this mix", all);
    fields.rows.emplace_back("From " + link.from, sum);
  }
  if (machine.is_overlap_fitted)
    fields.rows.emplace_back("Overlap", text("{}, which fits the profile best",
                                             overlap_names.at(static_cast<std::size_t>(machine.overlap))));
  return fields;
}

void add_ecm_levels(Report& report, const std::vector<LevelPrediction>& levels, bool has_measurements) {
  Table table{{"ECM [cycles per line]"}, {"Data in", "No overlap", "Partial", "Full"}};
  if (has_measurements)
    table.columns.insert(table.columns.end(), {"Measured", "Error, none", "Partial", "Full"});
  for (const LevelPrediction& level : levels) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{level.level});
    for (const std::optional<double> cycles : level.cycles) row.push_back(Cell::fixed(cycles, 1));
    if (!has_measurements) continue;
    row.push_back(Cell::fixed(level.measured_cycles, 1));
    for (const std::optional<double> error : level.error) row.push_back(Cell::percent(error));
  }
  report.blocks.insert(
      report.blocks.end(),
      {table, Paragraph{"Without overlap, the loads and all transfers add up. With partial overlap, only the "
                        "loads and the transfer from L2 do. With full overlap, the longest part decides. "
                        "Stores and arithmetic always overlap."}});
}

void add_predicted_scaling(Report& report, const Prediction& prediction, const ScalingPrediction& scaling) {
  const std::size_t cores = scaling.points.size();
  const std::size_t saturation = scaling.rates.saturation_cores();
  LinePlot plot{
      text("Scaling of {} in memory", prediction.loop.name),
      {"Cores", "", Axis::Kind::counts},
      {"Rate", "MLUP/s"},
      {{text("ECM, overlap: {}", overlap_names.at(static_cast<std::size_t>(scaling.overlap))), {}, true}},
      {{static_cast<double>(saturation), "saturation"}}};
  Table table{{"Scaling"},
              {"Cores", "Model [MLUP/s]", "Measured", "Error"},
              {},
              prediction.measured ? Table::Style::plain : Table::Style::csv_only};
  LinePlot::Series real{"measured"};
  for (const TeamPrediction& team : scaling.points) {
    const std::optional<double> rate = team.measured_updates_per_s;
    plot.series.front().points.push_back({static_cast<double>(team.cores), team.updates_per_s / 1e6});
    if (rate) real.points.push_back({static_cast<double>(team.cores), *rate / 1e6});
    if (rate || !prediction.measured)
      table.rows.push_back({team.cores, Cell::fixed(team.updates_per_s / 1e6, 0),
                            Cell::fixed(rate ? *rate / 1e6 : rate, 0), Cell::percent(team.error)});
  }
  if (!real.points.empty()) plot.series.push_back(real);
  const std::string one_core = brief(scaling.rates.one_core / 1e6);
  const Fields fields{
      "Saturation",
      {{"One core", text("{} GHz x {} updates / {} cy = {} MLUP/s", brief(prediction.ecm->clock_hz / 1e9),
                         brief(prediction.loop.updates_per_line), brief(scaling.cycles), one_core)},
       {"Saturation", text("{} / {} MLUP/s takes {}{}", brief(scaling.rates.ceiling / 1e6), one_core,
                           count_of(saturation, "core"),
                           saturation > cores ? text(", so these {} stay below the roofline", cores) : "")}}};
  report.blocks.insert(report.blocks.end(), {Heading{"Scaling"}, fields, table});
  if (cores > 1)
    report.blocks.insert(
        report.blocks.end(),
        {plot,
         Paragraph{"Cores add their rates until they reach the bandwidth of the memory that they share."}});
}

}  // namespace

Report prediction_report(const Prediction& prediction) {
  const ModelledLoop& loop = prediction.loop;
  Report report{.kind = "model",
                .data = to_value(prediction).members(),
                .blocks = {loop_fields(prediction)},
                .title = "Models of " + loop.name};
  if (loop.jacobi) add_layer_conditions(report, *loop.jacobi, loop.caches);
  add_roofline_model(report, prediction);
  report.blocks.emplace_back(Heading{"ECM"});
  if (const std::optional<EcmPrediction>& ecm = prediction.ecm) {
    report.blocks.emplace_back(ecm_costs(loop, prediction.machine, ecm->costs));
    add_ecm_levels(report, ecm->levels, prediction.measured.has_value());
    if (ecm->scaling) add_predicted_scaling(report, prediction, *ecm->scaling);
  } else {
    report.blocks.emplace_back(Fields{"ECM", {{"Prediction", "n/a: " + prediction.ecm_reason}}});
  }
  if (prediction.machine.disturbance) {
    report.doubts.push_back(text("The profile was {}.", *prediction.machine.disturbance));
    mark_plots_as_disturbed(report);
  }
  return report;
}

}  // namespace numawise

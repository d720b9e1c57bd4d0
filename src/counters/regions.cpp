#include "counters/regions.hpp"

#include <algorithm>
#include <cerrno>
#include <unordered_map>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {
namespace {

using Records = std::vector<const RegionRecord*>;

/// One thread's or process's part in a region.
struct Stay {
  std::uint64_t first = UINT64_MAX;
  std::uint64_t last = 0;
  std::uint64_t time = 0;
  Records records{};
};

/// Of owners whose stays overlap, the one that stayed longest stands for all.
std::vector<Stay> successive_stays(const Records& records) {
  std::map<std::uint64_t, Stay> by_owner;
  for (const RegionRecord* each : records) {
    Stay& stay = by_owner[each->record.owner];
    stay.first = std::min(stay.first, each->record.first_time);
    stay.last = std::max(stay.last, each->record.last_time);
    stay.time += each->record.time;
    stay.records.push_back(each);
  }
  std::vector<Stay> stays;
  for (auto& entry : by_owner) stays.push_back(std::move(entry.second));
  std::ranges::sort(stays, {}, &Stay::first);
  std::vector<Stay> standing;
  std::uint64_t reached = 0;
  for (Stay& stay : stays) {
    const bool overlaps = !standing.empty() && stay.first < reached;
    reached = std::max(reached, stay.last);
    if (!overlaps) standing.emplace_back();
    if (stay.time >= standing.back().time) standing.back() = std::move(stay);
  }
  return standing;
}

using SlotCounts = std::map<const MarkerPlan::Slot*, RawCount>;

/// A thread's counter stays enabled while the thread visits another kind of core, whose own counters then
/// run. That time is not lost to multiplexing, so their counts are added, and only the rest is made up for.
Count sum_over_kinds(const SlotCounts& own, const SlotCounts& on_other_kinds) {
  Count total;
  if (own.empty()) return total;
  std::map<std::string_view, std::uint64_t> running_by_pmu_ns;
  for (const auto& [slot, raw] : on_other_kinds) {
    std::uint64_t& running_ns = running_by_pmu_ns[slot->encoding.pmu];
    running_ns = std::max(running_ns, raw.running_ns);
    total += scale_count(raw, 0, slot->encoding.scale);
  }
  std::uint64_t away_ns = 0;
  for (const auto& entry : running_by_pmu_ns) away_ns += entry.second;
  for (const auto& [slot, raw] : own) {
    const std::uint64_t present_ns = raw.enabled_ns - std::min(raw.enabled_ns, away_ns);
    total += scale_count(raw, slot->encoding.is_software() ? 0 : present_ns, slot->encoding.scale);
  }
  return total;
}

class RegionMerger {
 public:
  RegionMerger(const MarkerContents& contents, const MarkerPlan& plan, const std::vector<Group>& groups,
               const Columns& columns)
      : contents_(contents), plan_(plan), groups_(groups), columns_(columns) {
    for (const MarkerPlan::Slot& slot : plan.slots) counter_sets_[{slot.turn, slot.socket}].push_back(&slot);
    for (std::size_t column = 0; column < columns.cpus.size(); ++column)
      column_of_cpu_[columns.cpus[column]] = column;
  }

  std::vector<CounterWarning> merge(const RegionSink& sink) && {
    std::vector<Records> by_region;
    std::unordered_map<std::string_view, std::size_t> positions;
    for (const RegionRecord& each : contents_.records) {
      if (each.record.turn >= plan_.turns.size() || each.counts.size() != counter_set_of(each).size())
        continue;
      const auto [position, is_new] = positions.try_emplace(each.name, by_region.size());
      if (is_new) by_region.emplace_back();
      by_region[position->second].push_back(&each);
    }
    for (const std::string& complaint : contents_.complaints)
      warnings_.push_back({CounterWarning::Kind::uncounted_calls, complaint});
    for (const Records& records : by_region) add_region(records, sink);
    return std::move(warnings_);
  }

 private:
  const std::vector<const MarkerPlan::Slot*>& counter_set_of(const RegionRecord& each) {
    return counter_sets_[{each.record.turn, each.record.socket}];
  }

  [[nodiscard]] double elapsed_seconds(const Records& records) const {
    double time = 0;
    for (const Stay& stay : successive_stays(records)) time += static_cast<double>(stay.time);
    return time / contents_.time_units_per_second;
  }

  void warn_about(const std::string& name, const Records& records) {
    std::uint64_t open = 0;
    std::uint64_t stray = 0;
    std::uint64_t bad = 0;
    std::uint64_t elsewhere = 0;
    for (const RegionRecord* each : records) {
      if (each->record.socket != NUMAWISE_MARKER_OF_THREAD) continue;
      open += each->record.is_open;
      stray += each->record.stray_stops;
      bad += each->record.bad_declarations;
      if (!column_of_cpu_.contains(each->record.cpu)) elsewhere += each->record.calls;
    }
    using Kind = CounterWarning::Kind;
    const auto warn = [&](Kind kind, std::uint64_t count, std::string_view noun, std::string_view what) {
      if (count > 0)
        warnings_.push_back(
            {kind, text("region {}: left out {} {}", quote(name), count_of(count, noun), what)});
    };
    warn(Kind::marker_misuse, open, "call", "that never stopped");
    warn(Kind::marker_misuse, stray, "stop", "without a start on the same thread");
    warn(Kind::marker_misuse, bad, "declaration", "of negative or undefined work");
    warn(Kind::uncounted_calls, elsewhere, "call", "on CPUs that are not measured");
  }

  void add_region(const Records& all, const RegionSink& sink) {
    RegionResult region{all.front()->name};
    warn_about(region.name, all);
    DeclaredWork work;
    Records of_threads;
    Records of_sockets;
    std::map<std::uint64_t, std::uint64_t> time_by_owner;
    for (const RegionRecord* each : all) {
      const NumawiseMarkerRecord& record = each->record;
      if (record.socket != NUMAWISE_MARKER_OF_THREAD) {
        if (record.last_time > 0) of_sockets.push_back(each);
        continue;
      }
      if (!column_of_cpu_.contains(record.cpu)) continue;
      work = {work.flops + record.flops, work.bytes + record.bytes};
      if (record.last_time == 0) continue;
      of_threads.push_back(each);
      region.calls += record.calls;
      region.moves += record.moves;
      const auto time = static_cast<double>(time_by_owner[record.owner] += record.time);
      region.seconds = std::max(region.seconds, time / contents_.time_units_per_second);
    }
    if (work.flops != 0 || work.bytes != 0) region.declared = work;
    if (of_threads.empty()) {
      if (region.declared)
        warnings_.push_back({CounterWarning::Kind::marker_misuse,
                             text("region {} has declared work, but no call", quote(region.name))});
      return;
    }
    if (!sink) return;
    // Unlike the region's seconds, this adds up threads that came one after the other.
    if (const double seconds = region.declared ? elapsed_seconds(of_threads) : 0; seconds > 0)
      region.declared = {work.flops, work.bytes, work.flops / seconds, work.bytes / seconds};
    MarkedRegion merged{std::move(region)};
    for (std::size_t group = 0; group < groups_.size(); ++group)
      merged.groups.push_back(merge_group(group, counting(group, of_threads), counting(group, of_sockets)));
    sink(merged);
  }

  [[nodiscard]] Records counting(std::size_t group, Records records) const {
    std::erase_if(records, [&](const RegionRecord* each) {
      return std::ranges::count(plan_.turns[each->record.turn], group) == 0;
    });
    return records;
  }

  RegionGroup merge_group(std::size_t group, const Records& of_threads, const Records& of_sockets) {
    const std::size_t width = columns_.cpus.size();
    const std::vector<Group::Counter>& counters = groups_[group].counters;
    RegionGroup merged{{Counts(counters.size(), std::vector<Count>(width)),
                        std::vector<std::optional<double>>(width), elapsed_seconds(of_threads)},
                       std::vector<std::uint64_t>(width)};
    std::map<std::size_t, Records> by_column;
    for (const RegionRecord* each : of_threads)
      by_column[column_of_cpu_.at(each->record.cpu)].push_back(each);
    std::map<int, std::size_t> first_columns;
    for (const auto& [column, records] : by_column) {
      merged.counts.seconds[column] = elapsed_seconds(records);
      first_columns.try_emplace(columns_.socket(column), column);
      for (const RegionRecord* each : records) merged.calls[column] += each->record.calls;
      for (std::size_t event = 0; event < counters.size(); ++event) {
        if (!counters[event].event.is_socket_wide)
          merged.counts.counts[event][column] = count_of_event(group, event, records, columns_.cpus[column]);
      }
    }
    for (const auto& [socket, column] : first_columns) {
      if (!columns_.counted_elsewhere.contains(socket)) add_socket(merged, group, of_sockets, socket, column);
    }
    return merged;
  }

  /// Processes that were in a region together have each counted the whole socket, so one stands for them.
  void add_socket(RegionGroup& merged, std::size_t group, Records records, int socket, std::size_t column) {
    std::erase_if(records, [&](const RegionRecord* each) { return each->record.socket != socket; });
    Records standing;
    for (const Stay& stay : successive_stays(records))
      standing.insert(standing.end(), stay.records.begin(), stay.records.end());
    if (!standing.empty()) merged.counts.socket_seconds[socket] = elapsed_seconds(standing);
    for (std::size_t event = 0; event < groups_[group].counters.size(); ++event) {
      if (groups_[group].counters[event].event.is_socket_wide) {
        merged.counts.counts[event][column] = count_of_event(group, event, standing, std::nullopt);
      }
    }
  }

  /// `cpu` is null for a socket's records.
  Count count_of_event(std::size_t group, std::size_t index, const Records& records, std::optional<int> cpu) {
    const Event& event = groups_[group].counters[index].event;
    if (!event.obstacle.empty()) return {Reading::missing(event.obstacle)};
    SlotCounts sums;
    SlotCounts on_other_kinds;
    for (const RegionRecord* each : records) {
      const std::vector<const MarkerPlan::Slot*>& slots = counter_set_of(*each);
      for (std::size_t i = 0; i < slots.size(); ++i) {
        if (slots[i]->group != group || slots[i]->event != index) continue;
        const NumawiseMarkerCount& count = each->counts[i];
        const RawCount raw{count.value, count.enabled_ns, count.running_ns};
        if (cpu && !slots[i]->encoding.applies_to(*cpu)) {
          if (count.error == 0 && !slots[i]->encoding.is_software()) on_other_kinds[slots[i]] += raw;
          continue;
        }
        if (count.error != 0) return {Reading::missing(explain(*slots[i], static_cast<int>(count.error)))};
        sums[slots[i]] += raw;
      }
    }
    Count total = sum_over_kinds(sums, on_other_kinds);
    if (!total.is_absent()) return total;
    const auto counts_nothing = [&](const Encoding& each) {
      return each.is_zero && (!cpu || each.applies_to(*cpu));
    };
    if (std::ranges::any_of(event.encodings, counts_nothing)) return {Reading::of(0)};
    return {Reading::missing(cpu ? other_core_kind_reason : no_unit_reason)};
  }

  const std::string& explain(const MarkerPlan::Slot& slot, int code) {
    const auto [known, is_new] =
        explanations_.try_emplace({&slot, code}, "the program has closed the counter's descriptor");
    const Reach reach = slot.socket == NUMAWISE_MARKER_OF_THREAD ? Reach::own_threads : Reach::everyone;
    if (is_new && code != EBADF) known->second = explain_refusal(slot.encoding, reach, code);
    return known->second;
  }

  const MarkerContents& contents_;
  const MarkerPlan& plan_;
  const std::vector<Group>& groups_;
  const Columns& columns_;
  std::map<std::pair<std::size_t, int>, std::vector<const MarkerPlan::Slot*>> counter_sets_;
  std::map<int, std::size_t> column_of_cpu_;
  std::map<std::pair<const MarkerPlan::Slot*, int>, std::string> explanations_;
  std::vector<CounterWarning> warnings_;
};

}  // namespace

std::vector<CounterWarning> merge_regions(const MarkerContents& contents, const MarkerPlan& plan,
                                          const std::vector<Group>& groups, const Columns& columns,
                                          const RegionSink& sink) {
  return RegionMerger(contents, plan, groups, columns).merge(sink);
}

RegionResult evaluate_region(const MarkedRegion& region, const std::vector<Group>& groups,
                             const Columns& columns, const MachineConstants& constants) {
  RegionResult result = region.totals;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const RegionGroup& counted = region.groups[i];
    GroupResult& group =
        result.groups.emplace_back(evaluate_group(groups[i], counted.counts, columns, constants));
    group.calls_by_cpu = counted.calls;
    group.seconds_by_cpu = counted.counts.seconds;
    if (std::ranges::max(counted.calls) > 0) continue;
    for (Series& event : group.events) event.total = Reading::missing(never_called_reason);
    for (Series& metric : group.metrics) metric.total = Reading::missing(never_called_reason);
  }
  return result;
}

}  // namespace numawise

#include "results/analysis_difference.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/view_words.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "results/saved_analysis.hpp"

namespace numawise {
namespace {

using RowChange = AnalysisDifference::Change;

/// Null on the side that lacks it.
template <typename Item>
using Counterparts = std::pair<const Item*, const Item*>;

/// Pairs the items of one name. An edit moves lines but seldom reorders them, so equally many are paired in
/// order. Otherwise each of the fewer takes the nearest line that is left.
template <typename Item>
void pair_by_line(std::vector<const Item*> before, std::vector<const Item*> after,
                  std::vector<Counterparts<Item>>& pairs) {
  const auto line_of = [](const Item* item) { return static_cast<long>(item->line.value_or(0)); };
  std::ranges::stable_sort(before, {}, line_of);
  std::ranges::stable_sort(after, {}, line_of);
  const bool has_fewer_before = before.size() <= after.size();
  const bool is_in_order = before.size() == after.size();
  std::vector<const Item*>& more = has_fewer_before ? after : before;
  const auto add = [&](const Item* of_fewer, const Item* of_more) {
    pairs.push_back(has_fewer_before ? std::pair(of_fewer, of_more) : std::pair(of_more, of_fewer));
  };
  for (const Item* item : has_fewer_before ? before : after) {
    const auto distance = [&](const Item* other) { return std::abs(line_of(other) - line_of(item)); };
    const auto partner = is_in_order ? more.begin() : std::ranges::min_element(more, {}, distance);
    add(item, *partner);
    more.erase(partner);
  }
  for (const Item* item : more) add(nullptr, item);
}

template <typename Item, typename NameOf>
std::vector<Counterparts<Item>> counterparts(const std::vector<Item>& before, const std::vector<Item>& after,
                                             const NameOf& name_of) {
  std::map<std::string, std::array<std::vector<const Item*>, 2>> by_name;
  for (const Item& item : before) by_name[name_of(item)][0].push_back(&item);
  for (const Item& item : after) by_name[name_of(item)][1].push_back(&item);
  std::vector<Counterparts<Item>> pairs;
  for (const auto& [name, sides] : by_name) pair_by_line(sides[0], sides[1], pairs);
  return pairs;
}

std::vector<RowChange> function_rows(const Analysis& analysis) {
  std::vector<RowChange> rows;
  for (const FunctionShare& each : with_runtimes_as_one(analysis.profile.functions))
    rows.push_back(
        {each.name, each.file, each.line, summable(each.share * analysis.profile.sampled_seconds)});
  return rows;
}

std::vector<RowChange> region_rows(const Analysis& analysis) {
  std::vector<RowChange> rows;
  for (const ParallelRegion& each : analysis.time.regions)
    rows.push_back({each.name, each.file, each.line, summable(each.seconds)});
  return rows;
}

std::vector<RowChange> allocation_rows(const Analysis& analysis) {
  const double seconds =
      analysis.memory_accesses.share_of_samples.value_or(0) * analysis.profile.sampled_seconds;
  std::vector<RowChange> rows;
  for (const Allocation& each : analysis.allocations)
    rows.push_back({each.name, each.file, each.line, summable(each.access_share * seconds)});
  return rows;
}

/// The rows of both runs have their time in `before_seconds`.
std::vector<RowChange> changes_between(const std::vector<RowChange>& before,
                                       const std::vector<RowChange>& after) {
  std::vector<RowChange> changes;
  for (const auto& [earlier, later] :
       counterparts(before, after, [](const RowChange& row) { return row.name; })) {
    RowChange& change = changes.emplace_back(later != nullptr ? *later : *earlier);
    change.before_seconds = earlier != nullptr ? earlier->before_seconds : std::nullopt;
    change.after_seconds = later != nullptr ? later->before_seconds : std::nullopt;
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const RowChange& each) { return std::abs(each.seconds()); });
  return changes;
}

void compare_findings(AnalysisDifference& difference, const Analysis& before, const Analysis& after) {
  const auto name_of = [](const Finding& each) {
    return text("{} {}", static_cast<int>(each.kind), each.is_predicted);
  };
  for (const auto& [earlier, later] : counterparts(before.findings, after.findings, name_of)) {
    if (later == nullptr) difference.gone_findings.push_back(*earlier);
    if (later != nullptr)
      (earlier == nullptr ? difference.new_findings : difference.remaining_findings).push_back(*later);
  }
  for (auto* findings : {&difference.gone_findings, &difference.new_findings, &difference.remaining_findings})
    std::ranges::stable_sort(*findings, std::greater(), &Finding::gain);
}

/// A run of another program than the first has few of its functions, whatever the files are called.
bool have_common_work(const Analysis& before, const Analysis& after) {
  const auto own_functions = [](const Analysis& analysis) {
    std::vector<std::string> names;
    for (const FunctionShare& each : analysis.profile.functions) {
      if (each.library == Library::none) names.push_back(each.name);
    }
    return names;
  };
  const std::vector<std::string> earlier = own_functions(before);
  return std::ranges::find_first_of(earlier, own_functions(after)) != earlier.end();
}

std::string program_of(const Analysis& analysis) {
  return analysis.command.empty() ? "" : std::string(base_name(analysis.command.front()));
}

std::vector<std::string> reasons_against_comparing(const Analysis& before, const Analysis& after) {
  std::vector<std::string> doubts;
  for (const auto& [label, run] : {std::pair("Before", &before), std::pair("After", &after)}) {
    std::vector<std::string> own = analysis_doubts(*run);
    own.insert(own.end(), {bad_ending(*run), open_ending(*run)});
    for (const std::string& doubt : own) {
      if (!doubt.empty()) doubts.push_back(text("{}: {}", label, doubt));
    }
  }
  if (program_of(before) != program_of(after) && !have_common_work(before, after))
    doubts.push_back(
        text("The runs are of different programs, {} and {}.", program_of(before), program_of(after)));
  if (before.machine.cpu_name != after.machine.cpu_name) {
    doubts.push_back(text("The runs were on different processors: {} and {}.",
                          Cell(before.machine.cpu_name).shown, Cell(after.machine.cpu_name).shown));
  }
  if (before.rank.has_value() != after.rank.has_value() && (before.job || after.job))
    doubts.emplace_back("One run is a whole job, and the other only one rank.");
  return doubts;
}

std::vector<std::string> differences_in_setup(const Analysis& before, const Analysis& after) {
  std::vector<std::string> notes;
  const auto compare = [&](const char* what, const auto& figure_of) {
    const std::string earlier = Value(figure_of(before)).shown();
    const std::string later = Value(figure_of(after)).shown();
    if (earlier != later) notes.push_back(text("{} changed from {} to {}.", what, earlier, later));
  };
  compare("The arguments", [](const Analysis& run) {
    return quote(join(std::span(run.command).subspan(run.command.empty() ? 0 : 1), " "));
  });
  compare("The number of ranks", [](const Analysis& run) { return run.job ? run.job->ranks.size() : 1; });
  compare("The number of threads", [](const Analysis& run) { return run.time.threads; });
  if (!before.job && !after.job) compare("The host", [](const Analysis& run) { return run.machine.host; });
  for (const auto& [label, run] : {std::pair("first", &before), std::pair("second", &after)}) {
    if (std::ranges::count(run->findings, Finding::Kind::stolen_core, &Finding::kind) > 0)
      notes.push_back(
          text("Other processes slowed down the {} run, which may hide or fake a change.", label));
  }
  compare("The sampling method", [](const Analysis& run) { return run.sampling.method; });
  return notes;
}

AnalysisDifference::Run summary_of_run(const Analysis& analysis) {
  return {"", analysis.command, run_description(analysis), analysis.seconds,
          analysis.job ? analysis.job->load_balance() : std::nullopt};
}

}  // namespace

AnalysisDifference difference_between(const Analysis& before, const Analysis& after) {
  AnalysisDifference difference{summary_of_run(before), summary_of_run(after),
                                reasons_against_comparing(before, after),
                                differences_in_setup(before, after)};
  for (const TimeKind kind : time_kinds) {
    if (!before.time.shares || !after.time.shares) break;
    difference.time.push_back({.name = to_value(kind).shown(),
                               .before_seconds = summable((*before.time.shares)[kind] * before.seconds),
                               .after_seconds = summable((*after.time.shares)[kind] * after.seconds)});
  }
  if (before.sampling.samples > 0 && after.sampling.samples > 0)
    difference.functions = changes_between(function_rows(before), function_rows(after));
  difference.regions = changes_between(region_rows(before), region_rows(after));
  if (before.memory_accesses.share_of_samples && after.memory_accesses.share_of_samples)
    difference.allocations = changes_between(allocation_rows(before), allocation_rows(after));
  compare_findings(difference, before, after);
  return difference;
}

}  // namespace numawise

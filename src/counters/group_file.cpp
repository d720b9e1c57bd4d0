#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/event_names.hpp"
#include "counters/group_names.hpp"
#include "counters/group_source.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {
namespace {

using Line = SourceFile::Line;
using EventSet = GroupSource::EventSet;

/// The name that an event's or a quantity's line defines.
std::string_view defined_name(const Line& line) {
  const std::string_view content = line.content();
  return content.substr(0, content.find_first_of(" \t\v\f:="));
}

std::string with_single_blanks(std::string_view source) {
  const std::vector<std::string_view> parts = words(source);
  return join(std::vector<std::string>(parts.begin(), parts.end()), " ");
}

GroupSource::Lines in_file_order(GroupSource::Lines lines, const GroupSource::Lines& more) {
  lines.insert(lines.end(), more.begin(), more.end());
  std::ranges::sort(lines, {}, &Line::number);
  return lines;
}

/// Makes a group of one of a file's event sets. It goes on after a mistake, so that all are found.
class GroupBuilder {
 public:
  GroupBuilder(const CounterHost& host, const GroupFinder& find, bool resolves)
      : host_(host), find_(find), resolves_(resolves) {}

  void read(const SourceFile& file, const GroupSource& source, const EventSet* set) {
    group.name = file.stem();
    group.summary = source.summary;
    group.explanation = source.explanation;
    read_definitions(file, source, set, false);
    for (const Line* line : source.metrics) read_metric(file, *line);
    for (const GroupSource::SelectedMetrics& section : source.selected_metrics) {
      // A lint checks those for other machines too.
      if (!is_selected(host_, file, *section.heading, section.selectors) && resolves_) continue;
      for (const Line* line : section.lines) read_metric(file, *line);
    }
    if (errors.empty() && source.sets.empty() && group.counters.empty() && group.metrics.empty()) {
      errors.emplace_back(file.error("no events", "list them under EVENTSET, as 'NAME event'").what());
    }
    if (source.refuses_smt && host_.has_smt()) {
      for (Group::Counter& counter : group.counters) {
        counter.event = {.name = counter.event.name,
                         .obstacle = "the group asks for a machine without SMT (REQUIRE_NOHT)"};
      }
    }
  }

  Group group;
  std::vector<std::string> errors;

 private:
  template <typename Step>
  void attempt(Step step) {
    try {
      step();
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }

  void read_definitions(const SourceFile& file, const GroupSource& source, const EventSet* set,
                        bool is_used) {
    for (const Line* line : source.uses) attempt([&] { read_use(file, *line); });
    const GroupSource::List own = set != nullptr ? set->list : GroupSource::List();
    const GroupSource::Lines events = in_file_order(source.common.events, own.events);
    const GroupSource::Lines quantities = in_file_order(source.common.quantities, own.quantities);
    if (set != nullptr && events.empty() && quantities.empty() && !set->reason_for_others) {
      errors.emplace_back(file.error_at(*set->heading, set->heading->content(), "no events",
                                        "list them below, as 'NAME event'")
                              .what());
    }
    for (const Line* line : events) {
      if (!is_used || !names_.has(defined_name(*line))) attempt([&] { read_counter(file, *line); });
    }
    if (set == nullptr || set->reason_for_others) define_others(source, set, quantities);
    for (const Line* line : quantities) {
      if (!is_used || !names_.has(defined_name(*line))) attempt([&] { read_quantity(file, *line); });
    }
    for (const auto* notes : {&source.common.notes, &own.notes})
      group.notes.insert(group.notes.end(), notes->begin(), notes->end());
  }

  void read_use(const SourceFile& file, const Line& line) {
    const std::string_view name = text_after(line.content(), words(line.content()).front());
    if (!used_.insert(lower(name)).second) return;
    std::optional<SourceFile> other;
    try {
      if (!find_) throw Error("no other groups are known here");
      other = find_(std::string(name), file);
    } catch (const Error& error) {
      throw file.error_at(line, name.empty() ? line.content() : name, error.what(), "");
    }
    const GroupSource source = split_group_source(*other);
    read_definitions(*other, source, source.set_for(host_, *other), true);
  }

  /// What only the sets for other machines define is missing here.
  void define_others(const GroupSource& source, const EventSet* set, const GroupSource::Lines& coming) {
    if (source.sets.empty()) return;
    std::string reason = set != nullptr ? *set->reason_for_others : std::string(no_pmu_reason);
    if (set == nullptr && host_.has_core_pmu()) {
      reason = text("the group has no events for this CPU ({})",
                    host_.cpu().title.value_or(host_.cpu().identity.description()));
    }
    for (const EventSet& other : source.sets) {
      for (const Line* line : in_file_order(other.list.events, other.list.quantities)) {
        const std::string_view name = defined_name(*line);
        const auto defines_it = [&](const Line* each) {
          return equal_ignoring_case(defined_name(*each), name);
        };
        if (names_.has(name) || std::ranges::any_of(coming, defines_it)) continue;
        add_quantity(name, {.obstacle = reason, .needs_events = true});
      }
    }
  }

  void check_new_name(const SourceFile& file, const Line& line, std::string_view name) const {
    if (!is_identifier(name)) {
      throw file.error_at(line, name, "bad name " + quote(name), "use letters, digits and underscores");
    }
    if (names_.has(name))
      throw file.error_at(line, name, quote(name) + " is already defined", "choose another name");
  }

  void read_counter(const SourceFile& file, const Line& line) {
    const std::vector<std::string_view> parts = words(line.content());
    const std::string_view name = defined_name(line);
    check_new_name(file, line, name);
    names_.define(name, {Group::Input::Kind::counter, group.counters.size()});
    Group::Counter& counter = group.counters.emplace_back(Group::Counter{std::string(name), "", {}});
    if (parts.size() < 2) {
      throw file.error_at(line, parts[0], "expected a name and an event",
                          "write it like 'FAULTS page-faults', and put metrics under METRICS");
    }
    std::vector<EventSpec> specs;
    std::vector<std::string> spellings;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      std::string_view place = parts[i];
      try {
        EventSpec& spec = specs.emplace_back(parse_event_spec(place));
        if (spec.counter.empty()) spec.counter = upper(name);
        place = parts[0].substr(name.size());
        add_counter_options(spec, place);
        const std::string spelling =
            spec.pmu.empty() || spec.name.empty() ? std::string(parts[i]) : spec.name;
        if (!lower(spelling).ends_with("/none/") && std::ranges::count(spellings, spelling) == 0)
          spellings.push_back(spelling);
      } catch (const Error& error) {
        throw file.error_at(line, place, error.what(), "");
      }
    }
    counter.spelling = spellings.empty() ? std::string(parts[1]) : join(spellings, " + ");
    if (resolves_) counter.event = resolve_event(host_, specs);
  }

  void add_quantity(std::string_view name, Group::Derived quantity) {
    quantity.name = name;
    names_.define(name, {Group::Input::Kind::quantity, group.quantities.size()});
    group.quantities.push_back(std::move(quantity));
  }

  void read_quantity(const SourceFile& file, const Line& line) {
    const std::string_view name = defined_name(line);
    const std::string_view source = line.content().substr(line.content().find('=') + 1);
    check_new_name(file, line, name);
    Group::Derived quantity{.obstacle = stated_reason(source).value_or(""), .needs_events = true};
    if (quantity.obstacle.empty()) attempt([&] { quantity = names_.compile(file, line, source); });
    add_quantity(name, std::move(quantity));
  }

  void read_metric(const SourceFile& file, const Line& line) {
    const std::string_view content = line.content();
    const std::optional<std::size_t> start = names_.formula_start(content);
    Group::Derived metric;
    try {
      if (!start) {
        throw file.error_at(line, content, "expected a metric's name and then its formula",
                            "write it like 'Fault rate [1/s] FAULTS/time'");
      }
      metric = names_.compile(file, line, content.substr(*start));
    } catch (const Error& error) {
      if (start && names_.is_past_limit(content.substr(*start))) throw;
      group.warnings.emplace_back(error.what());
      metric = {.obstacle = text("its formula on line {} is broken", line.number), .needs_events = true};
    }
    metric.name = with_single_blanks(content.substr(0, start.value_or(longest_shown_line)));
    if (const std::size_t open = metric.name.rfind('[');
        open != std::string::npos && metric.name.ends_with(']')) {
      metric.unit = metric.name.substr(open + 1, metric.name.size() - open - 2);
    }
    group.metrics.push_back(std::move(metric));
  }

  static constexpr std::size_t longest_shown_line = 80;

  const CounterHost& host_;
  const GroupFinder& find_;
  bool resolves_;
  GroupNames names_{group};
  std::set<std::string> used_;
};

/// The sets for other machines leave many names that nothing here needs, and results would carry them along.
void drop_unused_missing_quantities(Group& group) {
  std::vector<Group::Input*> uses;
  for (auto* all : {&group.quantities, &group.metrics}) {
    for (Group::Derived& derived : *all) {
      for (Group::Input& input : derived.inputs) {
        if (input.kind == Group::Input::Kind::quantity) uses.push_back(&input);
      }
    }
  }
  std::vector<Group::Derived> kept;
  for (std::size_t index = 0; index < group.quantities.size(); ++index) {
    bool is_used = false;
    for (Group::Input* use : uses) {
      if (use->index != index) continue;
      is_used = true;
      use->index = kept.size();
    }
    // A move keeps the inputs where they are.
    if (is_used || group.quantities[index].obstacle.empty())
      kept.push_back(std::move(group.quantities[index]));
  }
  group.quantities = std::move(kept);
}

}  // namespace

Group parse_group(const SourceFile& file, const CounterHost& host, const GroupFinder& find) {
  const GroupSource source = split_group_source(file);
  GroupBuilder builder(host, find, true);
  builder.read(file, source, source.set_for(host, file));
  if (!builder.errors.empty()) throw Error(builder.errors.front());
  drop_unused_missing_quantities(builder.group);
  return std::move(builder.group);
}

std::vector<std::string> lint_group(const SourceFile& file, const CounterHost& host,
                                    const GroupFinder& find) {
  std::vector<std::string> mistakes;
  const auto check = [&](const GroupSource& source, const EventSet* set) {
    GroupBuilder builder(host, find, false);
    builder.read(file, source, set);
    builder.errors.insert(builder.errors.end(), builder.group.warnings.begin(), builder.group.warnings.end());
    for (const std::string& mistake : builder.errors) {
      if (std::ranges::count(mistakes, mistake) == 0) mistakes.push_back(mistake);
    }
  };
  try {
    const GroupSource source = split_group_source(file);
    for (const EventSet& set : source.sets) check(source, &set);
    if (source.sets.empty()) check(source, nullptr);
    (void)source.set_for(host, file);
  } catch (const Error& error) {
    mistakes.emplace_back(error.what());
  }
  return mistakes;
}

}  // namespace numawise

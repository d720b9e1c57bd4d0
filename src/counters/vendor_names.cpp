#include "counters/vendor_names.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "counters/group_catalog.hpp"
#include "counters/group_source.hpp"

namespace numawise {
namespace {

std::vector<EventSpec> with_name(const std::vector<EventSpec>& events, const std::string& name) {
  std::vector<EventSpec> found;
  for (const EventSpec& event : events) {
    if (is_same_event_name(event.name, name) && std::ranges::count(found, event.pmu, &EventSpec::pmu) == 0) {
      found.push_back(event);
    }
  }
  return found;
}

}  // namespace

std::optional<std::string> find_synonym(std::string_view name) {
  static const SourceFile file = SourceFile::read(installed_path("share/numawise/data/event-names.txt"));
  for (const SourceFile::Line& line : file.lines()) {
    const std::vector<std::string_view> parts = words(line.content());
    if (parts.size() == 2 && is_same_event_name(parts[0], name)) return std::string(parts[1]);
  }
  return std::nullopt;
}

std::vector<EventSpec> events_in_shipped_groups(const CounterHost& host) {
  std::vector<EventSpec> events;
  for (const std::string& path : shipped_group_paths()) {
    const SourceFile file = SourceFile::read(path);
    const GroupSource source = split_group_source(file);
    const GroupSource::EventSet* set = source.set_for(host, file);
    if (set == nullptr) continue;
    for (const SourceFile::Line* line : set->list.events) {
      for (const std::string_view word : words(line->content())) {
        if (word.find("name=") == std::string_view::npos) continue;
        events.push_back(parse_event_spec(word));
        events.back().scale = 1;
      }
    }
  }
  return events;
}

std::vector<EventSpec> find_vendor_event(const CounterHost& host, const std::string& name) {
  std::vector<EventSpec> found = with_name(host.shipped_events(), name);
  if (found.empty()) found = with_name(host.site_events(), name);
  // libpfm4 would answer for the CPU that it runs on.
  if (!found.empty() || host.is_planned()) return found;
  if (const std::optional<EventSpec> event = find_in_libpfm(host, name)) found.push_back(*event);
  return found;
}

}  // namespace numawise

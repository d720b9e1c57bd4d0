#include "counters/group_catalog.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/event_names.hpp"

namespace numawise {
namespace {

constexpr std::string_view group_suffix = ".txt";

void add_groups_in(const std::string& directory, std::map<std::string, std::string>& paths) {
  for (const std::string& file : list_directory(directory)) {
    if (!lower(file).ends_with(group_suffix)) continue;
    paths.try_emplace(upper(file.substr(0, file.size() - group_suffix.size())),
                      text("{}/{}", directory, file));
  }
}

std::string shipped_directory() { return installed_path("share/numawise/groups"); }

std::vector<std::string> group_names() {
  std::vector<std::string> names;
  for (const auto& entry : group_paths()) names.push_back(entry.first);
  return names;
}

Error unknown_group(const std::string& request) {
  const std::vector<std::string> groups = group_names();
  std::vector<std::string> names = groups;
  for (const GenericEvent& event : generic_events()) names.push_back(event.name);
  return Error("unknown group or event " + quote(request),
               text("{}valid groups: {} (perfctr -e lists the events)", suggest(request, names),
                    groups.empty() ? "none in " + shipped_directory() : join(groups, ", ")));
}

Group group_of_events(std::string_view list, const CounterHost& host) {
  Group group{.name = "Custom", .summary = "Events from the command line"};
  for (const std::string_view source : split_event_list(list)) {
    const EventSpec spec = parse_event_spec(source);
    Event event = resolve_event(host, std::span(&spec, 1));
    if (event.is_unresolved_name && group_paths().contains(upper(trim(source))))
      throw Error(quote(source) + " is a group, and commas join only events", "repeat -g for each group");
    if (event.is_unresolved_name && !event.is_unknown)
      event.obstacle = "no event of this name is known here, and " + event.obstacle;
    if (event.is_unknown) {
      throw Error(text("unknown event {}{}", quote(source), spec.pmu.empty() ? "" : ": " + event.obstacle),
                  suggest_generic_event(spec.name) + "perfctr -e lists the events");
    }
    const bool has_own_name = !spec.counter.empty() || (!spec.pmu.empty() && !spec.name.empty());
    group.counters.push_back(
        {spec.counter, has_own_name ? spec.name : std::string(source), std::move(event)});
  }
  return group;
}

/// A lone word is taken for a misspelt group unless something knows it as an event.
bool is_event_name(const std::string& word, const CounterHost& host) {
  if (word.find('.') != std::string::npos || find_synonym(word)) return true;
  if (std::ranges::any_of(host.pmus().all(), [&](const Pmu& pmu) { return pmu.alias(word).has_value(); }))
    return true;
  try {
    const Event event = resolve_event(host, word);
    return event.obstacle.empty() || !parse_event_spec(word).pmu.empty() ||
           !find_vendor_event(host, word).empty();
  } catch (const Error&) {
    return false;
  }
}

/// pmu/terms/ has two slashes and no directory of that name.
bool is_path(const std::string& request) {
  if (lower(request).ends_with(group_suffix) || request.starts_with('/') || request.starts_with('.'))
    return true;
  return std::ranges::count(request, '/') == 1 && request.find('=') == std::string::npos;
}

}  // namespace

std::vector<std::string> shipped_group_paths() {
  std::map<std::string, std::string> by_name;
  add_groups_in(shipped_directory(), by_name);
  std::vector<std::string> paths;
  for (const auto& entry : by_name) paths.push_back(entry.second);
  return paths;
}

std::map<std::string, std::string> group_paths() {
  std::map<std::string, std::string> paths;
  const std::string search_path = environment_value("NUMAWISE_GROUPS").value_or("");
  for (const std::string_view directory : split(search_path, ':')) {
    if (!directory.empty()) add_groups_in(std::string(directory), paths);
  }
  if (const auto config = environment_value("XDG_CONFIG_HOME")) {
    add_groups_in(*config + "/numawise/groups", paths);
  } else if (const auto home = environment_value("HOME")) {
    add_groups_in(*home + "/.config/numawise/groups", paths);
  }
  add_groups_in(shipped_directory(), paths);
  return paths;
}

SourceFile find_used_group(const std::string& name, const SourceFile& user) {
  std::map<std::string, std::string> paths;
  const std::size_t slash = user.path().rfind('/');
  add_groups_in(slash == std::string::npos ? "." : user.path().substr(0, slash), paths);
  // A user's group may build on the installed one that it replaces.
  if (equal_ignoring_case(name, user.stem())) {
    paths.clear();
    add_groups_in(shipped_directory(), paths);
  }
  if (!paths.contains(upper(name))) paths = group_paths();
  if (paths.contains(upper(name))) return SourceFile::read(paths.at(upper(name)));
  throw Error("unknown group " + quote(name), suggest_and_list(name, group_names(), "groups"));
}

Group load_group(const std::string& request, const CounterHost& host) {
  const auto from_file = [&](const std::string& path) {
    return parse_group(SourceFile::read(path), host, find_used_group);
  };
  const std::map<std::string, std::string> paths = group_paths();
  if (paths.contains(upper(request))) return from_file(paths.at(upper(request)));
  if (find_generic_event(trim(request))) return group_of_events(request, host);
  const bool is_there = !request.ends_with('/') && access(request.c_str(), F_OK) == 0;
  if (is_there || is_path(request)) return from_file(request);
  if (request.find_first_of(",:/") == std::string::npos && !is_event_name(request, host))
    throw unknown_group(request);
  return group_of_events(request, host);
}

std::vector<Group> load_groups(std::vector<std::string> requests, const CounterHost& host,
                               const Messages& messages) {
  if (requests.empty()) requests = {default_group};
  std::vector<Group> groups;
  for (const std::string& request : requests) groups.push_back(load_group(request, host));
  for (const Group& group : groups) {
    for (const std::string& warning : group.warnings) messages.warn(warning);
    for (const Group::Counter& counter : group.counters) {
      for (const Encoding& encoding : counter.event.encodings)
        messages.detail(text("{}: {}", counter.spelling, encoding.description()));
    }
  }
  return groups;
}

}  // namespace numawise

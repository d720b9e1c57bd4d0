#include "counters/group_catalog.hpp"

#include <unistd.h>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr std::string_view suffix = ".txt";

std::string shipped_directory() { return installed_path("share/numawise/groups"); }

Group group_of_events(std::string_view list) {
  Group group{.name = "Custom", .summary = "Events from the command line"};
  for (const std::string_view field : split(list, ',')) {
    const std::string_view name = trim(field);
    const std::optional<Event> event = find_event(name);
    if (!event) throw Error(text("unknown event {} in {}", quote(name), quote(list)), suggest_event(name));
    group.counters.push_back({"", std::string(name), *event});
  }
  return group;
}

Error unknown_group(const std::string& request, const std::vector<std::string>& groups) {
  std::vector<std::string> names = groups;
  for (const Event& event : generic_events()) names.push_back(event.name);
  return Error("unknown group or event " + quote(request),
               text("{}valid groups: {} (perfctr -e lists the events)", suggest(request, names),
                    groups.empty() ? "none in " + shipped_directory() : join(groups, ", ")));
}

}  // namespace

std::vector<std::string> shipped_group_names() {
  std::vector<std::string> names;
  for (const std::string& file : list_directory(shipped_directory())) {
    if (file.ends_with(suffix)) names.push_back(file.substr(0, file.size() - suffix.size()));
  }
  return names;
}

Group load_group(const std::string& request) {
  const std::vector<std::string> names = shipped_group_names();
  for (const std::string& name : names) {
    if (equal_ignoring_case(name, request)) {
      return parse_group(SourceFile::read(text("{}/{}{}", shipped_directory(), name, suffix)));
    }
  }
  if (find_event(trim(request))) return group_of_events(request);
  if (request.ends_with('/') && request.find('=') != std::string::npos) {
    throw Error("cannot count the raw event " + quote(request), "perfctr -e lists the events that it knows");
  }
  const bool looks_like_path = request.find('/') != std::string::npos || request.ends_with(suffix);
  if (looks_like_path || access(request.c_str(), F_OK) == 0) return parse_group(SourceFile::read(request));
  if (request.find(',') != std::string::npos) return group_of_events(request);
  throw unknown_group(request, names);
}

}  // namespace numawise

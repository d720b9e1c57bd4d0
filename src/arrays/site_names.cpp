#include "arrays/site_names.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_named_callers = 2;

std::string caller_text(const SourcePlace& place) {
  return text("{} ({}:{})", place.function, base_name(place.file.value_or("")), place.line.value_or(0));
}

/// It stops at a runtime, whose threads have different callers for the same work.
std::vector<std::string> callers_of(const SourcePlace& own, std::span<const CodeAddress> frames,
                                    Symbols& symbols) {
  std::vector<std::string> callers;
  bool is_past_own = false;
  for (const CodeAddress frame : frames) {
    if (symbols.library_of(frame.object) != Library::none) {
      if (is_past_own) break;
      continue;
    }
    for (const SourcePlace& place : symbols.places_of(frame)) {
      if (is_past_own && place.line && place.file && !is_system_source(*place.file))
        callers.push_back(caller_text(place));
      if (callers.size() == most_named_callers) return callers;
      is_past_own = is_past_own || (place.line == own.line && place.file == own.file);
    }
  }
  return callers;
}

/// Without lines, the calls themselves tell large blocks apart.
std::vector<std::string> calls_without_lines(std::span<const CodeAddress> frames, Symbols& symbols) {
  std::vector<std::string> calls;
  for (const CodeAddress frame : frames) {
    if (symbols.library_of(frame.object) == Library::none)
      calls.push_back(text("{}+{:#x}", symbols.file_name_of(frame.object), frame.offset));
    if (calls.size() == most_named_callers) break;
  }
  return calls;
}

SourcePlace place_of_site(const SiteOrigin& origin, const CallStacks& stacks, Symbols& symbols) {
  if (origin.line > 0) return {.function = origin.name, .file = origin.file, .line = origin.line};
  if (origin.variable.object != no_object) return symbols.declaration_of(origin.variable);
  if (origin.stack == unknown_stack)
    return {.function = origin.name.empty() ? "unknown caller" : origin.name};
  return symbols.users_place(stacks.frames_of(origin.stack));
}

using SitesByCallers = std::map<std::vector<std::string>, std::vector<SiteId>>;

/// With as many callers as it takes to tell it from the line's other rows.
std::string name_with_callers(std::string name, const std::vector<std::string>& callers,
                              const SitesByCallers& all) {
  for (std::size_t depth = 0; depth < callers.size(); ++depth) {
    const auto is_alike = [&](const auto& other) {
      return other.first.size() >= depth &&
             std::ranges::equal(std::span(callers).first(depth), std::span(other.first).first(depth));
    };
    if (std::ranges::count_if(all, is_alike) == 1) break;
    name = text("{}, from {}", name, callers[depth]);
  }
  return name;
}

}  // namespace

std::vector<NamedSites> name_sites(const AllocationSites& sites, std::span<const SiteId> ids,
                                   const CallStacks& stacks, Symbols& symbols) {
  using Line = std::tuple<Allocation::Kind, std::string, int, std::uint64_t>;
  std::map<Line, std::pair<SourcePlace, SitesByCallers>> lines;
  for (const SiteId id : ids) {
    const SiteOrigin& origin = *sites[id].origin;
    SourcePlace place = place_of_site(origin, stacks, symbols);
    std::vector<std::string> callers;
    if (sites[id].largest_block_bytes >= large_block_bytes) {
      const std::span<const CodeAddress> frames = stacks.frames_of(origin.stack);
      callers = place.line ? callers_of(place, frames, symbols) : calls_without_lines(frames, symbols);
    }
    const Line line{origin.kind, place.line ? place.file.value_or("") : place.object + place.function,
                    place.line.value_or(0), origin.detail + origin.variable.offset};
    lines.try_emplace(line, std::move(place), SitesByCallers()).first->second.second[callers].push_back(id);
  }
  std::vector<NamedSites> rows;
  for (const auto& entry : lines) {
    const auto& [place, by_callers] = entry.second;
    for (const auto& [callers, members] : by_callers) {
      rows.push_back({place, members});
      rows.back().place.function = name_with_callers(place.function, callers, by_callers);
    }
  }
  return rows;
}

}  // namespace numawise

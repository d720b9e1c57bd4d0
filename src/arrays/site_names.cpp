#include "arrays/site_names.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "symbols/names.hpp"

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
  if (origin.variable.object != no_object) {
    if (symbols.library_of(origin.variable.object) == Library::none)
      return symbols.declaration_of(origin.variable);
    return {.function = readable_name(origin.name), .object = symbols.file_name_of(origin.variable.object)};
  }
  if (origin.stack == unknown_stack)
    return {.function = origin.name.empty() ? "unknown caller" : origin.name};
  return place_of_stack(stacks.frames_of(origin.stack), symbols);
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

/// Unpacking the C library's debug information alone takes a tenth of a second.
SourcePlace place_of_stack(std::span<const CodeAddress> frames, Symbols& symbols) {
  const auto library_of = [&](CodeAddress frame) { return symbols.library_of(frame.object); };
  if (std::ranges::find(frames, Library::none, library_of) != frames.end()) {
    const SourcePlace place = symbols.users_place(frames);
    return place.file && is_system_source(*place.file) ? SourcePlace{place.function, place.object} : place;
  }
  const auto caller = std::ranges::find_if(frames, [&](CodeAddress frame) {
    return library_of(frame) != Library::c_library && library_of(frame) != Library::allocator;
  });
  const CodeAddress named = caller != frames.end() ? *caller : frames.front();
  return {symbols.function_name(named), symbols.file_name_of(named.object)};
}

std::vector<NamedSites> name_sites(const AllocationSites& sites, std::span<const SiteId> ids,
                                   const CallStacks& stacks, Symbols& symbols) {
  using Line = std::tuple<Allocation::Kind, std::string, int, std::uint64_t>;
  std::map<Line, std::pair<SourcePlace, SitesByCallers>> lines;
  // Declarations are sought first in the parts of the debug information that have been read.
  std::vector<SiteId> variables_last(ids.begin(), ids.end());
  std::ranges::stable_partition(variables_last,
                                [&](SiteId id) { return sites[id].origin->variable.object == no_object; });
  for (const SiteId id : variables_last) {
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

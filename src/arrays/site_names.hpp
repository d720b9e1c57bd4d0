#pragma once

#include "arrays/allocation_sites.hpp"

namespace numawise {

/// The sites that make one row.
struct NamedSites {
  SourcePlace place{};  ///< Its function is the row's name.
  std::vector<SiteId> sites{};
};

/// The user's own line, or else only a function. The stack is not empty.
SourcePlace place_of_stack(std::span<const CodeAddress> frames, Symbols& symbols);

/// Groups sites by the user's line. Large blocks from one line stay apart if it was called from different
/// places, as a program's own allocating function is, and their names then say from where.
std::vector<NamedSites> name_sites(const AllocationSites& sites, std::span<const SiteId> ids,
                                   const CallStacks& stacks, Symbols& symbols);

}  // namespace numawise

#pragma once

#include <cstddef>
#include <span>

namespace numawise {

/// Reads what pull_pages() needs to know about the machine. Call it once before, outside a signal handler.
void prepare_pulling();

/// Moves whole pages to the memory nearest the calling thread, and counts them. Returns 0 or an errno; pages
/// that the kernel will not move, such as those shared with a child, stay without one. Safe in a signal
/// handler.
int pull_pages(std::span<std::byte> pages);

}  // namespace numawise

#pragma once

#include "symbols/object_file.hpp"

namespace numawise {

/// The separate debug file of the object at `path`, by its build id or its .gnu_debuglink, where gdb looks:
/// beside the object, and below /usr/lib/debug and the directories in NUMAWISE_DEBUG_PATH.
OpenElf find_debug_file(ElfFile& object, const std::string& path);

/// Asks the servers in DEBUGINFOD_URLS, but only if NUMAWISE_DEBUGINFOD is 1: distributions set the former
/// for everybody.
OpenElf fetch_debug_file(ElfFile& object);
bool wants_debuginfod();
/// Null unless it is wanted and installed.
void* debuginfod_library();

}  // namespace numawise

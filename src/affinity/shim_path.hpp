#pragma once

#include <string>

namespace numawise {

/// The installed pinning library, by a path that LD_PRELOAD can hold. That splits at blanks and colons, so a
/// library under such a path is reached through a link in a directory of this user's. The link stays, since
/// the command's children need it for as long as they start programs.
std::string preloadable_shim_path();

}  // namespace numawise

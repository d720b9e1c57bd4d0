#pragma once

#include <string>

namespace numawise {

/// Bytes that are not UTF-8 become U+FFFD, as they do in JSON. The kernel cuts a thread's name even inside a
/// letter, and the names of files and regions may be in any encoding.
std::string valid_utf8(std::string bytes);

}  // namespace numawise

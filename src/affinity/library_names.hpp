#pragma once

#include <string>
#include <string_view>

namespace numawise {

/// The part of a library's file name that survives an update, for --worker: libfoo for libfoo-32a4b2a6.so.1.
std::string library_stem(std::string_view file_name);

/// The first of `starts`, which are joined by colons, that the file name begins with; empty if none.
std::string matching_start(std::string_view file_name, std::string_view starts);

}  // namespace numawise

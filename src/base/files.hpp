#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"

namespace numawise {

/// The file's bytes, or null with errno set; EFBIG if there are more than `limit_bytes`.
std::optional<std::string> try_read_file(const std::string& path, std::size_t limit_bytes);

/// The names in a directory, sorted; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

/// What follows the last slash.
std::string_view base_name(std::string_view path);

/// Writes everything or throws. `name` says in the error where the bytes were going.
void write_all(int descriptor, std::string_view bytes, std::string_view name);

/// Throws unless replace_file() has the rights that it needs. Leaves nothing behind.
void check_replaceable(const std::string& path);

/// Afterwards the file holds either all of `bytes` or what it held before. A symbolic link is followed, and
/// a device or pipe is written in place.
void replace_file(const std::string& path, std::string_view bytes);

/// replace_file(), for a file that is then appended to.
Descriptor start_file(const std::string& path, std::string_view bytes);

/// `relative` below the tree that holds the running program in its bin directory.
std::string installed_path(std::string_view relative);

/// Whether it belongs to this user and is closed to all others, who could otherwise plant files there.
bool is_private_directory(const std::string& path);

/// A directory of this name below XDG_CACHE_HOME or ~/.cache, made if need be. Null unless it is private.
std::optional<std::string> private_cache_directory(std::string_view name);

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment_value(const char* name);

}  // namespace numawise

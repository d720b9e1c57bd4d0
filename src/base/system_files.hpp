#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/id_set.hpp"

// Every read of /sys and /proc goes through here, so that NUMAWISE_SYSROOT can put a recorded or made-up
// tree in their place. Paths are absolute. A file that is absent or unreadable gives null.
namespace numawise {

std::string system_path(std::string_view path);

/// Without the blanks around it.
std::optional<std::string> read_system_text(std::string_view path);
std::optional<std::int64_t> read_system_number(std::string_view path);
std::optional<IdSet> read_system_ids(std::string_view path);
std::vector<std::string> list_system_directory(std::string_view path);

/// What follows `key` in files like meminfo, status and memory.stat, where a line is "key: value" or
/// "key value", perhaps behind "Node 0 ".
std::optional<std::string_view> field_text(std::string_view table, std::string_view key);
/// The same as a number; one given in kB comes back in bytes.
std::optional<std::uint64_t> field_number(std::string_view table, std::string_view key);

}  // namespace numawise

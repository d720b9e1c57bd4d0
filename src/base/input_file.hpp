#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace numawise {

/// How much of a file is read before it is judged.
constexpr std::size_t head_bytes = 65'536;

/// Throws if a file that begins so is of the wrong kind. It may also lower the limit for that file.
using HeadCheck = std::function<void(std::string_view head, std::size_t& limit_bytes)>;

/// try_read_file() for a file that a user names, which may be the wrong one, huge or endless. If it is longer
/// than `head_bytes`, the rest is read only after `check` has passed its head, and not if its size is known
/// to be past the limit.
std::optional<std::string> try_read_input(const std::string& path, std::size_t limit_bytes,
                                          const HeadCheck& check);

}  // namespace numawise

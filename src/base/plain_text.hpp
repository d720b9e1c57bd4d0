#pragma once

#include <string>
#include <string_view>

namespace numawise {

/// Takes UTF-8 or UTF-16, with or without a byte-order mark, and any line ending. Gives UTF-8 whose lines end
/// in a newline, with blanks for no-break spaces.
std::string to_plain_utf8(std::string_view bytes);

}  // namespace numawise

#pragma once

#include <fmt/format.h>

#include <string>

namespace numawise {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

/// fmt::format with its body in one object file. fmt is used header-only, because its shared library would
/// bring the shared libstdc++ back into every program; calling fmt::format directly would then compile
/// all of fmt in each source file.
template <typename... Args>
std::string text(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
#if FMT_VERSION >= 100000
  return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else
  return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

}  // namespace numawise

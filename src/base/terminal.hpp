#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstddef>
#include <optional>

namespace numawise {

/// Null if the descriptor is no terminal. One that does not know its size is taken to have 80.
inline std::optional<std::size_t> terminal_columns(int descriptor = STDOUT_FILENO) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace numawise

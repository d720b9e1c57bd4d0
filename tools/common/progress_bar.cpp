#include "common/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/files.hpp"
#include "base/format.hpp"
#include "report/plot_scale.hpp"

namespace numawise {
namespace {

constexpr const char* erase_line = "\r\033[K";

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress progress_bar(const Tool& tool) {
  if (isatty(STDERR_FILENO) == 0 || environment_value("TERM") == "dumb" || tool.shared.is_quiet) return {};
  return [](std::size_t done, std::size_t planned, const std::string& label) {
    std::fputs(erase_line, stderr);
    if (done == planned) return;
    constexpr std::size_t bar_columns = 24;
    const std::string line = text("[{:-<{}}] {}/{} {}", std::string(done * bar_columns / planned, '#'),
                                  bar_columns, done, planned, label);
    // A line that wraps cannot be rewritten.
    std::fputs(fitted(line, terminal_columns() - 1).c_str(), stderr);
  };
}

}  // namespace numawise

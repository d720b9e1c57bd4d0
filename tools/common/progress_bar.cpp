#include "common/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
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

ProgressBar::ProgressBar(const Tool& tool, std::size_t steps)
    : steps_(std::max<std::size_t>(steps, 1)),
      is_wanted_(isatty(STDERR_FILENO) != 0 && environment_value("TERM") != "dumb" && !tool.shared.is_quiet) {
}

void ProgressBar::show(std::size_t steps_done, const std::string& label) {
  if (!is_wanted_) return;
  constexpr std::size_t bar_columns = 24;
  const std::string line = text("[{:-<{}}] {}/{} {}", std::string(steps_done * bar_columns / steps_, '#'),
                                bar_columns, steps_done, steps_, label);
  // A line that wraps cannot be rewritten.
  std::fputs((erase_line + fitted(line, terminal_columns() - 1)).c_str(), stderr);
  is_shown_ = true;
}

void ProgressBar::clear() {
  if (is_shown_) std::fputs(erase_line, stderr);
  is_shown_ = false;
}

}  // namespace numawise

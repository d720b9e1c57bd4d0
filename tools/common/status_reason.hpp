#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/tool.hpp"

namespace numawise {

/// Whether whoever reads stderr has the report before them too, as on a terminal or after 2>&1.
inline bool is_report_beside_stderr(const Tool& tool) {
  struct stat out {};
  struct stat error {};
  return tool.shared.output.value_or("-") == "-" && fstat(STDOUT_FILENO, &out) == 0 &&
         fstat(STDERR_FILENO, &error) == 0 && out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

/// For a status that a report explains: returns it, having said why on stderr if the report went elsewhere.
/// A job's log then shows what failed the job. -q does not silence it.
inline int status_because(const Tool& tool, int status, const std::vector<std::string>& reasons) {
  if (status == 0 || is_report_beside_stderr(tool)) return status;
  constexpr std::size_t most_said = 10;
  std::string lines;
  for (std::size_t i = 0; i < reasons.size() && i <= most_said; ++i) {
    lines +=
        text("{}: exit status {}: {}\n", tool.name(), status,
             i < most_said ? printable(reasons[i]) : text("{} more are in the report", reasons.size() - i));
  }
  std::fputs(lines.c_str(), stderr);
  return status;
}

}  // namespace numawise

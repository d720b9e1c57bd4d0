#pragma once

#include <cstddef>
#include <string>

#include "common/tool.hpp"
#include "measure/runner.hpp"

namespace numawise {

/// One line on stderr that is rewritten in place. It shows only on a terminal, and not under -q.
Progress progress_bar(const Tool& tool);

/// OLD. One line on stderr that is rewritten in place. It shows only on a terminal, and not under -q.
class ProgressBar {
 public:
  ProgressBar(const Tool& tool, std::size_t steps);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// `label` names the step that begins now.
  void show(std::size_t steps_done, const std::string& label);
  /// Call it before anything else is printed.
  void clear();

 private:
  std::size_t steps_;
  bool is_wanted_;
  bool is_shown_ = false;
};

}  // namespace numawise

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace numawise {

struct ScreenSpan {
  enum class Tone { plain, faint, title, selected, busy, warning };

  std::string text;  ///< ASCII.
  Tone tone = Tone::plain;
};
using ScreenRow = std::vector<ScreenSpan>;

struct ScreenSize {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

enum class Key { up, down, page_up, page_down, enter, back, tab, quit, other };

/// The whole terminal, through ncurses. It is as before when this object is gone, and also after a crash or
/// while the process is stopped. There can be only one.
class Terminal {
 public:
  /// Throws if standard input and output are no terminal that can show a screen.
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  /// Asks the terminal again, so call it after a SIGWINCH.
  ScreenSize size();
  /// What does not fit is cut off.
  void show(const std::vector<ScreenRow>& rows);
  /// Null if none is waiting.
  std::optional<Key> next_key();

 private:
  void* window_ = nullptr;
  ScreenSize size_;
};

}  // namespace numawise

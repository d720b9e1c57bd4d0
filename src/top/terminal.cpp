#include "top/terminal.hpp"

#include <dlfcn.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

// Linking to ncurses would slow down every start of perfctr, so it is loaded here. The few declarations of
// its ABI 6 are repeated, so that building needs no headers of it.
namespace numawise {
namespace {

constexpr int curses_error = -1;
constexpr int curses_key_down = 0402;
constexpr int curses_key_up = 0403;
constexpr int curses_key_left = 0404;
constexpr int curses_key_right = 0405;
constexpr int curses_key_backspace = 0407;
constexpr int curses_key_next_page = 0522;
constexpr int curses_key_previous_page = 0523;
constexpr int curses_key_enter = 0527;
constexpr unsigned curses_reverse = 1U << 18U;
constexpr unsigned curses_dim = 1U << 20U;
constexpr unsigned curses_bold = 1U << 21U;
/// Each is also the number of its pair with the terminal's own background.
constexpr short curses_red = 1;
constexpr short curses_green = 2;

void* curses_library() {
  static void* const library = dlopen("libncursesw.so.6", RTLD_NOW | RTLD_LOCAL);
  return library;
}

template <typename Result = int, typename... Parameters>
Result call_curses(const char* function, Parameters... arguments) {
  return reinterpret_cast<Result (*)(Parameters...)>(dlsym(curses_library(), function))(arguments...);
}

/// Looked up beforehand, since a signal handler may not call dlsym.
int (*end_curses)() = nullptr;

void restore_and_crash(int signal) {
  end_curses();  // NOLINT(bugprone-signal-handler): ncurses' own handlers call it too.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void set_tone(void* window, ScreenSpan::Tone tone) {
  using Tone = ScreenSpan::Tone;
  const unsigned attributes = tone == Tone::faint                            ? curses_dim
                              : tone == Tone::selected                       ? curses_reverse
                              : tone == Tone::title || tone == Tone::warning ? curses_bold
                                                                             : 0;
  const short pair = tone == Tone::warning ? curses_red : tone == Tone::busy ? curses_green : short{0};
  call_curses("wattr_set", window, attributes, pair, nullptr);
}

}  // namespace

Terminal::Terminal() {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)
    throw Error("--top needs a terminal", "over ssh add -t; in a script, use perfctr --jobs or pin --status");
  if (curses_library() == nullptr) {
    throw Error(text("--top cannot load ncurses: {}", dlerror()),
                "install libncursesw6 (Debian) or ncurses-libs (RHEL)");
  }
  int status = 0;
  if (call_curses("setupterm", nullptr, STDOUT_FILENO, &status) == curses_error ||
      call_curses<const char*>("tigetstr", "cup") == nullptr) {
    throw Error(
        text("a terminal of the type {} cannot show --top", quote(environment_value("TERM").value_or(""))),
        "set TERM to one that this machine knows, such as xterm");
  }
  end_curses = reinterpret_cast<int (*)()>(dlsym(curses_library(), "endwin"));
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) std::signal(signal, restore_and_crash);
  window_ = call_curses<void*>("initscr");
  call_curses("cbreak");
  call_curses("noecho");
  call_curses("curs_set", 0);
  call_curses("keypad", window_, true);
  call_curses("nodelay", window_, true);
  call_curses("set_escdelay", 50);
  if (environment_value("NO_COLOR") || call_curses("start_color") == curses_error) return;
  call_curses("use_default_colors");
  for (const short colour : {curses_red, curses_green}) call_curses("init_pair", colour, colour, short{-1});
}

Terminal::~Terminal() { end_curses(); }

ScreenSize Terminal::size() {
  winsize now{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &now) == 0 && now.ws_col > 0 && now.ws_row > 0 &&
      (now.ws_col != size_.columns || now.ws_row != size_.rows))
    call_curses("resizeterm", int{now.ws_row}, int{now.ws_col});
  size_ = {static_cast<std::size_t>(call_curses("getmaxx", window_)),
           static_cast<std::size_t>(call_curses("getmaxy", window_))};
  return size_;
}

void Terminal::show(const std::vector<ScreenRow>& rows) {
  call_curses("werase", window_);
  for (std::size_t y = 0; y < std::min(rows.size(), size_.rows); ++y) {
    call_curses("wmove", window_, static_cast<int>(y), 0);
    std::size_t room = size_.columns;
    for (const ScreenSpan& span : rows[y]) {
      const std::size_t length = std::min(room, span.text.size());
      set_tone(window_, span.tone);
      if (length > 0) call_curses("waddnstr", window_, span.text.c_str(), static_cast<int>(length));
      room -= length;
    }
  }
  call_curses("wrefresh", window_);
}

std::optional<Key> Terminal::next_key() {
  constexpr int escape = 27;
  switch (call_curses("wgetch", window_)) {
    case curses_error: return std::nullopt;
    case curses_key_up:
    case 'k': return Key::up;
    case curses_key_down:
    case 'j': return Key::down;
    case curses_key_previous_page: return Key::page_up;
    case curses_key_next_page:
    case ' ': return Key::page_down;
    case curses_key_enter:
    case curses_key_right:
    case '\r':
    case '\n': return Key::enter;
    case curses_key_left:
    case curses_key_backspace:
    case escape: return Key::back;
    case '\t': return Key::tab;
    case 'q':
    case 'Q': return Key::quit;
    default: return Key::other;
  }
}

}  // namespace numawise

#include "top/top.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>

#include "affinity/child.hpp"
#include "affinity/observe.hpp"
#include "affinity/placement_report.hpp"
#include "affinity/thread_records.hpp"
#include "base/format.hpp"
#include "base/system_files.hpp"
#include "top/screens.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

/// What pin --status says of one process, kept up to date.
class ProcessDetails {
 public:
  explicit ProcessDetails(pid_t thread)
      : process_(static_cast<pid_t>(
            field_number(read_system_text(text("/proc/{}/status", thread)).value_or(""), "Tgid")
                .value_or(thread))),
        title_(text("Threads and pages of process {}", process_)) {}

  void look(const Topology& topology) {
    if (read_threads(process_).empty()) {
      title_ = text("Process {} has ended", process_);
      return;
    }
    watcher_.look({process_}, false);
    ObservedPlacement observed = watcher_.observed();
    observed.is_running = true;
    add_planned_placement(observed, read_pin_request(process_), read_thread_records_of(process_));
    std::vector<PlacementFinding> findings = placement_findings(observed, topology);
    Report report = placement_report({topology, std::move(observed), std::move(findings)});
    // The threads may fill many screens, so the pages and the findings come first.
    std::rotate(report.blocks.begin(), report.blocks.begin() + 1, report.blocks.end());
    report_ = to_text(report);
  }

  void scroll(std::ptrdiff_t lines) {
    first_line_ = static_cast<std::size_t>(
        std::max<std::ptrdiff_t>(0, static_cast<std::ptrdiff_t>(first_line_) + lines));
  }
  std::vector<ScreenRow> screen(ScreenSize size) { return text_screen(title_, report_, first_line_, size); }

 private:
  pid_t process_;
  std::string title_;
  ProcessWatcher watcher_{false};
  std::string report_;
  std::size_t first_line_ = 0;
};

class TopSession {
 public:
  explicit TopSession(const std::vector<std::string>& job_patterns) : watch_(topology_, job_patterns) {}

  void look() {
    activity_ = watch_.look();
    if (details_) details_->look(topology_);
    make_list();
  }

  void draw() {
    const ScreenSize size = terminal_.size();
    if (!activity_) return;
    const auto chosen = selected_key_.empty() ? std::nullopt : std::optional(selected_);
    terminal_.show(details_ ? details_->screen(size)
                            : overview_screen(topology_, *activity_, list_, chosen, size));
  }

  /// False if the user quits.
  bool handle_keys() {
    while (const std::optional<Key> key = terminal_.next_key()) {
      if (key == Key::quit) return false;
      if (activity_) handle(*key);
    }
    return true;
  }

 private:
  void handle(Key key) {
    constexpr std::ptrdiff_t page = 10;
    const std::ptrdiff_t step = key == Key::up          ? -1
                                : key == Key::down      ? 1
                                : key == Key::page_up   ? -page
                                : key == Key::page_down ? page
                                                        : 0;
    if (details_) {
      details_->scroll(step);
      if (key == Key::enter || key == Key::back) details_ = nullptr;
    } else if (key == Key::tab) {
      wants_jobs_ = !shows_jobs();
      make_list();
    } else if (!list_.entries.empty()) {
      const auto last = static_cast<std::ptrdiff_t>(list_.entries.size()) - 1;
      selected_ = static_cast<std::size_t>(
          std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(selected_) + step, 0, last));
      const OwnerList::Entry& entry = list_.entries[selected_];
      if (step != 0) selected_key_ = entry.key;
      if (key != Key::enter || !entry.process) return;
      details_ = std::make_unique<ProcessDetails>(*entry.process);
      details_->look(topology_);
    }
  }

  [[nodiscard]] bool shows_jobs() const { return wants_jobs_.value_or(!activity_->jobs.jobs.empty()); }

  /// An entry keeps its letter, and the selection, for as long as it is listed.
  void make_list() {
    list_ = shows_jobs() ? list_of_jobs(*activity_) : list_of_processes(*activity_);
    std::string unused = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const std::map<std::string, char> before = std::exchange(letters_, {});
    for (const OwnerList::Entry& entry : list_.entries) {
      if (before.contains(entry.key)) std::erase(unused, letters_[entry.key] = before.at(entry.key));
    }
    selected_ = 0;
    for (std::size_t i = 0; i < list_.entries.size(); ++i) {
      OwnerList::Entry& entry = list_.entries[i];
      if (!unused.empty() && letters_.try_emplace(entry.key, unused.front()).second) unused.erase(0, 1);
      if (letters_.contains(entry.key)) entry.letter = letters_.at(entry.key);
      if (entry.key == selected_key_) selected_ = i;
    }
  }

  const Topology topology_ = load_topology({});
  Terminal terminal_;
  ActivityWatch watch_;
  std::optional<Activity> activity_;
  OwnerList list_;
  std::optional<bool> wants_jobs_;
  std::map<std::string, char> letters_;
  std::size_t selected_ = 0;
  std::string selected_key_;
  std::unique_ptr<ProcessDetails> details_;
};

/// Returns the signal that ended it, or 0.
int run_session(const std::vector<std::string>& job_patterns, double interval_seconds) {
  constexpr double first_look_seconds = 0.3;
  EventLoop loop;
  int ending = 0;
  // Blocked before the terminal changes. ncurses itself restores it while the process is stopped.
  loop.on_signals(signal_set({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU}),
                  [&](const signalfd_siginfo& signal) {
                    ending = static_cast<int>(signal.ssi_signo);
                    loop.stop();
                  });
  TopSession session(job_patterns);
  const auto look = [&] {
    session.look();
    session.draw();
  };
  loop.every(interval_seconds, look).restart(std::min(interval_seconds, first_look_seconds));
  loop.on_signal(SIGWINCH, [&](const signalfd_siginfo&) { session.draw(); });
  const Descriptor keyboard(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  loop.on_readable(keyboard, [&] {
    pollfd state{keyboard.get(), POLLIN, 0};
    const bool is_gone = poll(&state, 1, 0) > 0 && (state.revents & (POLLHUP | POLLERR)) != 0;
    is_gone || !session.handle_keys() ? loop.stop() : session.draw();
  });
  loop.run();
  return ending;
}

}  // namespace

int show_top(const std::vector<std::string>& job_patterns, double interval_seconds) {
  const int signal = run_session(job_patterns, interval_seconds);
  // Ctrl-C is a usual way to quit.
  return signal == 0 || signal == SIGINT ? 0 : mirror_exit(W_EXITCODE(0, signal));
}

}  // namespace numawise

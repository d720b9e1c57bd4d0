#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "affinity/signal_relay.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// A report is a signal's number, or this as the answer to a question.
constexpr int nothing_more_to_report = 0;

/// A signal for the launcher, sent by its name, must not reach the detector too: it would not be passed on.
void rename_detector(const Command& command) {
  const std::string name = "signal-witness";
  prctl(PR_SET_NAME, name.c_str());
  const std::string stat = try_read_file("/proc/self/stat", 4096).value_or("");
  prctl(PR_SET_DUMPABLE, 0);  // Hides /proc/PID/exe, by which pidof and killall search too.
  const std::vector<std::string_view> fields = words(std::string_view(stat).substr(stat.rfind(')') + 1));
  constexpr std::size_t arguments_field = 48 - 3;  // As proc(5) numbers them, less those up to the name.
  if (fields.size() <= arguments_field + 1) return;
  const std::uintptr_t start = to_unsigned(fields[arguments_field]).value_or(0);
  const std::uintptr_t end = to_unsigned(fields[arguments_field + 1]).value_or(0);
  const auto own_name = reinterpret_cast<std::uintptr_t>(program_invocation_name);
  if (own_name < start || own_name >= end) return;
  char* const arguments = program_invocation_name - (own_name - start);
  std::fill_n(arguments, end - start, '\0');
  const std::string line = join(command, " ");
  const bool has_room = name.size() + 1 + line.size() < end - start;
  (has_room ? name + " " + line : line).copy(arguments, end - start - 1);
}

[[noreturn]] void report_signals(int socket, pid_t parent, const sigset_t& all) {
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  const auto report = [&](int number) { send(socket, &number, sizeof number, MSG_NOSIGNAL); };
  while (signals >= 0) {
    std::array<pollfd, 2> sources{{{socket, POLLIN, 0}, {signals, POLLIN, 0}}};
    poll(sources.data(), sources.size(), -1);
    const bool is_asked = sources[0].revents != 0;
    char question = 0;
    if (is_asked && recv(socket, &question, 1, 0) != 1) break;
    for (signalfd_siginfo signal{}; read(signals, &signal, sizeof signal) == sizeof signal;) {
      if (static_cast<pid_t>(signal.ssi_pid) != parent) report(static_cast<int>(signal.ssi_signo));
    }
    if (is_asked) report(nothing_more_to_report);
  }
  _exit(0);
}

}  // namespace

SignalDetector::SignalDetector(Group group, const Command& command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  Descriptor own_end(ends[0]);
  const Descriptor its_end(ends[1]);
  sigset_t all{};
  sigset_t mask_before{};
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &mask_before);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ == 0) {
    own_end.close();
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // While it is stopped, it would not see the socket close.
    rename_detector(command);
    report_signals(its_end.get(), parent, all);
  }
  sigprocmask(SIG_SETMASK, &mask_before, nullptr);
  if (pid_ < 0) return;
  if (group == Group::own) setpgid(pid_, pid_);
  socket_ = std::move(own_end);
}

void SignalDetector::end() {
  // If it has ended by itself, whoever reaps orphans may have freed its id.
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = -1;
  if (pid_ > 0) kill(pid_, SIGKILL);
  socket_.close();
}

SignalDetector::~SignalDetector() {
  end();
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
}

bool SignalDetector::await_report() const {
  // Count tries, not seconds: the clock goes on while a job is suspended.
  constexpr int tries = 200;
  constexpr int try_ms = 50;
  for (int left = tries; left > 0; --left) {
    pollfd source{socket_.get(), POLLIN, 0};
    if (poll(&source, 1, try_ms) > 0) return true;
    siginfo_t state{};
    waitid(P_PID, static_cast<id_t>(pid_), &state, WSTOPPED | WNOHANG | WNOWAIT);
    if (state.si_pid == pid_) kill(pid_, SIGCONT);
  }
  return false;
}

std::vector<int> SignalDetector::take_signals() {
  std::vector<int> signals;
  if (!socket_) return signals;
  send(socket_.get(), "?", 1, MSG_NOSIGNAL);
  int report = nothing_more_to_report;
  while (await_report() && recv(socket_.get(), &report, sizeof report, 0) == sizeof report) {
    if (report == nothing_more_to_report) return signals;
    signals.push_back(report);
  }
  socket_.close();
  return signals;
}

}  // namespace numawise

#include "measure/interruption.hpp"

#include <pthread.h>

#include <system_error>

#include "base/error.hpp"
#include "base/format.hpp"

namespace numawise {

Interruption::Interruption(std::function<void()> save_results) {
  sigemptyset(&watched_);
  sigaddset(&watched_, SIGINT);
  sigaddset(&watched_, SIGTERM);
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&watched_, SIGHUP);  // Else the user ran nohup.
  pthread_sigmask(SIG_BLOCK, &watched_, &mask_before_);
  try {
    watcher_ = std::thread([this, save = std::move(save_results)] {
      int received = 0;
      if (sigwait(&watched_, &received) != 0 || is_closing_) return;
      save();
      // A shell stops a loop only if its command died of the signal.
      std::signal(received, SIG_DFL);
      pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
      std::raise(received);
    });
  } catch (const std::system_error& error) {
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    throw Error(text("cannot start a thread: {}", error.what()), "raise ulimit -u");
  }
}

Interruption::~Interruption() {
  is_closing_ = true;
  pthread_kill(watcher_.native_handle(), SIGINT);
  watcher_.join();
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
}

}  // namespace numawise

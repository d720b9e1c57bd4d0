#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
#endif

namespace {

constexpr unsigned seconds_for_a_test = 300;

/// Aborts, since Catch then names the test.
void stop_at_time_limit(int /*signal*/) {
  constexpr std::string_view message = "This test has run out of time:\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  std::abort();
}

struct TimeLimit : Listener {
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& test) override {
    Listener::testCaseStarting(test);
    std::signal(SIGALRM, stop_at_time_limit);
    alarm(seconds_for_a_test);
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(TimeLimit)

// NOLINTNEXTLINE(bugprone-exception-escape): an exception from Catch itself may end the run.
int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  return Catch::Session().run(argc, argv);
}

#include <array>
#include <chrono>
#include <thread>

#include "affinity/event_loop.hpp"
#include "test.hpp"

namespace numawise {

TEST_CASE("timers that are due together run in the order of their adding, and none after stop") {
  EventLoop loop;
  std::string calls;
  loop.after(0, [&] { calls += "a"; });
  loop.after(-1, [&] {
    calls += "b";
    loop.stop();
  });
  loop.after(-2, [&] { calls += "c"; });
  CHECK(loop.run() == 0);
  CHECK(calls == "ab");
}

TEST_CASE("a late interval timer skips what it has missed, and keeps its rhythm") {
  EventLoop loop;
  int calls = 0;
  const EventLoop::Timer& timer = loop.every(0.01, [&] { ++calls; });
  const double first = timer.due;
  std::this_thread::sleep_for(std::chrono::milliseconds(55));
  loop.after(0, [&] { loop.stop(); });
  loop.run();
  CHECK(calls == 1);
  const double periods = (timer.due - first) / 0.01;
  CHECK(periods > 4.9);
  CHECK(std::abs(periods - std::round(periods)) < 1e-3);
}

TEST_CASE("one loop serves signals, then descriptors, then timers") {
  sigset_t mask_before{};
  sigprocmask(SIG_BLOCK, nullptr, &mask_before);
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  Descriptor input(ends[0]);
  const Descriptor output(ends[1]);
  REQUIRE(write(output.get(), "x", 1) == 1);

  EventLoop loop;
  std::string calls;
  loop.after(0, [&] {
    calls += "timer";
    raise(SIGTERM);
  });
  loop.on_readable(input, [&] {
    calls += "descriptor ";
    input.close();
  });
  loop.on_signal(SIGUSR1, [&](const auto&) { calls += "signal "; });
  loop.stop_on_interrupt();
  raise(SIGUSR1);
  CHECK(loop.run() == SIGTERM);
  CHECK(calls == "signal descriptor timer");
  sigprocmask(SIG_SETMASK, &mask_before, nullptr);
}

}  // namespace numawise

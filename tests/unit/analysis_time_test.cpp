#include "analysis/time_findings.hpp"
#include "property.hpp"
#include "test.hpp"

namespace numawise {
namespace {

constexpr double window_seconds = 0.02;

/// `fill` gets the number of the window and of the thread, and a span without any time.
template <typename Fill>
TimeLedger ledger_of(int windows, int threads, Fill fill) {
  TimeLedger ledger(0);
  for (int step = 0; step < windows; ++step) {
    ProcessWindow window{.name = "app", .has_ended = step == windows - 1};
    for (int thread = 0; thread < threads; ++thread) {
      ThreadSpan span{.thread = static_cast<std::size_t>(thread),
                      .is_main = thread == 0,
                      .from = step * window_seconds,
                      .to = (step + 1) * window_seconds,
                      .has_ended = window.has_ended};
      fill(step, thread, span);
      window.spans.push_back(span);
      window.tids.push_back(thread);
    }
    ledger.add({&window, 1});
  }
  return ledger;
}

void work_for(ThreadSpan& span, double share) {
  span.own[TimeKind::work] = share * window_seconds;
  span.idle = (1 - share) * window_seconds;
}

bool has_share(const TimeTotals& totals, TimeKind kind, double share) {
  return std::abs(totals.seconds[kind] / totals.seconds.total() - share) < 1e-6;
}

TEST_CASE("256 threads lose the serial time of one, and the finding gives Amdahl's limit") {
  const TimeTotals totals = ledger_of(100, 256, [](int step, int thread, ThreadSpan& span) {
                              work_for(span, thread == 0 || step >= 25 ? 1 : 0);
                            }).totals();
  CHECK(totals.threads == 256);
  CHECK(has_share(totals, TimeKind::serial, 0.25 * 255 / 256));
  CHECK(has_share(totals, TimeKind::imbalance, 0));
  const std::vector<Finding> findings = time_findings({.totals = totals});
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].kind == Finding::Kind::serial_time);
  CHECK(findings[0].text.find("769.0 times") != std::string::npos);
}

TEST_CASE("Amdahl's limit is left out if waiting for a CPU has stretched the serial time") {
  const TimeTotals totals = ledger_of(100, 2, [](int step, int thread, ThreadSpan& span) {
                              work_for(span, thread == 0 || step >= 80 ? 1 : 0);
                              span.own[TimeKind::preempted] = span.own[TimeKind::work] /= 2;
                            }).totals();
  const std::vector<Finding> findings = time_findings({.totals = totals});
  const auto serial = std::ranges::find(findings, Finding::Kind::serial_time, &Finding::kind);
  REQUIRE(serial != findings.end());
  CHECK(serial->text.find("Amdahl") == std::string::npos);
}

TEST_CASE("a main thread that joins and helpers that sleep do not count") {
  const TimeLedger ledger = ledger_of(100, 67, [](int, int thread, ThreadSpan& span) {
    work_for(span, thread == 0 ? 0 : thread <= 64 ? 1 : 0.001);
    if (thread > 64) span.own[TimeKind::blocked] = std::exchange(span.idle, 0);
  });
  CHECK(ledger.totals().threads == 64);
  CHECK(ledger.totals().seconds[TimeKind::work] == ledger.totals().seconds.total());
  CHECK(ledger.timeline().lanes.size() == 64);
  CHECK(time_findings({.totals = ledger.totals()}).empty());
}

TEST_CASE("workers lose their leader's time in MPI as MPI") {
  const TimeTotals totals = ledger_of(50, 8, [](int, int thread, ThreadSpan& span) {
                              span.is_in_team = true;
                              span.own[TimeKind::work] = 0.6 * window_seconds;
                              (thread == 0 ? span.own[TimeKind::mpi] : span.for_team) = 0.4 * window_seconds;
                              span.led_threads = thread == 0 ? 8 : 0;
                              span.parallel = thread == 0 ? 0.6 * window_seconds : 0;
                            }).totals();
  CHECK(has_share(totals, TimeKind::mpi, 0.4));
  CHECK(time_findings({.totals = totals}).empty());
}

TEST_CASE("threads that take turns are serial") {
  const TimeTotals totals = ledger_of(50, 5, [](int, int thread, ThreadSpan& span) {
                              work_for(span, thread == 0 ? 0 : 0.25);
                            }).totals();
  // Threads that end within a window are not taken to have waited for their turn.
  CHECK(has_share(totals, TimeKind::serial, 0.75 * 49 / 50));
}

TEST_CASE("the timeline of a long run is no larger than that of a short one") {
  const auto timeline = [](int windows) {
    return ledger_of(windows, 2, [](int, int, ThreadSpan& span) { work_for(span, 1); }).timeline();
  };
  const ThreadTimeline longer = timeline(63 * 16);
  CHECK(longer.lanes.at(1).bins == std::string(63 * TimelineLane::letters_per_bin, 'w'));
  CHECK(is_near(longer.bin_seconds, 16 * timeline(63).bin_seconds));
}

TEST_CASE("whatever the clocks say, no kind of time is negative") {
  check_property([] {
    const int threads = draw(1, 4);
    std::vector<ThreadAccount> accounts(static_cast<std::size_t>(threads), ThreadAccount(0));
    const TimeLedger ledger = ledger_of(draw(1, 6), threads, [&](int, int thread, ThreadSpan& span) {
      const auto any = [&] { return span.to * draw(0, 4) / 4; };
      ThreadReading reading{.time = span.to,
                            .is_waiting = draw(0, 1) == 1,
                            .waiting_cpu = any(),
                            .off_cpu = any(),
                            .running = any(),
                            .queued = any(),
                            .leader = static_cast<std::uint32_t>(draw(0, 2)),
                            .team_parallel = any(),
                            .team_single = any(),
                            .team_overhead = any(),
                            .team_stalled = any(),
                            .led_threads = draw(0, 3)};
      for (double& seconds : reading.activities.values) seconds = any();
      SampledTime samples{.all = any(), .placed = any()};
      for (double& seconds : samples.untimed.values) seconds = any();
      const ThreadSpan identity = span;
      span = accounts[identity.thread].advance(reading, samples);
      span.thread = identity.thread;
      span.is_main = thread == 0;
      span.has_ended = identity.has_ended;
    });
    for (const double seconds : ledger.totals().seconds.values) RC_ASSERT(seconds >= -1e-12);
    for (const TimelineLane& lane : ledger.timeline().lanes)
      RC_ASSERT(lane.bins.size() % TimelineLane::letters_per_bin == 0U);
  });
}

}  // namespace
}  // namespace numawise

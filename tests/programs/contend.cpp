// Threads that contend for queues and loops. It exits with 1 unless everything ran exactly once, and is meant
// to be built with ThreadSanitizer: the counters are plain, so a missing ordering shows as a race.
#include <algorithm>
#include <atomic>
#include <numawise/pattern.hpp>
#include <numawise/queues.hpp>
#include <thread>

namespace {

using namespace numawise;
constexpr std::size_t threads = 4;

Domains ring() { return Domains::with_distances({{0, 1, 1, 2}, {1, 0, 2, 1}, {1, 2, 0, 1}, {2, 1, 1, 0}}); }

void on_threads(const std::function<void(std::size_t)>& job) {
  std::vector<std::thread> all;
  for (std::size_t thread = 0; thread < threads; ++thread) all.emplace_back(job, thread);
  for (std::thread& thread : all) thread.join();
}

bool all_are(const std::vector<int>& runs, int wanted) {
  return std::all_of(runs.begin(), runs.end(), [=](int count) { return count == wanted; });
}

/// Every thread both fills and drains, in bursts that make the rings wrap and grow.
bool queues_hold(Steal steal) {
  std::vector<int> runs(40'000);
  std::atomic<std::size_t> done = 0;
  LocalityQueues queues(ring(), steal);
  on_threads([&](std::size_t thread) {
    std::size_t next = thread;
    for (std::size_t round = 0; done < runs.size(); ++round) {
      for (std::size_t i = 0; i < round * 37 % 900 && next < runs.size(); ++i, next += threads) {
        runs[next] = 1;
        queues.enqueue(next, next % 7 < threads ? std::optional(next % 7) : std::nullopt);
      }
      std::size_t blocks[3];
      for (std::size_t i = 0; i < 100; ++i) {
        const std::size_t count = queues.dequeue(thread, blocks, 1 + i % 3);
        for (std::size_t k = 0; k < count; ++k) ++runs[blocks[k]];
        done.fetch_add(count, std::memory_order_relaxed);
      }
      std::this_thread::yield();
    }
  });
  const FetchCounts counts = queues.counts();
  return all_are(runs, 2) && counts.local + counts.global + counts.stolen == runs.size();
}

bool loops_hold(Steal steal) {
  std::vector<int> runs(30'000);
  const Pattern pattern =
      Pattern::array(runs.data(), sizeof(int), {100, 300}, "^1,^1", {{99, -1, -1}, {0, 300}});
  PatternScheduler scheduler(ring(), steal);
  ThreadTeam team;
  for (int round = 0; round < 10; ++round) {
    scheduler.run(team, pattern,
                  [&](std::int64_t i, std::int64_t j) { ++runs[static_cast<std::size_t>(i * 300 + j)]; });
    scheduler.start(Pattern::none({{0, 30'000}}), threads);
    on_threads([&](std::size_t thread) {
      while (const auto chunk = scheduler.next(thread)) {
        for (std::uint64_t n = chunk->begin; n < chunk->end; ++n) ++runs[n];
      }
    });
  }
  return all_are(runs, 20);
}

}  // namespace

int main() try {
  for (const Steal steal : {Steal::nearest, Steal::cyclic, Steal::off}) {
    if (!queues_hold(steal) || !loops_hold(steal)) return 1;
  }
} catch (const std::exception&) {
  return 2;
}

// task_cost WAY: the nanoseconds for each empty task on two threads, filling included.
//   tbb       parallel_for at a grain of 1       own, shared    queues filled in bulk, then drained one by
//   one batches   shared, 16 at a time               concurrent     one thread enqueues while both dequeue
#include <tbb/parallel_for.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <numawise/queues.hpp>
#include <numawise/team.hpp>
#include <numeric>
#include <string>

namespace {

using namespace numawise;
constexpr std::size_t tasks = 100'000;

void empty_task(std::size_t block) { asm volatile("" : : "r"(block)); }

double median_nanoseconds(const std::function<void()>& round) {
  std::array<double, 41> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    round();
    time = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / tasks;
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void with_tbb() {
  const auto body = [](const tbb::blocked_range<std::size_t>& range) { empty_task(range.begin()); };
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, tasks, 1), body, tbb::simple_partitioner());
}

double with_queues(const std::string& way, const std::vector<int>& cpus) {
  const bool is_shared = way == "shared" || way == "batches";
  LocalityQueues queues(is_shared ? Domains::with_distances({{0}})
                                  : Domains::with_distances({{0, 1}, {1, 0}}));
  std::vector<std::size_t> blocks(tasks);
  std::iota(blocks.begin(), blocks.end(), 0);
  ThreadTeam team(cpus);
  std::atomic<bool> is_full = false;
  double result = 0;
  team.run([&](std::size_t member) {
    const std::size_t domain = is_shared ? 0 : member;
    const double time = median_nanoseconds([&] {
      if (way != "concurrent") {
        queues.enqueue(&blocks[member * tasks / 2], tasks / 2, domain);
        team.barrier();
      } else if (member == 0) {
        for (const std::size_t block : blocks) queues.enqueue(block, block % 2);
        is_full = true;
      } else {
        while (!is_full) empty_task(queues.dequeue(domain).value_or(0));
      }
      std::array<std::size_t, 16> batch{};
      while (const std::size_t count =
                 way == "batches" ? queues.dequeue(domain, batch.data(), batch.size()) : 0)
        std::for_each_n(batch.begin(), count, empty_task);
      while (const auto block = queues.dequeue(domain)) empty_task(*block);
      team.barrier();
      if (member == 0) is_full = false;
      team.barrier();
    });
    if (member == 0) result = time;
  });
  const FetchCounts counts = queues.counts();
  return counts.local + counts.stolen == 41 * tasks ? result : -1;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const std::string way = argv[1];
  const double time = way == "tbb" ? median_nanoseconds(with_tbb)
                                   : with_queues(way, {std::stoi(argv[2]), std::stoi(argv[3])});
  std::printf("%f\n", time);
  return time > 0 ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}

#include "arrays/false_sharing.hpp"

#include <random>

#include "test.hpp"

namespace numawise {
namespace {

/// Where a thread writes at a time, given a random number.
using WritePattern = std::function<std::uint64_t(std::uint64_t thread, double time, std::uint64_t random)>;

/// One second in which each thread is on a CPU of its own and does nothing but write 8 bytes.
std::vector<Finding> false_sharing_in(std::size_t thread_count, const WritePattern& offset_of,
                                      bool has_process_for_each = false) {
  constexpr double period = 0.004;
  std::vector<RecordedProcess> processes(thread_count);
  std::vector<RecordedThread> threads;
  for (std::size_t number = 0; number < thread_count; ++number) {
    processes[number].number = number;
    threads.push_back({.number = number, .process = &processes[has_process_for_each ? number : 0]});
  }
  FalseSharing sharing{Topology()};
  std::mt19937_64 random(1);
  const Registers registers;
  const std::array<CodeAddress, 1> frames{};
  for (int step = 0; step < 250; ++step) {
    for (const RecordedThread& thread : threads) {
      const Sample sample{thread, step * period, period, static_cast<int>(thread.number), registers, frames};
      const MemoryAccess access{.address = (1U << 20) + offset_of(thread.number, sample.time, random()),
                                .size_bytes = 8,
                                .is_write = true};
      sharing.add({sample, access, 7});
    }
  }
  const AccessRecord record{.allocations = {{.name = "main", .file = "/src/a.c", .line = 3}},
                            .sampled_seconds = static_cast<double>(thread_count),
                            .row_of_key = {{7, 0}}};
  return sharing.findings(record, 1, [](CodeAddress) { return SourcePlace{.file = "/src/a.c", .line = 9}; });
}

TEST_CASE("a counter for each of many threads is false sharing, unless it is padded or in another process") {
  for (const std::size_t threads : {2, 8, 256}) {
    const WritePattern adjacent = [](std::uint64_t thread, double, std::uint64_t) { return 8 * thread; };
    const std::vector<Finding> found = false_sharing_in(threads, adjacent);
    REQUIRE(found.size() == 1);
    CHECK(found[0].line == 3);
    CHECK(*found[0].gain > 0.7);
    CHECK(found[0].text.find("at a.c:9,") != std::string::npos);
    CHECK(false_sharing_in(threads, adjacent, true).empty());
    CHECK(false_sharing_in(threads, [](std::uint64_t thread, double, std::uint64_t) {
            return 64 * thread;
          }).empty());
  }
}

TEST_CASE("a table that all threads write at random is not false sharing, whatever its size") {
  for (const std::size_t threads : {2, 64}) {
    for (std::uint64_t elements = 1; elements < 1'000'000; elements *= 4) {
      INFO(threads << " threads, " << elements << " elements");
      CHECK(false_sharing_in(threads, [&](std::uint64_t, double, std::uint64_t random) {
              return 8 * (random % elements);
            }).empty());
    }
  }
}

TEST_CASE("threads that write to a line one after the other do not share it falsely") {
  CHECK(false_sharing_in(2, [](std::uint64_t thread, double time, std::uint64_t) {
          const bool has_turn = thread == 0 ? time < 0.4 : time > 0.6;
          return has_turn ? 8 * thread : 4096 * (thread + 1);
        }).empty());
}

}  // namespace
}  // namespace numawise

// usage: waits_threads FAULT [SECONDS]. Two plain threads, or two of TBB's, repeat a step with that fault.
#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "own_clocks.h"

#ifdef WITH_TBB
#include <tbb/global_control.h>
#include <tbb/parallel_for.h>
#endif

namespace {

double seconds = 0.5;

/// The main thread only joins them.
void in_two_threads(const std::function<void(int)>& body) {
  double ends[2];
  std::thread threads[2];
  for (int own = 0; own < 2; ++own) {
    threads[own] = std::thread([&, own] {
      body(own);
      ends[own] = now();
    });
  }
  for (std::thread& thread : threads) thread.join();
  planted.imbalance += apart(ends);
}

__attribute__((noinline)) void prepare(double length) {
  const double start = now();
  planted.serial += work(length) - start;  // by one thread
}

/// With a helper that wakes now and then.
void healthy() {
  std::thread([] {
    for (;;) usleep(5000);
  }).detach();
  in_two_threads([](int) { work(seconds); });
}

/// The workers do not exist yet.
void serial() {
  prepare(seconds / 2);
  in_two_threads([](int) { work(seconds / 2); });
}

void imbalance() {
  in_two_threads([](int own) {
    work(own == 0 ? seconds : seconds / 4);  // uneven
  });
}

void many_threads() {
  for (int i = 0; i < 25; ++i) in_two_threads([](int own) { work(seconds / (own == 0 ? 25 : 250)); });
}

void with_barrier(bool is_serial) {
  pthread_barrier_t barrier;
  pthread_barrier_init(&barrier, nullptr, 2);
  double ends[2];
  in_two_threads([&](int own) {
    for (int i = 0; i < 50; ++i) {
      if (own == 0 && is_serial) prepare(seconds / 100);
      if (is_serial) pthread_barrier_wait(&barrier);
      ends[own] = work(is_serial ? seconds / 100 : seconds / (own == 0 ? 50 : 200));
      pthread_barrier_wait(&barrier);  // end of a step
      if (own == 0) planted.imbalance += apart(ends);
    }
  });
}

void locks() {
  std::mutex mutex;
  in_two_threads([&](int) {
    for (const double end = now() + seconds; now() < end;) {
      const double before = work(0.001);
      const std::lock_guard guard(mutex);  // contended
      planted.locks += now() - before;
      work(0.003);
    }
  });
}

/// The main thread prepares each step, and then works beside a thread of a pool.
void pool() {
  std::mutex mutex;
  std::condition_variable changed;
  int given = 0;
  int done = 0;
  const auto wait_for = [&](const int& count, int step) {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return count >= step; });
  };
  const auto raise = [&](int& count) {
    (void)std::lock_guard(mutex), ++count;
    changed.notify_all();
  };
  double ends[2];
  std::thread worker([&] {
    for (int step = 1; step <= 50; ++step) {
      wait_for(given, step);
      ends[1] = work(seconds / 100);
      raise(done);
    }
  });
  for (int step = 1; step <= 50; ++step) {
    prepare(seconds / 100);
    raise(given);
    ends[0] = work(seconds / 100);
    wait_for(done, step);
    planted.imbalance += apart(ends);
  }
  worker.join();
}

#ifdef WITH_TBB
void with_tbb(bool is_serial) {
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 2);
  for (int step = 0; step < 25; ++step) {
    if (is_serial) prepare(seconds / 50);
    tbb::parallel_for(
        0, is_serial ? 100 : 200, [](int) { work(seconds / 2500); }, tbb::simple_partitioner());
  }
}
#endif

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> faults{{"healthy", healthy},
                                                 {"serial", serial},
                                                 {"imbalance", imbalance},
                                                 {"many_threads", many_threads},
                                                 {"barrier", [] { with_barrier(false); }},
                                                 {"serial_at_barrier", [] { with_barrier(true); }},
                                                 {"locks", locks},
#ifdef WITH_TBB
                                                 {"tbb_healthy", [] { with_tbb(false); }},
                                                 {"tbb_serial", [] { with_tbb(true); }},
#endif
                                                 {"pool", pool}};
  if (count > 2) seconds = atof(arguments[2]);
  const double start = now();
  faults.at(arguments[1])();
  print_planted(2, now() - start);
}

// Two threads that count in neighbouring elements of a vector, which -DPADDED puts in lines of their own.
// usage: shared_lines SECONDS
#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#ifdef PADDED
struct alignas(256) Counter {
#else
struct Counter {
#endif
  std::atomic<int> value{0};
};

int main(int /*count*/, char** arguments) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(std::stod(arguments[1]));
  std::vector<Counter> counters(2);  // the vector
  const auto count = [end](Counter* counter) {
    while (std::chrono::steady_clock::now() < end) {
      for (int step = 0; step < 10000; ++step) ++counter->value;  // the increment
    }
  };
  std::thread other(count, &counters[1]);
  count(counters.data());
  other.join();
}

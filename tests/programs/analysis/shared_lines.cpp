// Two threads that count in neighbouring elements of a vector, which -DPADDED puts in lines of their own.
// usage: shared_lines SECONDS_OF_CPU_TIME
#include <atomic>
#include <ctime>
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
  const double end = std::stod(arguments[1]) * CLOCKS_PER_SEC;
  std::vector<Counter> counters(2);  // the vector
  const auto count = [end](Counter* counter) {
    while (static_cast<double>(std::clock()) < end) {
      for (int step = 0; step < 100000; ++step) ++counter->value;  // the increment
    }
  };
  std::thread other(count, &counters[1]);
  count(counters.data());
  other.join();
}

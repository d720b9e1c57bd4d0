// The cases of placement.c, with the containers of C++. A std::vector is touched by its constructor.
#include <numawise/next_touch.h>
#include <omp.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <string_view>
#include <vector>

extern "C" void wander(int steps);
extern "C" int has_sweep_left(int sweeps_for_thread);

namespace {

using Word = std::uint64_t;

std::string_view chosen;
long count = 0;

long start_of(int part) { return count * part / omp_get_num_threads(); }

void fill(Word* array, int part) {
  std::iota(array + start_of(part), array + start_of(part + 1), Word{1});  // touches
}

void update(Word* array, long begin, long end) {
  for (long i = begin; i < end; ++i) array[i] += static_cast<Word>(i);
}

Word read_table(Word* table, int sweeps) {
  Word sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    const std::vector<Word> copy(chosen == "copied" ? count : 0, 1);
    if (chosen == "spread") fill(table, omp_get_thread_num());
#pragma omp barrier
    const Word* source = copy.empty() ? table : copy.data();
    auto state = static_cast<Word>(omp_get_thread_num());
    while (has_sweep_left(sweeps) != 0) {
      for (int i = 0; i < 200000; ++i) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        sum += source[(state >> 32U) * static_cast<Word>(count) >> 32U];
      }
    }
  }
  return sum;
}

void sweep(Word* suspect, Word* good, int phase) {
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const int threads = omp_get_num_threads();
    const int shift = phase * threads / 2;
    const int part = chosen == "changing" || chosen == "followed" ? (thread + shift) % threads : thread;
    if (chosen == "wandering") wander(shift);
    if (chosen == "dynamic") {
#pragma omp for schedule(dynamic)
      for (int block = 0; block < 256; ++block)
        update(suspect, count * block / 256, count * (block + 1) / 256);
    } else {
      update(suspect, start_of(part), start_of(part + 1));
    }
    update(good, start_of(thread), start_of(thread + 1));
  }
}

void run_sweeps(Word* suspect, int sweeps) {
  const std::unique_ptr<Word[]> good(new Word[count]);  // allocates good
  std::vector<Word> cold(count / 8);
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    if (chosen == "wandering") wander(0);
    if (chosen != "serial") fill(suspect, chosen == "reversed" ? omp_get_num_threads() - 1 - thread : thread);
    fill(good.get(), thread);
    update(cold.data(), start_of(thread) / 8, start_of(thread + 1) / 8);
  }
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(Word);
  for (int phase = 0; phase < 4; ++phase) {
    if (chosen == "followed") sleep(1);
    if (chosen == "followed" && numawise_next_touch(suspect, bytes, 0) != 0) std::abort();
    for (int step = 0; step < sweeps / 4; ++step) sweep(suspect, good.get(), phase);
  }
  if (chosen == "followed") numawise_next_touch_cancel(suspect, bytes);
  std::exit(suspect[1] + good[1] + cold[1] == 0 ? 1 : 0);
}

[[noreturn]] void run(Word* suspect, int sweeps) {
  if (chosen != "shared" && chosen != "spread" && chosen != "copied") run_sweeps(suspect, sweeps);
  std::exit(read_table(suspect, sweeps) == 0 ? 1 : 0);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  chosen = argv[1];
  count = std::strtol(argv[2], nullptr, 10) * 1000000 / 8;
  const auto sweeps = static_cast<int>(std::strtol(argv[3], nullptr, 10));
  if (chosen == "serial" || chosen == "shared") {
    std::vector<Word> suspect(count, 1);  // allocates and touches a vector
    run(suspect.data(), sweeps);
  }
  const std::unique_ptr<Word[]> suspect(new Word[count]);  // allocates suspect
  run(suspect.get(), sweeps);
}

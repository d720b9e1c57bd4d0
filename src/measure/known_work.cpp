#include "measure/known_work.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "measure/stream.hpp"
#include "measure/thread_counters.hpp"
#include "report/cell.hpp"
#include "schedule/team.hpp"

namespace numawise {
namespace {

/// Work with a known count of something that no streaming kernel exercises.
struct OwnWork {
  std::string_view name;
  std::string_view description;
  /// Sets it up on the calling thread. The result does the work, and returns the number of its steps.
  std::function<double()> (*prepare)();
};

using Steps = std::function<double()>;

constexpr std::uint64_t loop_turns = 200'000'000;
/// More than any TLB holds, and so far apart that no TLB merges two.
constexpr std::size_t far_pages = 16'384;
constexpr std::size_t far_stride_pages = 9;
constexpr int far_rounds = 20;

void count_down(std::uint64_t turns) {
#if defined(__x86_64__)
  __asm__ volatile("1: sub $1, %0\n jnz 1b" : "+r"(turns) : : "cc");
#else
  __asm__ volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(turns) : : "cc");
#endif
}

Steps plain_loop() {
  return [] {
    count_down(loop_turns);
    return static_cast<double>(loop_turns);
  };
}

Steps x87_loop() {
  return [] {
#if defined(__x86_64__)
    std::uint64_t turns = loop_turns / 4;
    long double zero = 0;
    __asm__ volatile("1: fadd %%st(0), %%st\n sub $1, %0\n jnz 1b" : "+r"(turns), "+t"(zero) : : "cc");
    return static_cast<double>(loop_turns) / 4;
#else
    return 0.0;
#endif
  };
}

Steps busy_seconds() {
  return [] {
    const double start = monotonic_seconds();
    while (monotonic_seconds() < start + 0.25) count_down(100'000);
    return monotonic_seconds() - start;
  };
}

Steps new_pages() {
  constexpr std::size_t pages = 4096;
  const auto mapping = std::make_shared<Mapping>(pages * page_size_bytes(), Placement(), HugePages::off);
  return [mapping] {
    for (std::size_t page = 0; page < pages; ++page)
      mapping->bytes()[page * page_size_bytes()] = std::byte{1};
    return static_cast<double>(pages);
  };
}

/// Pages that each start with a return instruction, to be read or called.
Steps far_visits(bool calls) {
#if defined(__x86_64__)
  constexpr std::uint32_t return_instruction = 0xccccccc3;
#else
  constexpr std::uint32_t return_instruction = 0xd65f03c0;
#endif
  const std::size_t stride = far_stride_pages * page_size_bytes();
  const auto mapping = std::make_shared<Mapping>(far_pages * stride, Placement(), HugePages::off);
  char* first = reinterpret_cast<char*>(mapping->bytes().data());
  for (std::size_t page = 0; page < far_pages; ++page) {
    std::memcpy(first + page * stride, &return_instruction, sizeof return_instruction);
    __builtin___clear_cache(first + page * stride, first + page * stride + sizeof return_instruction);
  }
  if (calls && mprotect(first, mapping->bytes().size(), PROT_READ | PROT_EXEC) != 0) {
    throw errno_error("cannot make code for a check of the instruction caches",
                      "name the other groups with -g");
  }
  return [mapping, first, stride, calls] {
    for (std::size_t visit = 0; visit < far_rounds * far_pages; ++visit) {
      // An odd multiplier visits every page, in an order that prefetchers do not follow.
      char* page = first + visit * 6151 % far_pages * stride;
      if (calls) {
        reinterpret_cast<void (*)()>(page)();
      } else {
        (void)*static_cast<volatile char*>(page);
      }
    }
    return static_cast<double>(far_rounds * far_pages);
  };
}

constexpr auto all_own_work =
    std::to_array<OwnWork>({{"loop", "a loop of 2 instructions", plain_loop},
                            {"x87 loop", "a loop of x87 additions", x87_loop},
                            {"busy seconds", "a busy core, at any plausible power", busy_seconds},
                            {"new pages", "touching new pages", new_pages},
                            {"far data", "loads from scattered pages", [] { return far_visits(false); }},
                            {"far code", "calls to scattered pages", [] { return far_visits(true); }}});

/// Where a kernel's arrays are meant to lie.
enum class Home { l1, l2, memory };

struct Recipe {
  std::string_view name;
  std::string_view work;  ///< A kernel, or one of all_own_work.
  Home home;
  /// For each update of a kernel, or step of other work.
  double least;
  double most;
};

constexpr auto recipes = std::to_array<Recipe>({{"FAULTS", "new pages", Home::l1, 0.98, 1.02},
                                                {"INSTRUCTIONS", "loop", Home::l1, 1.96, 2.04},
                                                {"BRANCHES", "loop", Home::l1, 0.98, 1.02},
                                                {"RETIRING", "loop", Home::l1, 0.9, 2.2},
                                                {"X87", "x87 loop", Home::l1, 0.95, 1.05},
                                                {"DATA_WALKS", "far data", Home::l1, 0.7, 2.5},
                                                {"CODE_WALKS", "far code", Home::l1, 0.7, 2.5},
                                                {"CODE_MISSES", "far code", Home::l1, 0.7, 8},
                                                {"PACKAGE", "busy seconds", Home::l1, 0.5, 2000},
                                                {"LOADS", "triad_scalar", Home::l1, 2.7, 3.3},
                                                {"STORES", "triad_scalar", Home::l1, 0.9, 1.1},
                                                {"DP_FLOPS", "triad", Home::l1, 1.9, 2.1},
                                                {"SP_FLOPS", "triad_sp", Home::l1, 1.9, 2.1},
                                                {"DIVIDES", "divide_scalar", Home::l1, 0.95, 1.05},
                                                {"BUSY", "divide_scalar", Home::l1, 2, 40},
                                                {"L1_MISSES", "load_scalar", Home::l2, 0.1, 0.15},
                                                {"L2_LOAD_BYTES", "load_scalar", Home::l2, 6.8, 9.2},
                                                {"L2_MISSES", "load_scalar", Home::memory, 0.1, 0.27},
                                                {"L3_MISSES", "load_scalar", Home::memory, 0.05, 0.2},
                                                {"L3_LOAD_BYTES", "load_scalar", Home::memory, 6.5, 10},
                                                {"MEM_READ_BYTES", "load_scalar", Home::memory, 6.5, 10},
                                                {"MEM_WRITE_BYTES", "store_scalar", Home::memory, 6.5, 10},
                                                {"MEM_BYTES", "load_scalar", Home::memory, 6.5, 10},
                                                {"LOCAL_BYTES", "load_scalar", Home::memory, 6.5, 10}});

Reading total_of(std::string_view name, const Group& group, const GroupResult& result) {
  for (std::size_t i = 0; i < group.counters.size(); ++i) {
    if (equal_ignoring_case(group.counters[i].name, name)) return result.events[i].total;
  }
  return result.quantity_totals.at(upper(name));
}

double run_own_work(const OwnWork& work, ThreadCounters& counters, int cpu) {
  Team team({cpu});
  std::function<double()> run;
  team.run([&](std::size_t) { run = work.prepare(); });
  double steps = 0;
  counters.start(team.thread_ids());
  team.run([&](std::size_t) { steps = run(); });
  counters.stop();
  return steps;
}

std::optional<std::uint64_t> size_for(Home home, const Topology& topology, int cpu) {
  if (home == Home::memory) return std::nullopt;
  std::uint64_t l1_bytes = 32'768;
  for (const Cache& cache : topology.caches) {
    if (cache.level == 1 && cache.type != CacheType::instruction && cache.cpus.contains(cpu))
      l1_bytes = cache.size_bytes.value_or(l1_bytes);
  }
  return home == Home::l1 ? l1_bytes / 2 : 4 * l1_bytes;
}

double run_kernel(const Recipe& recipe, ThreadCounters& counters, const Topology& topology, int cpu,
                  std::string& description) {
  const StreamPlan plan = plan_stream(select_variants(recipe.work, Stores::regular, true), topology, {cpu},
                                      Placement(), size_for(recipe.home, topology, cpu));
  check_stream_fits(plan);
  const StreamResult result =
      run_stream(plan, topology,
                 {.samples = 3,
                  .before_samples = [&](const std::vector<pid_t>& threads) { counters.start(threads); },
                  .after_samples = [&] { counters.stop(); }});
  description = text("{} on {}", result.variant.name, size_text(plan.size_bytes()));
  return plan.work_per_sweep().updates *
         static_cast<double>(result.samples.steps * result.samples.seconds.size());
}

}  // namespace

bool KnownAnswer::agrees() const { return counted.value >= least && counted.value <= most; }

std::vector<KnownAnswer> count_known_work(const Group& group, const Topology& topology, int cpu,
                                          const std::vector<std::string>& skipped) {
  std::vector<KnownAnswer> answers;
  ThreadCounters counters({group}, topology, {cpu});
  for (const Recipe& recipe : recipes) {
    const auto is_it = [&](const auto& each) { return equal_ignoring_case(each.name, recipe.name); };
    if (std::ranges::count(skipped, recipe.name) > 0 ||
        (std::ranges::none_of(group.counters, is_it) && std::ranges::none_of(group.quantities, is_it)))
      continue;
    KnownAnswer& answer = answers.emplace_back(KnownAnswer{.name = std::string(recipe.name)});
    // A trial on no work tells what the kernel refuses, and saves seconds of streaming.
    const Team idle({cpu});
    counters.start(idle.thread_ids());
    counters.stop();
    answer.counted = total_of(recipe.name, group, counters.results().front());
    if (!answer.counted.value && answer.counted.reason != undefined_reason &&
        answer.counted.reason != never_counted_reason)
      continue;
    const auto* own = std::ranges::find(all_own_work, recipe.work, &OwnWork::name);
    if (own != all_own_work.end()) answer.work = own->description;
    const double steps = own != all_own_work.end() ? run_own_work(*own, counters, cpu)
                                                   : run_kernel(recipe, counters, topology, cpu, answer.work);
    answer.least = recipe.least * steps;
    answer.most = recipe.most * steps;
    answer.counted = total_of(recipe.name, group, counters.results().front());
  }
  return answers;
}

}  // namespace numawise

#include "measure/own_work.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "memory/mapping.hpp"

namespace numawise {
namespace {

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

}  // namespace

const OwnWork* find_own_work(std::string_view name) {
  const auto* found = std::ranges::find(all_own_work, name, &OwnWork::name);
  return found == all_own_work.end() ? nullptr : found;
}

}  // namespace numawise

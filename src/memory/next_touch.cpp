// Linux has no next-touch policy. Armed pages lose their access rights, and the fault gives them back and
// moves them.

#include "include/numawise/next_touch.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>

#include <cstdint>
#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/fault_handler.hpp"
#include "memory/mapping.hpp"
#include "memory/migration.hpp"
#include "memory/page_nodes.hpp"

namespace numawise {
namespace {

/// What the kernel's table of this process's mappings says about a range.
struct RangeSurvey {
  int error = ENOMEM;  ///< An errno, unless all of the range is mapped for reading and writing alone.
  /// It has transparent huge pages, or will get them when it is written. Known only on request.
  bool has_huge_pages = false;
  /// The least that can have rights of its own. More than a base page for hugetlbfs only.
  std::size_t page_bytes = 0;
  std::size_t mappings = 0;  ///< Of the whole process.
};

/// `details` are a mapping's lines in smaps.
void add_page_sizes(RangeSurvey& found, std::string_view details, std::size_t range_bytes) {
  const auto number = [&](std::string_view key) { return field_number(details, key).value_or(0); };
  const bool will_get_them = number("THPeligible") == 1 && number("Rss") < number("Size") / 2 &&
                             range_bytes >= 2 * huge_page_size_bytes();
  found.has_huge_pages |= number("AnonHugePages") > 0 || will_get_them;
  found.page_bytes = std::max<std::size_t>(found.page_bytes, number("KernelPageSize"));
}

/// Looking for huge pages makes the kernel walk all page tables.
RangeSurvey survey_range(std::span<std::byte> pages, bool looks_for_huge_pages) {
  const auto table =
      try_read_file(looks_for_huge_pages ? "/proc/self/smaps" : "/proc/self/maps", SIZE_MAX / 2);
  if (!table) return {errno};
  RangeSurvey found{.page_bytes = page_size_bytes()};
  auto covered = reinterpret_cast<std::uintptr_t>(pages.data());
  const std::uintptr_t end = covered + pages.size();
  for (const std::string_view line : split(*table, '\n')) {
    const std::size_t dash = line.find('-');
    const std::size_t blank = line.find(' ');
    const auto from = dash < blank ? to_unsigned(line.substr(0, dash), 16) : std::nullopt;
    if (!from) continue;
    ++found.mappings;
    const std::uintptr_t to = to_unsigned(line.substr(dash + 1, blank - dash - 1), 16).value_or(0);
    if (covered >= end || *from > covered || covered >= to) continue;
    if (line.substr(blank + 1, 3) != "rw-") return {EACCES};
    covered = to;
    if (looks_for_huge_pages) {
      const std::string_view rest(line.data(), table->data() + table->size());
      add_page_sizes(found, rest.substr(0, rest.find("VmFlags")), pages.size());
    } else if (line.find('/') != std::string_view::npos) {
      return survey_range(pages, true);  // The file may be one of hugetlbfs.
    }
  }
  if (covered >= end) found.error = 0;
  return found;
}

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

/// Chunks end at multiples of their size, so that they follow huge pages.
struct ArmedRange {
  std::span<std::byte> pages;
  std::size_t chunk_bytes = 0;
  std::vector<bool> is_armed{};
  std::size_t armed_chunks = 0;

  [[nodiscard]] std::size_t skew() const { return address_of(pages.data()) % chunk_bytes; }
  [[nodiscard]] std::size_t chunks() const { return (skew() + pages.size() + chunk_bytes - 1) / chunk_bytes; }
  [[nodiscard]] std::span<std::byte> chunk(std::size_t index) const {
    const std::size_t begin = std::max(index * chunk_bytes, skew()) - skew();
    return pages.subspan(begin, std::min((index + 1) * chunk_bytes - skew(), pages.size()) - begin);
  }

  bool disarm(std::size_t index) {
    if (!is_armed[index]) return true;
    if (mprotect(chunk(index).data(), chunk(index).size(), PROT_READ | PROT_WRITE) != 0) return false;
    is_armed[index] = false;
    --armed_chunks;
    return true;
  }

  /// For a process that has run out of mappings after all: joining the neighbours needs no new one.
  bool disarm_run_around(std::size_t index) {
    while (index > 0 && is_armed[index - 1]) --index;
    std::size_t end = index;
    while (end < is_armed.size() && is_armed[end]) ++end;
    std::byte* first = chunk(index).data();
    const auto size = static_cast<std::size_t>(chunk(end - 1).data() - first) + chunk(end - 1).size();
    if (mprotect(first, size, PROT_READ | PROT_WRITE) != 0) return false;
    for (; index < end; ++index, --armed_chunks) is_armed[index] = false;
    return true;
  }
};

/// Guards all below. A handler may take it, so its holder has all signals blocked.
class RegistryLock {
 public:
  RegistryLock() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask_before_);
    while (!is_forking && is_held.exchange(true, std::memory_order_acquire)) sched_yield();
  }
  RegistryLock(const RegistryLock&) = delete;
  RegistryLock& operator=(const RegistryLock&) = delete;
  ~RegistryLock() {
    if (!is_forking) is_held.store(false, std::memory_order_release);
    pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  }

  /// A thread that forks holds it throughout, but may enter: signal and fork handlers can touch armed pages.
  static void begin_fork() { set_forking(true); }
  static void end_fork() { set_forking(false); }

 private:
  static void set_forking(bool forks) {
    const RegistryLock lock;
    is_forking = forks;
  }

  static inline std::atomic<bool> is_held = false;
  // The default model may allocate on first use, which a handler must not.
  [[gnu::tls_model("initial-exec")]] static inline thread_local bool is_forking = false;
  sigset_t mask_before_{};
};

/// Oldest first. No page is armed in two of them. Never destroyed, since pages may be touched during exit.
std::vector<ArmedRange>* armed_ranges = nullptr;
std::uint64_t armings = 0;

/// Calls `visit` with each armed chunk that overlaps these bytes.
template <typename Visit>
void for_armed_chunks(std::uintptr_t begin, std::uintptr_t end, const Visit& visit) {
  if (armed_ranges == nullptr) return;
  for (ArmedRange& range : *armed_ranges) {
    const std::uintptr_t start = address_of(range.pages.data());
    const std::uintptr_t from = std::max(begin, start);
    const std::uintptr_t to = std::min(end, start + range.pages.size());
    if (from >= to) continue;
    const auto index_of = [&](std::uintptr_t address) {
      return (address - start + range.skew()) / range.chunk_bytes;
    };
    for (std::size_t index = index_of(from); index <= index_of(to - 1); ++index) {
      if (range.is_armed[index]) visit(range, index);
    }
  }
}

int disarm_all(std::span<std::byte> pages) {
  int failure = 0;
  const std::uintptr_t begin = address_of(pages.data());
  for_armed_chunks(begin, begin + pages.size(), [&](ArmedRange& range, std::size_t index) {
    if (range.disarm(index) || range.disarm_run_around(index)) return;
    failure = errno;
    range.is_armed[index] = false;  // It has been unmapped.
    --range.armed_chunks;
  });
  if (armed_ranges != nullptr)
    std::erase_if(*armed_ranges, [](const ArmedRange& range) { return range.armed_chunks == 0; });
  return failure;
}

/// Each chunk can become a mapping of its own. Half of those that the process has left stay for others.
std::size_t chunks_to_spare(std::size_t mappings) {
  const auto limit =
      static_cast<std::size_t>(read_system_number("/proc/sys/vm/max_map_count").value_or(65530));
  for (const ArmedRange& range : *armed_ranges) mappings += range.is_armed.size();
  return (limit - std::min(limit, mappings)) / 2;
}

int arm(std::span<std::byte> pages, std::size_t chunk_bytes) {
  const RegistryLock lock;
  if (armed_ranges == nullptr) {
    armed_ranges = new std::vector<ArmedRange>;
    pthread_atfork(RegistryLock::begin_fork, RegistryLock::end_fork, RegistryLock::end_fork);
  }
  if (const int failure = disarm_all(pages); failure != 0) return failure;
  const RangeSurvey found = survey_range(pages, chunk_bytes == 0);
  if (found.error != 0) return found.error;
  pages = pages_inside(pages.data(), pages.size(), found.page_bytes);
  if (pages.empty()) return 0;
  if (chunk_bytes == 0) chunk_bytes = found.has_huge_pages ? huge_page_size_bytes() : std::size_t{256} << 10U;
  const std::size_t pages_in_chunk = (std::min(chunk_bytes, SIZE_MAX / 4) - 1) / found.page_bytes + 1;
  ArmedRange range{pages, pages_in_chunk * found.page_bytes};
  const std::size_t spare = chunks_to_spare(found.mappings);
  if (spare < 4) return ENOMEM;
  while (range.chunks() + 2 > spare) range.chunk_bytes *= 2;
  range.armed_chunks = range.chunks();
  range.is_armed.assign(range.armed_chunks, true);
  if (!intercept_faults()) return EBUSY;
  armed_ranges->push_back(std::move(range));
  ++armings;
  if (mprotect(pages.data(), pages.size(), PROT_NONE) == 0) return 0;
  const int failure = errno;
  disarm_all(pages);
  return failure;
}

enum class Edges { left_out, included };

/// Runs one of the public functions on the pages of its range.
template <typename Action>
int on_pages(void* start, std::size_t size_bytes, Edges edges, const Action& action) {
  if (size_bytes > SIZE_MAX / 2 || address_of(start) > SIZE_MAX / 2 || (start == nullptr && size_bytes > 0))
    return -EINVAL;
  try {
    prepare_pulling();
    const std::span<std::byte> pages =
        edges == Edges::included ? pages_around(start, size_bytes) : pages_inside(start, size_bytes);
    return pages.empty() ? 0 : -action(pages);
  } catch (const std::exception&) {
    return -ENOMEM;
  }
}

int cancel(std::span<std::byte> pages) {
  const RegistryLock lock;
  return disarm_all(pages);
}

/// Another thread may have disarmed the page since the fault. A second one with no arming between is real.
bool deserves_another_try(std::uintptr_t address) {
  struct Try {
    std::uintptr_t address;
    std::uint64_t armings;
  };
  [[gnu::tls_model("initial-exec")]] static thread_local Try last{};
  const bool is_new = last.address != address || last.armings != armings;
  last = {address, armings};
  return is_new && armings > 0;
}

}  // namespace
}  // namespace numawise

int numawise_next_touch(void* start, size_t size_bytes, size_t chunk_bytes) {
  return numawise::on_pages(start, size_bytes, numawise::Edges::left_out,
                            [&](std::span<std::byte> pages) { return numawise::arm(pages, chunk_bytes); });
}

int numawise_next_touch_cancel(void* start, size_t size_bytes) {
  return numawise::on_pages(start, size_bytes, numawise::Edges::included, numawise::cancel);
}

int numawise_pull(void* start, size_t size_bytes) {
  return numawise::on_pages(start, size_bytes, numawise::Edges::left_out, [](std::span<std::byte> pages) {
    if (msync(pages.data(), pages.size(), MS_ASYNC) != 0) return errno;  // Only says if all is mapped.
    const int failure = numawise::cancel(pages);
    return failure != 0 ? failure : numawise::pull_pages(pages);
  });
}

int numawise_next_touch_fault(void* address) {
  using namespace numawise;
  const int saved_errno = errno;
  std::span<std::byte> chunk;
  bool is_ours = false;
  {
    const RegistryLock lock;
    for_armed_chunks(address_of(address), address_of(address) + 1, [&](ArmedRange& range, std::size_t index) {
      if (range.disarm(index) || range.disarm_run_around(index)) chunk = range.chunk(index);
    });
    is_ours = !chunk.empty() || deserves_another_try(address_of(address));
  }
  // Linux 6.1 moves no protected page. Threads that use the chunk meanwhile are held up by the kernel.
  if (!chunk.empty()) pull_pages(chunk);
  errno = saved_errno;
  return is_ours ? 1 : 0;
}

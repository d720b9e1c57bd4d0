#include "memory/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/policy.hpp"

namespace numawise {
namespace {

constexpr std::size_t fewest_huge_pages = 16;

}  // namespace

std::size_t page_size_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t huge_page_size_bytes() {
  static const auto size = read_system_number("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
  return size ? static_cast<std::size_t>(*size) : page_size_bytes();
}

HugePages huge_pages_for(HugePages choice, std::size_t size_bytes, std::size_t sharers) {
  const bool is_large = size_bytes / sharers >= fewest_huge_pages * huge_page_size_bytes();
  return choice == HugePages::automatic && !is_large ? HugePages::off : choice;
}

const char* name_of(HugePages huge_pages) {
  if (huge_pages == HugePages::automatic) return "auto";
  return huge_pages == HugePages::on ? "on" : "off";
}

HugePages parse_huge_pages(std::string_view word) {
  for (const HugePages choice : {HugePages::automatic, HugePages::on, HugePages::off}) {
    if (equal_ignoring_case(word, name_of(choice))) return choice;
  }
  throw Error("unknown choice of huge pages " + quote(word), "use auto, on or off");
}

Reading huge_page_share(std::span<const std::span<std::byte>> ranges) {
  const std::optional<std::string> smaps = read_system_text("/proc/self/smaps");
  if (!smaps) return Reading::missing("cannot read /proc/self/smaps");
  std::set<std::uint64_t> starts;
  for (const std::span<std::byte> range : ranges)
    starts.insert(reinterpret_cast<std::uintptr_t>(range.data()));
  std::uint64_t resident_bytes = 0;
  std::uint64_t huge_bytes = 0;
  bool is_ours = false;
  for (const std::string_view line : split(*smaps, '\n')) {
    // Only the first line of a mapping starts with an address and a dash.
    if (const auto start = to_unsigned(line.substr(0, line.find('-')), 16)) is_ours = starts.contains(*start);
    if (!is_ours) continue;
    resident_bytes += field_number(line, "Rss").value_or(0);
    huge_bytes += field_number(line, "AnonHugePages").value_or(0);
  }
  if (resident_bytes == 0) return Reading::missing("/proc/self/smaps shows no resident page of the arrays");
  return Reading::of(static_cast<double>(huge_bytes) / static_cast<double>(resident_bytes));
}

std::size_t Mapping::rounded_bytes(std::size_t size_bytes, HugePages huge_pages) {
  const std::size_t page = huge_pages == HugePages::on ? huge_page_size_bytes() : page_size_bytes();
  return (size_bytes + page - 1) / page * page;
}

// Delegating makes the destructor run if the rest throws.
Mapping::Mapping(std::size_t size_bytes, const Placement& placement, HugePages huge_pages) : Mapping() {
  const std::size_t size = rounded_bytes(size_bytes, huge_pages);
  const bool is_huge = huge_pages_for(huge_pages, size, 1) != HugePages::off;
  const std::size_t alignment = is_huge ? huge_page_size_bytes() : page_size_bytes();
  const auto failure = [&] {
    return errno_error(text("cannot map {} bytes", size_bytes), "use a smaller size, or raise ulimit -v");
  };

  if (size_bytes > SIZE_MAX / 2) throw Error(text("cannot map {} bytes", size_bytes), "use a smaller size");

  // The inaccessible margin keeps the kernel from merging neighbours, which could then share a huge page.
  std::size_t space = size + alignment;
  void* start = mmap(nullptr, space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw failure();
  reserved_ = {static_cast<std::byte*>(start), space};
  usable_ = {static_cast<std::byte*>(std::align(alignment, size, start, space)), size};
  if (mprotect(usable_.data(), size, PROT_READ | PROT_WRITE) != 0) throw failure();
  madvise(usable_.data(), size, is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // Fails only without THP.
  set_range_policy(usable_, placement);
}

Mapping::Mapping(Mapping&& other) noexcept
    : reserved_(std::exchange(other.reserved_, {})), usable_(std::exchange(other.usable_, {})) {}

Mapping::~Mapping() {
  if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
}

}  // namespace numawise

#include "memory/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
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

// Delegating makes the destructor run if the rest throws.
Mapping::Mapping(std::size_t size_bytes, const Placement& placement) : Mapping() {
  const std::size_t page = page_size_bytes();
  const std::size_t size = (size_bytes + page - 1) / page * page;
  const bool is_large = size >= fewest_huge_pages * huge_page_size_bytes();
  const std::size_t alignment = is_large ? huge_page_size_bytes() : page;
  const auto failure = [&] {
    return errno_error(text("cannot map {} bytes", size_bytes), "use a smaller size, or raise ulimit -v");
  };

  // The inaccessible margin keeps the kernel from merging neighbours, which could then share a huge page.
  std::size_t space = size + alignment;
  void* start = mmap(nullptr, space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw failure();
  reserved_ = {static_cast<std::byte*>(start), space};
  usable_ = {static_cast<std::byte*>(std::align(alignment, size, start, space)), size};
  if (mprotect(usable_.data(), size, PROT_READ | PROT_WRITE) != 0) throw failure();
  madvise(usable_.data(), size, is_large ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);  // Fails only without THP.
  set_range_policy(usable_, placement);
}

Mapping::Mapping(Mapping&& other) noexcept
    : reserved_(std::exchange(other.reserved_, {})), usable_(std::exchange(other.usable_, {})) {}

Mapping::~Mapping() {
  if (!reserved_.empty()) munmap(reserved_.data(), reserved_.size());
}

}  // namespace numawise

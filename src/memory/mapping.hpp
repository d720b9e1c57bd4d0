#pragma once

#include <cstddef>
#include <span>

#include "base/reading.hpp"
#include "memory/placement.hpp"

namespace numawise {

std::size_t page_size_bytes();
/// That of a base page if the kernel has no transparent huge pages.
std::size_t huge_page_size_bytes();

/// What `automatic` means for one mapping that is to be shared out among so many; other choices stay.
HugePages huge_pages_for(HugePages choice, std::size_t size_bytes, std::size_t sharers);

/// Reads auto, on or off.
HugePages parse_huge_pages(std::string_view word);
const char* name_of(HugePages huge_pages);

/// The share of these mappings' resident bytes that the kernel has really put in huge pages.
Reading huge_page_share(std::span<const std::span<std::byte>> ranges);

/// Anonymous memory under a placement policy. No page exists until it is first written.
class Mapping {
 public:
  Mapping(std::size_t size_bytes, const Placement& placement, HugePages huge_pages = HugePages::automatic);
  Mapping(Mapping&& other) noexcept;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  /// What the constructor makes of a size: whole pages.
  static std::size_t rounded_bytes(std::size_t size_bytes, HugePages huge_pages);

  [[nodiscard]] std::span<std::byte> bytes() const { return usable_; }

 private:
  Mapping() = default;

  std::span<std::byte> reserved_;
  std::span<std::byte> usable_;
};

}  // namespace numawise

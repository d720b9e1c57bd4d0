#pragma once

#include <cstddef>
#include <span>

#include "memory/placement.hpp"

namespace numawise {

std::size_t page_size_bytes();
/// That of a base page if the kernel has no transparent huge pages.
std::size_t huge_page_size_bytes();

/// Anonymous memory under a placement policy. No page exists until it is first written.
class Mapping {
 public:
  /// The size is rounded up to whole pages. A large mapping asks for transparent huge pages; a small one
  /// refuses them, since placement goes by whole huge pages and a few of those cannot be shared out evenly.
  Mapping(std::size_t size_bytes, const Placement& placement);
  Mapping(Mapping&& other) noexcept;
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<std::byte> bytes() const { return usable_; }

 private:
  Mapping() = default;

  std::span<std::byte> reserved_;
  std::span<std::byte> usable_;
};

}  // namespace numawise

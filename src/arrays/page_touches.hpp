#pragma once

#include <functional>
#include <map>
#include <memory>

#include "arrays/call_stacks.hpp"

namespace numawise {

/// The fault that placed a page. There is one for each page of the program, so it is small.
struct Touch {
  static constexpr std::uint16_t nobody = UINT16_MAX;

  float time = 0;  ///< Seconds since the recording began.
  std::uint16_t thread = nobody;
  std::uint16_t cpu = 0;
  std::uint16_t process = 0;  ///< The low bits of its number.
  StackId stack = unknown_stack;

  explicit operator bool() const { return thread != nobody; }
};

/// The first touch of each page of one process. It goes by pages and not by blocks, since a page that an
/// allocator hands out again stays where its first toucher put it. A copy shares the memory until it changes.
class PageTouches {
 public:
  /// Whether all of so many pages from an address are in memory.
  using Residency = std::function<bool(std::uint64_t start, std::size_t pages)>;

  PageTouches(std::size_t page_bytes, std::size_t huge_page_bytes)
      : page_bytes_(page_bytes), span_bytes_(huge_page_bytes) {}

  [[nodiscard]] std::size_t page_bytes() const { return page_bytes_; }
  /// False if none was seen.
  [[nodiscard]] Touch at(std::uint64_t address) const;
  /// Whether its fault made a huge page.
  [[nodiscard]] bool is_huge(std::uint64_t address) const;
  void set(std::uint64_t address, Touch touch);
  /// For the pages that start in a range, which the kernel has taken back.
  void forget(std::uint64_t start, std::uint64_t end);
  /// For pages that have got other addresses. Those with a touch since `time` keep theirs.
  void move(std::uint64_t from, std::uint64_t to, std::uint64_t size_bytes, float time);

  /// A huge page causes one fault. This finds those among the latest faults: spans with few faults, and all
  /// pages in memory.
  void find_huge_pages(const Residency& is_resident);
  /// The same at once, for the span around one address.
  void find_huge_page(std::uint64_t address, const Residency& is_resident);

 private:
  /// The addresses that one huge page would cover.
  struct Span {
    Touch first{};
    std::uint32_t first_page = 0;
    std::uint32_t faults = 0;
    bool is_huge = false;
    std::vector<Touch> pages{};  ///< Empty while only the first has a touch.
  };

  [[nodiscard]] std::size_t pages_in_span() const { return span_bytes_ / page_bytes_; }
  [[nodiscard]] bool has_few_faults(const Span& span) const { return span.faults <= pages_in_span() / 16; }
  static Span& unshared(std::shared_ptr<Span>& span);
  void list_pages(Span& span) const;

  std::size_t page_bytes_;
  std::size_t span_bytes_;
  std::map<std::uint64_t, std::shared_ptr<Span>> spans_;  ///< By address / span_bytes_.
  std::vector<std::uint64_t> new_spans_;
  std::vector<std::uint64_t> spans_to_ask_again_;
};

}  // namespace numawise

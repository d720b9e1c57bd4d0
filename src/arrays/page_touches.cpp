#include "arrays/page_touches.hpp"

#include <algorithm>
#include <utility>

namespace numawise {

PageTouches::Span& PageTouches::unshared(std::shared_ptr<Span>& span) {
  if (span.use_count() > 1) span = std::make_shared<Span>(*span);
  return *span;
}

void PageTouches::list_pages(Span& span) const {
  if (span.is_huge) {
    span.pages.assign(pages_in_span(), span.first);
    span.faults = static_cast<std::uint32_t>(pages_in_span());
    span.is_huge = false;
  } else if (span.pages.empty()) {
    span.pages.resize(pages_in_span());
    span.pages[span.first_page] = span.first;
  }
}

Touch PageTouches::at(std::uint64_t address) const {
  const auto found = spans_.find(address / span_bytes_);
  if (found == spans_.end()) return {};
  const Span& span = *found->second;
  const std::size_t page = address % span_bytes_ / page_bytes_;
  if (span.is_huge) return span.first;
  if (span.pages.empty()) return page == span.first_page ? span.first : Touch{};
  return span.pages[page];
}

bool PageTouches::is_huge(std::uint64_t address) const {
  const auto found = spans_.find(address / span_bytes_);
  return found != spans_.end() && found->second->is_huge;
}

void PageTouches::set(std::uint64_t address, Touch touch) {
  const auto page = static_cast<std::uint32_t>(address % span_bytes_ / page_bytes_);
  std::shared_ptr<Span>& entry = spans_[address / span_bytes_];
  // A huge page is placed anew only as a whole, unless a child of a fork copies one page of it.
  if (!entry || (entry->is_huge && entry->first.process == touch.process)) {
    entry = std::make_shared<Span>(Span{.first = touch, .first_page = page, .faults = 1});
    new_spans_.push_back(address / span_bytes_);
    return;
  }
  Span& span = unshared(entry);
  list_pages(span);
  span.pages[page] = touch;
  ++span.faults;
}

void PageTouches::forget(std::uint64_t start, std::uint64_t end) {
  for (auto each = spans_.lower_bound(start / span_bytes_);
       each != spans_.end() && each->first * span_bytes_ < end;) {
    const std::uint64_t base = each->first * span_bytes_;
    const auto page_from = [&](std::uint64_t address) {
      return static_cast<std::ptrdiff_t>(
          (std::clamp(address, base, base + span_bytes_) - base + page_bytes_ - 1) / page_bytes_);
    };
    bool is_empty = start <= base && end >= base + span_bytes_;
    if (!is_empty) {
      Span& span = unshared(each->second);
      list_pages(span);
      std::fill(span.pages.begin() + page_from(start), span.pages.begin() + page_from(end), Touch{});
      is_empty = std::ranges::none_of(span.pages, [](Touch touch) { return static_cast<bool>(touch); });
    }
    each = is_empty ? spans_.erase(each) : std::next(each);
  }
}

void PageTouches::move(std::uint64_t from, std::uint64_t to, std::uint64_t size_bytes, float time) {
  PageTouches source(page_bytes_, span_bytes_);
  source.spans_.insert(spans_.lower_bound(from / span_bytes_),
                       spans_.upper_bound((from + size_bytes) / span_bytes_));
  forget(from, from + size_bytes);
  for (const auto& entry : source.spans_) {
    const std::uint64_t end = std::min(from + size_bytes, (entry.first + 1) * span_bytes_);
    for (std::uint64_t address = std::max(from, entry.first * span_bytes_); address < end;
         address += page_bytes_) {
      const Touch touch = source.at(address);
      const Touch there = at(address - from + to);
      if (touch && (!there || there.time < time)) set(address - from + to, touch);
    }
  }
}

void PageTouches::find_huge_page(std::uint64_t address, const Residency& is_resident) {
  const auto found = spans_.find(address / span_bytes_);
  if (found == spans_.end() || found->second->is_huge || !has_few_faults(*found->second)) return;
  if (!is_resident(found->first * span_bytes_, pages_in_span())) return;
  Span& span = unshared(found->second);
  span.is_huge = true;
  span.pages = {};
}

/// Each is asked about twice, since the kernel may still be clearing the page the first time.
void PageTouches::find_huge_pages(const Residency& is_resident) {
  for (const std::uint64_t span : spans_to_ask_again_) find_huge_page(span * span_bytes_, is_resident);
  for (const std::uint64_t span : new_spans_) find_huge_page(span * span_bytes_, is_resident);
  spans_to_ask_again_ = std::exchange(new_spans_, {});
}

}  // namespace numawise

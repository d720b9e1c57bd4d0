#include "base/id_set.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <iterator>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr std::size_t word_bits = sizeof(unsigned long) * CHAR_BIT;

}  // namespace

IdSet::IdSet(std::vector<int> ids) : ids_(std::move(ids)) {
  std::ranges::sort(ids_);
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
}

std::optional<IdSet> IdSet::from_list(std::string_view list, int limit) {
  if (trim(list).empty()) return IdSet();
  std::vector<unsigned long> mask = IdSet().to_mask(limit);
  for (const std::string_view item : split(list, ',')) {
    const std::vector<std::string_view> ends = split(item, '-');
    const auto first = to_unsigned(trim(ends.front()));
    const auto last = to_unsigned(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) return std::nullopt;
    if (*last >= static_cast<std::size_t>(limit)) return std::nullopt;
    for (std::size_t id = *first; id <= *last; ++id) mask[id / word_bits] |= 1UL << (id % word_bits);
  }
  return from_mask(mask);
}

std::string IdSet::to_list() const {
  std::string list;
  for (std::size_t first = 0, last = 0; first < ids_.size(); first = last + 1) {
    for (last = first; last + 1 < ids_.size() && ids_[last + 1] == ids_[last] + 1;) ++last;
    if (!list.empty()) list += ',';
    list += std::to_string(ids_[first]);
    if (last > first) list += '-' + std::to_string(ids_[last]);
  }
  return list;
}

std::string IdSet::to_ranges() const {
  constexpr std::size_t shortest_strided_run = 4;
  std::vector<std::string> runs;
  for (std::size_t first = 0, end = 0; first < size(); first = end) {
    const int stride = first + 1 < size() ? ids_[first + 1] - ids_[first] : 1;
    for (end = first + 1; end < size() && ids_[end] - ids_[end - 1] == stride;) ++end;
    if (stride > 1 && end - first < shortest_strided_run) end = first + 1;
    std::string& run = runs.emplace_back(std::to_string(ids_[first]));
    if (end - first > 1) run += text("-{}", ids_[end - 1]);
    if (end - first > 1 && stride > 1) run += text(":{}", stride);
  }
  return join(runs, ",");
}

IdSet IdSet::from_mask(const std::vector<unsigned long>& mask) {
  IdSet set;
  for (std::size_t word = 0; word < mask.size(); ++word) {
    for (unsigned long bits = mask[word]; bits != 0; bits &= bits - 1) {
      set.ids_.push_back(static_cast<int>(word * word_bits) + std::countr_zero(bits));
    }
  }
  return set;
}

std::vector<unsigned long> IdSet::to_mask(int bits) const {
  std::vector<unsigned long> mask((static_cast<std::size_t>(bits) + word_bits - 1) / word_bits);
  for (const int id : ids_) {
    const auto bit = static_cast<std::size_t>(id);
    mask.at(bit / word_bits) |= 1UL << (bit % word_bits);
  }
  return mask;
}

void IdSet::insert(int id) {
  const auto place = std::ranges::lower_bound(ids_, id);
  if (place == ids_.end() || *place != id) ids_.insert(place, id);
}

bool IdSet::contains(int id) const { return std::ranges::binary_search(ids_, id); }

bool IdSet::includes(const IdSet& other) const {
  return std::ranges::all_of(other.ids_, [this](int id) { return contains(id); });
}

IdSet IdSet::operator&(const IdSet& other) const {
  IdSet result;
  std::ranges::set_intersection(ids_, other.ids_, std::back_inserter(result.ids_));
  return result;
}

IdSet IdSet::operator|(const IdSet& other) const {
  IdSet result;
  std::ranges::set_union(ids_, other.ids_, std::back_inserter(result.ids_));
  return result;
}

IdSet IdSet::operator-(const IdSet& other) const {
  IdSet result;
  std::ranges::set_difference(ids_, other.ids_, std::back_inserter(result.ids_));
  return result;
}

}  // namespace numawise

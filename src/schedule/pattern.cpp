// The Pattern of numawise/pattern.hpp: which memory an iteration works on.

#include "include/numawise/pattern.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {

std::uint64_t LoopRange::count() const {
  if (step == 0) throw Error("a loop cannot have a step of 0");
  if (step > 0 ? begin >= end : begin <= end) return 0;
  // Unsigned, since the distance may exceed the largest index.
  const auto magnitude = [&](std::uint64_t difference) { return step > 0 ? difference : 0 - difference; };
  const std::uint64_t distance =
      magnitude(static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin));
  return (distance - 1) / magnitude(static_cast<std::uint64_t>(step)) + 1;
}

Pattern::Pattern(std::vector<LoopRange> loops) : loops_(std::move(loops)) {
  if (loops_.empty()) throw Error("a pattern needs at least one loop");
  bool overflows = false;
  bool is_empty = false;
  for (const LoopRange& loop : loops_) {
    overflows |= __builtin_mul_overflow(iterations_, loop.count(), &iterations_);
    is_empty |= loop.count() == 0;
  }
  if (overflows && !is_empty) throw Error("the loops have more than 2^64 iterations");
}

Pattern Pattern::none(std::vector<LoopRange> loops) { return Pattern(std::move(loops)); }

Pattern::Dimension Pattern::parse_dimension(std::string_view expression, std::size_t extent) {
  const auto refusal = [&](const std::string& cause) {
    return Error(text("bad pattern expression {}: {}", quote(expression), cause),
                 "use ^SIZE, FIRST:LAST, LAST or *");
  };
  const auto number = [&](std::string_view digits) {
    const std::optional<std::uint64_t> value = to_unsigned(trim(digits));
    if (!value) throw refusal("expected a number");
    return *value;
  };
  if (expression == "*") return {extent, 0, extent};
  const std::size_t mark = expression.find_first_of("^:");
  const bool has_mark = mark != std::string_view::npos;
  const bool is_sliced = has_mark && expression[mark] == '^';
  const std::size_t first = !has_mark || (is_sliced && mark == 0) ? 0 : number(expression.substr(0, mark));
  const std::size_t second = number(has_mark ? expression.substr(mark + 1) : expression);
  if (is_sliced && second == 0) throw refusal("a slice cannot be empty");
  if (!is_sliced && second < first) throw refusal("it ends before it starts");
  if (is_sliced ? first > extent : second >= extent) throw refusal(text("the extent is only {}", extent));
  return {extent, first, is_sliced ? second : second - first + 1, is_sliced};
}

Pattern Pattern::array(const void* first, std::size_t element_bytes, std::vector<std::size_t> extents,
                       std::string_view expressions, std::vector<LoopRange> loops) {
  Pattern pattern(std::move(loops));
  pattern.first_ = first;
  pattern.element_bytes_ = element_bytes;
  const std::vector<std::string_view> entries = split(expressions, ',');
  if (entries.size() != extents.size()) {
    throw Error(text("the pattern {} has {} for {}", quote(expressions),
                     count_of(entries.size(), "expression"), count_of(extents.size(), "extent")));
  }
  std::size_t size_bytes = element_bytes;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (__builtin_mul_overflow(size_bytes, extents[i], &size_bytes) || size_bytes > SIZE_MAX / 2)
      throw Error("the pattern's array is larger than memory can be");
    pattern.dimensions_.push_back(parse_dimension(trim(entries[i]), extents[i]));
  }
  if (std::ranges::count(pattern.dimensions_, true, &Dimension::is_sliced) > std::ssize(pattern.loops_))
    throw Error(text("the pattern {} has more slices than loops", quote(expressions)));
  return pattern;
}

Pattern Pattern::rows(const void* values, std::size_t value_bytes, const void* offsets,
                      std::size_t offset_bytes, LoopRange loop) {
  Pattern pattern({loop});
  if (pattern.iterations_ > 0 &&
      (offsets == nullptr || std::min(loop.begin, loop.at(pattern.iterations_ - 1)) < 0))
    throw Error("a pattern over rows needs their offsets, and indices from 0");
  pattern.first_ = values;
  pattern.element_bytes_ = value_bytes;
  pattern.offsets_ = offsets;
  pattern.offset_bytes_ = offset_bytes;
  return pattern;
}

std::vector<Pattern::Dimension> Pattern::tile(std::uint64_t iteration) const {
  if (iteration >= iterations_)
    throw Error(text("there is no iteration {} among {}", iteration, iterations_));
  if (offsets_ != nullptr) {
    const auto offset = [&](std::int64_t row) -> std::size_t {
      return offset_bytes_ == 4 ? static_cast<const std::uint32_t*>(offsets_)[row]
                                : static_cast<const std::uint64_t*>(offsets_)[row];
    };
    const std::int64_t row = loops_.front().at(iteration);
    return {{0, offset(row), std::max(offset(row), offset(row + 1)) - offset(row)}};
  }
  std::vector<Dimension> tile = dimensions_;
  std::uint64_t inner_iterations = iterations_;
  auto loop = loops_.begin();
  for (Dimension& dimension : tile) {
    if (!dimension.is_sliced) continue;
    const std::uint64_t count = loop->count();
    inner_iterations /= count;
    const std::uint64_t position = iteration / inner_iterations % count;
    const std::uint64_t slice = (loop++)->step > 0 ? position : count - 1 - position;
    const std::size_t room = dimension.extent - dimension.first;
    const std::size_t skipped = slice > room / dimension.length ? room : slice * dimension.length;
    dimension.first += skipped;
    dimension.length = std::min(dimension.length, room - skipped);
  }
  return tile;
}

std::size_t Pattern::tile_size(std::uint64_t iteration) const {
  std::size_t size = describes_memory() ? 1 : 0;
  for (const Dimension& dimension : tile(iteration)) size *= dimension.length;
  return size;
}

const void* Pattern::tile_element(std::uint64_t iteration, std::size_t element) const {
  if (element >= tile_size(iteration)) throw Error(text("the tile has no element {}", element));
  const std::vector<Dimension> dimensions = tile(iteration);
  std::size_t offset = 0;
  std::size_t stride = element_bytes_;
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
    offset += (dimension->first + element % dimension->length) * stride;
    element /= dimension->length;
    stride *= dimension->extent;
  }
  return static_cast<const std::byte*>(first_) + offset;
}

bool Pattern::operator==(const Pattern& other) const {
  const auto bounds = [](const LoopRange& loop) { return std::tie(loop.begin, loop.end, loop.step); };
  const auto shape = [](const Dimension& d) { return std::tie(d.extent, d.first, d.length, d.is_sliced); };
  return first_ == other.first_ && element_bytes_ == other.element_bytes_ && offsets_ == other.offsets_ &&
         offset_bytes_ == other.offset_bytes_ &&
         std::ranges::equal(loops_, other.loops_, {}, bounds, bounds) &&
         std::ranges::equal(dimensions_, other.dimensions_, {}, shape, shape);
}

}  // namespace numawise

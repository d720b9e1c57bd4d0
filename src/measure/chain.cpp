#include "measure/chain.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "measure/timed_loops.hpp"

namespace numawise {

Shuffle::Shuffle(std::uint64_t count)
    : count_(count), bits_(std::max(2U, static_cast<unsigned>(std::bit_width(count - 1)))) {}

// Each step permutes the numbers of `bits_` bits. Repeating them until the result is below the count permutes
// the numbers below the count.
std::uint64_t Shuffle::at(std::uint64_t position) const {
  const std::uint64_t mask = UINT64_MAX >> (64 - bits_);
  do {
    for (const std::uint64_t odd : {0x9e3779b97f4a7c15U, 0xd1342543de82ef95U, 0xaf251af3b0f025b5U}) {
      position = (position * odd + (odd >> 32U)) & mask;
      position ^= position >> (bits_ / 2);
    }
  } while (position >= count_);
  return position;
}

PointerChain::PointerChain(Mapping memory, std::size_t lines, std::size_t stride_bytes)
    : memory_(std::move(memory)), lines_(lines), stride_bytes_(stride_bytes), order_(lines) {}

std::byte* PointerChain::line_at(std::uint64_t position) const {
  return &memory_.bytes()[order_.at(position) * stride_bytes_];
}

void PointerChain::link() {
  std::byte* line = line_at(0);
  current_ = line;
  for (std::size_t position = 1; position <= lines_; ++position) {
    std::byte* next = line_at(position == lines_ ? 0 : position);
    std::memcpy(line, static_cast<const void*>(&next), sizeof next);
    line = next;
  }
  // Writing went in the order of the chain, so in a longer one the lines ahead are already the coldest.
  constexpr std::size_t most_warm_up_steps = 1U << 20U;
  if (lines_ <= most_warm_up_steps) follow(lines_);
}

void PointerChain::follow(std::size_t steps) {
  current_ = follow_pointers(current_, steps);
  position_ = (position_ + steps) % lines_;
}

}  // namespace numawise

#include "solvers/block_progress.hpp"

#include <algorithm>

namespace numawise {

BlockProgress::BlockProgress(const BlockLoop& loop, std::vector<std::size_t> borders)
    : counts_(loop.counts), borders_(std::move(borders)), threads_(borders_.size() - 1) {}

std::optional<std::size_t> BlockProgress::loop_of(const Script& script) {
  std::optional<std::size_t> loop;
  for (const std::vector<const Phase*>* phases : {&script.opening, &script.cycle}) {
    for (const Phase* phase : *phases) {
      if (!phase->reach || phase->afterwards || phase->loop != loop.value_or(phase->loop))
        return std::nullopt;
      loop = phase->loop;
    }
  }
  return loop;
}

void BlockProgress::for_each_awaited(const std::array<std::size_t, 3>& counts, const Phase& before,
                                     const Phase& phase, std::size_t block,
                                     const std::function<void(std::size_t)>& visit) {
  std::array<std::size_t, 3> first{};
  std::array<std::size_t, 3> last{};
  for (std::size_t axis = 3; axis-- > 0; block /= counts[axis]) {
    const std::size_t position = block % counts[axis];
    first[axis] = position - std::min(position, before.reach.value()[axis]);
    last[axis] = std::min(position + phase.reach.value()[axis], counts[axis] - 1);
  }
  for (std::size_t i = first[0]; i <= last[0]; ++i) {
    for (std::size_t j = first[1]; j <= last[1]; ++j) {
      for (std::size_t k = first[2]; k <= last[2]; ++k) visit((i * counts[1] + j) * counts[2] + k);
    }
  }
}

void BlockProgress::wait(std::uint64_t step, const Phase& before, const Phase& phase,
                         std::size_t block) const {
  for_each_awaited(counts_, before, phase, block, [this, step](std::size_t awaited) {
    const auto owner = std::ranges::upper_bound(borders_, awaited) - borders_.begin() - 1;
    spin_until_reached(threads_[static_cast<std::size_t>(owner)].finished, mark_of(step - 1, awaited));
  });
}

}  // namespace numawise

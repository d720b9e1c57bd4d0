#include "measure/chain.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "measure/timed_loops.hpp"

namespace numawise {
namespace {

/// What a loader reads between two looks at whether the chase is over.
constexpr std::size_t piece_bytes = 32'768;

CpuList with_first(int cpu, CpuList others) {
  others.insert(others.begin(), cpu);
  return others;
}

std::span<std::uint64_t> words_of(const Mapping& memory) {
  return {reinterpret_cast<std::uint64_t*>(memory.bytes().data()),
          memory.bytes().size() / sizeof(std::uint64_t)};
}

}  // namespace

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

ChasePlan ChasePlan::on(const Topology& topology, int cpu, std::uint64_t size_bytes, Placement placement,
                        HugePages huge_pages) {
  ChasePlan plan{cpu, size_bytes, std::move(placement), huge_pages};
  for (const Cache& cache : topology.caches) {
    if (cache.cpus.contains(cpu))
      plan.line_bytes = std::clamp<std::size_t>(cache.line_bytes.value_or(0), plan.line_bytes, 256);
  }
  plan.size_bytes -= size_bytes % plan.line_bytes;
  if (plan.size_bytes >= 2 * plan.line_bytes) return plan;
  throw Error(text("{} bytes are too few for a chain of pointers", size_bytes),
              text("use at least {}, or a unit as in 32kB", 2 * plan.line_bytes));
}

Chase::Chase(const ChasePlan& plan, const CpuList& loaders)
    : plan_(plan),
      chain_(Mapping(plan.size_bytes, plan.placement, plan.huge_pages), plan.size_bytes / plan.line_bytes,
             plan.line_bytes),
      team_(with_first(plan.cpu, loaders)) {
  for (std::size_t i = 0; i < loaders.size(); ++i) {
    loaders_.push_back(
        {Mapping(std::max<std::size_t>(plan.size_bytes / loaders.size(), piece_bytes), plan.placement)});
  }
  const bool is_serial = plan.placement.policy == Placement::Policy::serial;
  team_.run([&](std::size_t member) {
    for (std::size_t i = 0; i < loaders_.size(); ++i) {
      if (member == (is_serial ? 0 : i + 1)) std::ranges::fill(words_of(loaders_[i].memory), 1);
    }
    if (member == 0) chain_.link();
  });
}

void Chase::load_until_done(Loader& loader, const MemoryLoad& load, const std::atomic<bool>& is_done) const {
  constexpr std::size_t piece_words = piece_bytes / sizeof(std::uint64_t);
  const std::span<std::uint64_t> words = words_of(loader.memory);
  const std::size_t stride = plan_.line_bytes / sizeof(std::uint64_t);
  const std::size_t written_lines = load.reads_per_write ? lines_per_burst / *load.reads_per_write : 0;
  std::uint64_t pieces = 0;
  std::uint64_t sum = 0;
  for (; !is_done.load(std::memory_order_relaxed); ++pieces) {
    const std::uint64_t number = loader.next_piece + pieces;
    const auto piece = words.subspan(number % (words.size() / piece_words) * piece_words, piece_words);
    sum += read_in_bursts(piece, stride, load.pause, written_lines, number);
    loader.is_right &= written_lines == 0 || piece[(written_lines - 1) * stride + 1] == number;
  }
  loader.next_piece += pieces;
  loader.pieces_read = pieces;
  loader.is_right &= sum == pieces * (piece_bytes / plan_.line_bytes);
}

ChaseResult Chase::measure(const Sampling& sampling, std::optional<MemoryLoad> load) {
  const double written_share =
      load && load->reads_per_write ? 1.0 / static_cast<double>(*load->reads_per_write) : 0;
  std::vector<double> load_rates;
  const auto run = [&](std::size_t steps, const Team::Job& afterwards) {
    std::atomic<bool> is_done = false;
    double seconds = 0;
    const double all_seconds = team_.time([&](std::size_t member) {
      if (member > 0) return load ? load_until_done(loaders_[member - 1], *load, is_done) : void();
      const double start = monotonic_seconds();
      chain_.follow(steps);
      seconds = monotonic_seconds() - start;
      is_done = true;
      if (afterwards) afterwards(0);
    });
    double pieces = 0;
    for (Loader& loader : loaders_) pieces += static_cast<double>(std::exchange(loader.pieces_read, 0));
    load_rates.push_back(pieces * piece_bytes * (1 + written_share) / all_seconds);
    return seconds;
  };
  ChaseResult result{take_samples({run, 1, team_.thread_ids()}, sampling)};
  load_rates.erase(load_rates.begin(), load_rates.end() - static_cast<std::ptrdiff_t>(sampling.samples));
  result.verified = chain_.is_where_expected() && std::ranges::all_of(loaders_, &Loader::is_right);
  result.pages = count_pages(chain_.memory().bytes());
  result.huge_page_share = huge_page_share(std::array{chain_.memory().bytes()});
  if (!loaders_.empty()) result.load_bytes_per_s = summarize(load_rates);
  return result;
}

}  // namespace numawise

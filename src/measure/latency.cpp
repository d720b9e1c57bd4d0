#include "measure/latency.hpp"

#include <algorithm>
#include <array>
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

void Chase::load_until_done(Loader& loader, std::size_t pause, const std::atomic<bool>& is_done) const {
  constexpr std::size_t piece_words = piece_bytes / sizeof(std::uint64_t);
  const std::span<const std::uint64_t> words = words_of(loader.memory);
  std::uint64_t pieces = 0;
  std::uint64_t sum = 0;
  for (; !is_done.load(std::memory_order_relaxed); ++pieces) {
    const std::size_t piece = (loader.next_piece + pieces) % (words.size() / piece_words);
    sum += read_in_bursts(words.subspan(piece * piece_words, piece_words),
                          plan_.line_bytes / sizeof(std::uint64_t), pause);
  }
  loader.next_piece += pieces;
  loader.pieces_read = pieces;
  loader.sums_are_right &= sum == pieces * (piece_bytes / plan_.line_bytes);
}

ChaseResult Chase::measure(Sampling sampling, std::optional<std::size_t> pause) {
  std::vector<double> load_rates;
  const auto run = [&](std::size_t steps, const Team::Job& afterwards) {
    std::atomic<bool> is_done = false;
    double seconds = 0;
    const double all_seconds = team_.time([&](std::size_t member) {
      if (member > 0) return pause ? load_until_done(loaders_[member - 1], *pause, is_done) : void();
      const double start = monotonic_seconds();
      chain_.follow(steps);
      seconds = monotonic_seconds() - start;
      is_done = true;
      if (afterwards) afterwards(0);
    });
    double pieces = 0;
    for (Loader& loader : loaders_) pieces += static_cast<double>(std::exchange(loader.pieces_read, 0));
    load_rates.push_back(pieces * piece_bytes / all_seconds);
    return seconds;
  };
  sampling.before_samples = [&](const std::vector<pid_t>&) { load_rates.clear(); };
  ChaseResult result{take_samples({run}, sampling)};
  result.verified = chain_.is_where_expected() && std::ranges::all_of(loaders_, &Loader::sums_are_right);
  result.pages = count_pages(chain_.memory().bytes());
  result.huge_page_share = huge_page_share(std::array{chain_.memory().bytes()});
  if (!loaders_.empty()) result.load_bytes_per_s = summarize(load_rates);
  return result;
}

TimedResult measure_round_trips(int first_cpu, int second_cpu, const Sampling& sampling) {
  struct alignas(256) LoneCounter {
    std::atomic<std::uint64_t> value = 0;
  } counter;
  Team team({first_cpu, second_cpu});
  std::uint64_t expected = 0;
  const auto run = [&](std::size_t trips, const Team::Job& afterwards) {
    const std::uint64_t start = std::exchange(expected, expected + 2 * trips);
    return team.time([&](std::size_t member) { take_turns(counter.value, start + member, trips); },
                     afterwards);
  };
  Samples samples = take_samples({run, 2}, sampling);
  return {std::move(samples), counter.value == expected};
}

}  // namespace numawise

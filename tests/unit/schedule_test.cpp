#include <algorithm>
#include <deque>
#include <mutex>

#include "base/format.hpp"
#include "base/thread_affinity.hpp"
#include "include/numawise/queues.hpp"
#include "property.hpp"
#include "schedule/partition.hpp"

namespace numawise {
namespace {

using Indices = std::vector<std::size_t>;

/// The machine of the access-pattern paper.
Domains ring_of_four() {
  return Domains::with_distances({{0, 1, 1, 2}, {1, 0, 2, 1}, {1, 2, 0, 1}, {2, 1, 1, 0}});
}

Steal draw_steal() { return static_cast<Steal>(draw(0, 3)); }
std::size_t draw_index(int low, int high) { return static_cast<std::size_t>(draw(low, high)); }

/// Two threads in each domain, of which the one that is free first goes next. Returns when each has finished.
std::vector<double> step_through(const std::array<double, 4>& pace,
                                 const std::function<double(std::size_t domain)>& take) {
  std::vector<double> clocks(8);
  std::vector<double> ends;
  while (ends.size() < clocks.size()) {
    const auto first = std::ranges::min_element(clocks);
    const auto domain = static_cast<std::size_t>(first - clocks.begin()) / 2;
    const double work = take(domain);
    if (work == 0) ends.push_back(*first);
    *first += work > 0 ? work * pace.at(domain) : INFINITY;
  }
  return ends;
}

/// Pages of 4 elements, with a node for each.
std::vector<IterationBlock> blocks_for(const Pattern& pattern, const char* array,
                                       const std::vector<int>& page_nodes) {
  return partition_by_pages(
      pattern, ring_of_four(), [&](std::span<const void* const> addresses, std::span<int> nodes) {
        for (std::size_t i = 0; i < addresses.size(); ++i)
          nodes[i] =
              page_nodes.at(static_cast<std::size_t>(static_cast<const char*>(addresses[i]) - array) / 4);
      });
}

std::string shown(const std::vector<IterationBlock>& blocks) {
  std::string all;
  for (const IterationBlock& block : blocks)
    all += text("{}-{}:{} ", block.begin, block.end, block.domain ? std::to_string(*block.domain) : "g");
  return all;
}

Indices tile_of(const Pattern& pattern, const char* array, std::uint64_t iteration) {
  Indices elements;
  for (std::size_t i = 0; i < pattern.tile_size(iteration); ++i)
    elements.push_back(
        static_cast<std::size_t>(static_cast<const char*>(pattern.tile_element(iteration, i)) - array));
  return elements;
}

}  // namespace

TEST_CASE("victims go by distance, and ties by number") {
  const Domains ring = ring_of_four();
  CHECK(ring.victims(0, Steal::nearest) == Indices{1, 2, 3});
  CHECK(ring.victims(1, Steal::nearest) == Indices{0, 3, 2});
  CHECK(ring.victims(3, Steal::nearest) == Indices{1, 2, 0});
  CHECK(ring.victims(1, Steal::farthest) == Indices{2, 3, 0});
  CHECK(ring.victims(2, Steal::cyclic) == Indices{3, 0, 1});
  CHECK(ring.victims(2, Steal::off).empty());
  CHECK_REFUSED(Domains::with_distances({{0, 1}}), "square");
  CHECK_REFUSED(Domains::of_cpus({max_cpus}), "no online CPU");
  CHECK_REFUSED(LocalityQueues(ring).dequeue(4), "no domain 4");
  CHECK_REFUSED(LocalityQueues(ring, Steal::off).dequeue_for_task(), "stealing is off");
}

TEST_CASE("locality queues hand out each block once, oldest first, as plain queues would") {
  check_property([] {
    const Steal steal = draw_steal();
    LocalityQueues queues(ring_of_four(), steal);
    std::array<std::deque<std::size_t>, 5> model;
    FetchCounts counts;
    std::size_t next = 0;
    for (int turn = draw(1, 40); turn > 0; --turn) {
      const std::size_t queue = draw_index(0, 4);
      Indices blocks(draw_index(0, 300));
      for (std::size_t& block : blocks) model.at(queue).push_back(block = next++);
      queues.enqueue(blocks.data(), blocks.size(), queue < 4 ? std::optional(queue) : std::nullopt);

      const std::size_t domain = draw_index(0, 3);
      Indices route{domain, 4};
      std::ranges::copy(ring_of_four().victims(domain, steal), std::back_inserter(route));
      const auto source =
          std::ranges::find_if(route, [&](std::size_t each) { return !model.at(each).empty(); });
      blocks.resize(draw_index(1, 400));
      const std::size_t wanted =
          source == route.end() ? 0 : std::min(blocks.size(), model.at(*source).size());
      blocks.resize(queues.dequeue(domain, blocks.data(), blocks.size()));
      RC_ASSERT(blocks.size() == wanted);
      if (wanted == 0) continue;
      RC_ASSERT(std::equal(blocks.begin(), blocks.end(), model.at(*source).begin()));
      model.at(*source).erase(model.at(*source).begin(), model.at(*source).begin() + std::ssize(blocks));
      (*source == domain ? counts.local : *source == 4 ? counts.global : counts.stolen) += wanted;
    }
    const FetchCounts told = queues.counts();
    RC_ASSERT(told.local == counts.local && told.global == counts.global && told.stolen == counts.stolen);
  });
}

TEST_CASE("at an even pace blocks are taken locally, and a slow domain is helped out") {
  for (const double slowness : {1.0, 3.0}) {
    LocalityQueues queues(ring_of_four());
    for (std::size_t block = 0; block < 1442; ++block) queues.enqueue(block, block * 4 / 1442);
    const std::vector<double> ends = step_through(
        {1, 1, slowness, 1}, [&](std::size_t domain) { return queues.dequeue(domain) ? 1.0 : 0.0; });
    const FetchCounts counts = queues.counts();
    CHECK(counts.local + counts.stolen == 1442);
    CHECK((slowness == 1 ? counts.local >= 0.98 * 1442 : counts.stolen > 200));
    CHECK(ends.back() - ends.front() <= slowness);
  }
}

TEST_CASE("the paper's 4x4 matrix has four tiles") {
  const std::array<char, 16> a{};
  const auto over = [&](const char* expressions, std::vector<LoopRange> loops) {
    return Pattern::array(a.data(), 1, {4, 4}, expressions, std::move(loops));
  };
  const Pattern tiles = over("^2,^2", {{0, 4, 2}, {0, 4, 2}});
  REQUIRE(tiles.iterations() == 4);
  const std::vector<Indices> wanted{{0, 1, 4, 5}, {2, 3, 6, 7}, {8, 9, 12, 13}, {10, 11, 14, 15}};
  for (std::size_t n = 0; n < 4; ++n) CHECK(tile_of(tiles, a.data(), n) == wanted[n]);
  CHECK(shown(blocks_for(tiles, a.data(), {3, 3, 1, 1})) == "0-2:3 2-4:1 ");
  CHECK(tile_of(over("^2,^2", {{2, -1, -2}, {0, 4, 2}}), a.data(), 0) == wanted[2]);
  CHECK(tile_of(over(" ^1 , 1:2 ", {{0, 4}}), a.data(), 3) == Indices{13, 14});
  CHECK(tile_of(over("1,^3", {{0, 4, 3}}), a.data(), 1) == Indices{3, 7});
  CHECK(tile_of(over("1^2,*", {{1, 4, 2}}), a.data(), 1) == Indices{12, 13, 14, 15});
  CHECK(shown(blocks_for(over("2:3,*", {{0, 9}}), a.data(), {0, 0, 2, 2})) == "0-9:2 ");
  CHECK_REFUSED(over("^2", {{0, 4}}), "1 expression for 2 extents");
  CHECK_REFUSED(over("^2,^2", {{0, 4}}), "more slices than loops");
  CHECK_REFUSED(over("^0,*", {{0, 4}}), "cannot be empty");
  CHECK_REFUSED(over("3:1,*", {{0, 4}}), "ends before");
  CHECK_REFUSED(over("0:4,*", {{0, 4}}), "the extent is only 4");
  CHECK_REFUSED(over("n,*", {{0, 4}}), "expected a number");
  CHECK_REFUSED(over("*,*", {{0, 4, 0}}), "step of 0");
}

TEST_CASE("blocks follow the pages, untouched ones are global, and no pattern means equal parts") {
  const std::array<char, 32> a{};
  const std::array offsets{0, 12, 12, 16, 20, 32};
  CHECK(shown(blocks_for(Pattern::rows(a.data(), offsets.data(), {0, 5}), a.data(),
                         {1, 1, 0, 1, -1, 2, 2, 3})) == "0-3:1 3-4:g 4-5:2 ");
  CHECK(shown(blocks_for(Pattern::none({{0, 10}}), a.data(), {})) == "0-3:0 3-6:1 6-8:2 8-10:3 ");
}

TEST_CASE("any placement gives at most twice as many blocks as nodes, which cover the loop") {
  check_property([] {
    std::vector<int> nodes;
    for (int run = draw(1, 30); run > 0; --run) nodes.resize(nodes.size() + draw_index(1, 5), draw(-1, 3));
    const std::vector<char> array(4 * nodes.size());
    const auto count = std::ssize(nodes);
    const auto blocks =
        blocks_for(Pattern::array(array.data(), 1, {array.size()}, "^4", {{0, count}}), array.data(), nodes);
    RC_ASSERT(blocks.size() <= 8U && blocks.front().begin == 0U && blocks.back().end == nodes.size());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (i > 0) RC_ASSERT(blocks[i].begin == blocks[i - 1].end);
      const auto pages_on = [&](int node) {
        return std::ranges::count(std::span(nodes).first(blocks[i].end).subspan(blocks[i].begin), node);
      };
      for (int node = 0; node < 4; ++node)
        RC_ASSERT(pages_on(node) <= (blocks[i].domain ? pages_on(static_cast<int>(*blocks[i].domain)) : 0));
    }
  });
}

TEST_CASE("each iteration runs once, for any bounds, step and team") {
  check_property([] {
    const std::int64_t origin = draw_from<std::int64_t>({0, -1000, INT64_MAX - 200, INT64_MIN + 200});
    const auto draw_loop = [&] {
      return LoopRange{origin + draw(-30, 30), origin + draw(-30, 30),
                       draw_from<std::int64_t>({1, 1, 2, 7, -1, -3, 100})};
    };
    const std::array loops{draw_loop(), draw_loop()};
    std::map<std::pair<std::int64_t, std::int64_t>, int> left;
    const auto goes_on = [](const LoopRange& loop, std::int64_t i) {
      return loop.step > 0 ? i < loop.end : i > loop.end;
    };
    for (std::int64_t i = loops[0].begin; goes_on(loops[0], i); i += loops[0].step) {
      for (std::int64_t j = loops[1].begin; goes_on(loops[1], j); j += loops[1].step) left[{i, j}] = 1;
    }
    const std::vector<char> array(400);
    const Pattern pattern = draw(0, 1) == 0
                                ? Pattern::none({loops[0], loops[1]})
                                : Pattern::array(array.data(), 1, {20, 20}, "^1,^3", {loops[0], loops[1]});
    const CpuList allowed = own_affinity().ids();
    ThreadTeam team(CpuList(draw_index(1, 5), allowed.front()));
    std::mutex mutex;
    PatternScheduler(ring_of_four(), draw_steal()).run(team, pattern, [&](std::int64_t i, std::int64_t j) {
      const std::lock_guard lock(mutex);
      --left[{i, j}];
    });
    RC_ASSERT(std::ranges::all_of(left, [](const auto& entry) { return entry.second == 0; }));
  });
  CHECK(LoopRange{INT64_MIN, INT64_MAX, 1}.count() == UINT64_MAX);
  CHECK(LoopRange{INT64_MAX, INT64_MIN, INT64_MIN}.count() == 2);
  CHECK_REFUSED(Pattern::none({{0, INT64_MAX}, {0, 3}}), "2^64");
}

TEST_CASE("a domain takes its own chunks, ever smaller, and then steals by distance") {
  PatternScheduler scheduler(ring_of_four());
  scheduler.start(Pattern::none({{0, 400}}), 4);
  std::vector<IterationBlock> chunks;
  while (const auto chunk = scheduler.next(1)) chunks.push_back(*chunk);
  CHECK(shown({chunks.begin(), chunks.begin() + 3}) == "100-150:1 150-175:1 175-188:1 ");
  Indices homes;
  for (const IterationBlock& chunk : chunks) homes.push_back(*chunk.domain);
  homes.erase(std::unique(homes.begin(), homes.end()), homes.end());
  CHECK(homes == Indices{1, 0, 3, 2});
  CHECK(scheduler.counts().stolen == 3 * scheduler.counts().local);
}

TEST_CASE("a plan is reused, but one for untouched pages is made once more") {
  const PlacedMemory memory(1 << 20);
  const auto pattern = [&] { return Pattern::array(memory.data(), 4096, {256}, "^1", {{0, 256}}); };
  PatternScheduler scheduler(ring_of_four());
  scheduler.start(pattern(), 4);
  CHECK(shown(scheduler.blocks()) == "0-256:g ");
  CHECK(scheduler.next(2).has_value());
  CHECK(scheduler.counts().global == 1);
  first_touch_part(memory.data(), 1, 0, memory.size());
  for (int loop = 0; loop < 3; ++loop) {
    scheduler.start(Pattern::none({{0, 5}}), 4);
    scheduler.start(pattern(), 4);
  }
  CHECK(scheduler.plans_made() == 3);
  CHECK(page_census(memory.data(), memory.size()).begin()->second > 0);
}

TEST_CASE("threads at node borders get less work, until all are busy for equally long") {
  BorderWeights weights({0, 0, 0, 1, 1, 1});
  CHECK(weights.is_at_border() == std::vector{false, false, true, true, false, false});
  for (int round = 0; round < 2; ++round) {
    std::vector<double> busy = weights.weights();
    busy[2] *= 1.25;
    busy[3] *= 1.25;
    weights.calibrate(busy);
  }
  CHECK(is_near(weights.border_weight(), 0.8));
  CHECK(weighted_borders(560, weights.weights()) == Indices{0, 100, 200, 280, 360, 460, 560});
  CHECK(!BorderWeights({0, 0}).can_differ());
  CHECK(!BorderWeights({0, 1}).can_differ());
}

}  // namespace numawise

#include "affinity/observed_placement.hpp"

#include "affinity/repin.hpp"
#include "base/strings.hpp"
#include "memory/mapping.hpp"
#include "memory/migration.hpp"
#include "memory/sweep.hpp"
#include "property.hpp"
#include "report/json_mapping.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

using Role = ObservedThread::Role;

/// Two nodes of two cores; CPUs 0 and 1 are siblings.
const Topology& machine() {
  static const Topology topology = load_topology({"package:2 [numa] core:2 pu:2"});
  return topology;
}

ObservedThread busy_on(const CpuSet& cpus, Span active = {0, 1}, Role role = Role::worker) {
  return {.role = role,
          .intended = cpus,
          .actual = cpus,
          .watched_cpu_seconds = active.until - active.from,
          .active = {active}};
}

std::string kinds_in(const ObservedPlacement& observed) {
  std::vector<std::string> kinds;
  for (const PlacementFinding& finding : placement_findings(observed, machine()))
    kinds.push_back(to_value(finding.kind).shown());
  return join(kinds, " ");
}

std::string kinds_for(const std::vector<ObservedThread>& threads, const PagesByNode& pages = {}) {
  return kinds_in({threads, {pages}});
}

}  // namespace

TEST_CASE("sharing a core takes busy threads at the same time") {
  CHECK(kinds_for({busy_on({0}), busy_on({0})}) == "shared_core");
  CHECK(kinds_for({busy_on({0}), busy_on({1})}) == "shared_core");
  CHECK(kinds_for({busy_on({0}), busy_on({2})}).empty());
  CHECK(kinds_for({busy_on({0}), busy_on({0}, {0.95, 2})}).empty());
  CHECK(kinds_for({busy_on({0}), busy_on({0}, {0, 0.05})}).empty());
}

TEST_CASE("SMT is no finding once every core has work") {
  CHECK(kinds_for({busy_on({0}), busy_on({1}), busy_on({2}), busy_on({4}), busy_on({6})}).empty());
}

TEST_CASE("a thread floats between cores, not between the siblings of one") {
  CHECK(kinds_for({busy_on({0, 1})}).empty());
  CHECK(kinds_for({busy_on({1, 2})}) == "floating_thread");
}

TEST_CASE("pages are judged against the nodes where work is done") {
  const ObservedThread idle_helper = busy_on({0, 1, 2, 3, 4, 5, 6, 7}, {0, 0}, Role::helper);
  CHECK(kinds_for({busy_on({0}), idle_helper}, {{0, 4000}, {1, 6000}}) == "remote_pages");
  CHECK(kinds_for({busy_on({0})}, {{0, 6000}, {1, 4000}}).empty());
  CHECK(kinds_for({busy_on({0}), busy_on({4})}, {{0, 9900}, {1, 100}}) == "uneven_pages");
  CHECK(kinds_for({busy_on({0}), busy_on({4})}, {{0, 6000}, {1, 4000}}).empty());
  CHECK(kinds_for({busy_on({0}), busy_on({4})}, {{0, 100}}).empty());
}

TEST_CASE("a launch that is only watched is judged by what happened to its threads") {
  const auto kinds = [](const std::vector<ObservedThread>& threads) {
    return kinds_in({.threads = threads, .pages = {{{0, 5000}, {1, 5000}}}, .is_watch_only = true});
  };
  const auto on = [](const CpuSet& cpus, const std::map<int, double>& seconds_by_cpu, double waited_seconds) {
    ObservedThread thread = busy_on(cpus);
    thread.cpu_seconds = 1;
    thread.waited_seconds = waited_seconds;
    thread.seconds_by_cpu = seconds_by_cpu;
    return thread;
  };
  CHECK(kinds({on({0, 2, 4}, {{0, 0.5}, {2, 0.4}, {4, 0.1}}, 0)}).empty());
  CHECK(kinds({on({0, 2, 4}, {{0, 0.5}, {4, 0.5}}, 0)}) == "floating_thread");
  CHECK(kinds(std::vector(2, on({0, 2}, {{0, 1}}, 0.5))).empty());
  CHECK(kinds(std::vector(3, on({0, 2}, {{0, 1}}, 0.5))) == "shared_core");
  CHECK(kinds(std::vector(3, on({0, 2}, {{0, 1}}, 0))).empty());
  CHECK(kinds(std::vector(2, on({0}, {{0, 1}}, 0))).empty());
  CHECK(kinds({}).empty());
}

TEST_CASE("migrations are a finding if they are many, and a good part of the pages") {
  const auto kinds = [](std::uint64_t pages, double migrated) {
    return kinds_in(
        {.threads = {busy_on({0})}, .pages = {{{0, pages}}}, .migrated_pages = Reading::of(migrated)});
  };
  CHECK(kinds(20'000, 5000) == "migrated_pages");
  CHECK(kinds(200'000, 5000).empty());
  CHECK(kinds(200, 100).empty());
}

TEST_CASE("numa_maps gives a process's own pages, in base pages") {
  const std::vector<Region> regions = parse_numa_maps(
      "1000 default file=/lib/a\\040N9\\0751.so mapped=5 N0=5 kernelpagesize_kB=4\n"
      "2a000 prefer (many):0-1 anon=3 dirty=3 N0=1 N33=2 kernelpagesize_kB=4\n"
      "400000 bind:1 file=/anon_hugepage huge dirty=1 N1=1 kernelpagesize_kB=2048\n"
      "800000 default");
  REQUIRE(regions.size() == 2);
  CHECK(regions[0].start == 0x2a000);
  CHECK(regions[0].pages == PagesByNode{{0, 1}, {33, 2}});
  CHECK(regions[1].pages == PagesByNode{{1, (2U << 20U) / page_size_bytes()}});
}

TEST_CASE("a thread's name cannot shift the fields of its stat file") {
  check_property([] {
    const std::string name = draw_text({")", "(", " ", "R", "1", "\n"}, 15);
    std::string stat = "77 (" + name + ") S";
    for (int field = 4; field <= 52; ++field) stat += " " + std::to_string(field);
    const ThreadState state = parse_stat(stat).value_or(ThreadState());
    RC_ASSERT(state.name == name);
    RC_ASSERT(std::tuple(state.tid, state.parent, state.last_cpu) == std::tuple(77, 4, 39));
    RC_ASSERT(!parse_stat(stat.substr(0, static_cast<std::size_t>(draw(0, 60)))));
  });
}

TEST_CASE("an idle thread does not take a busy one's entry") {
  const std::vector<ThreadState> order =
      order_for_pinning({{.tid = 1}, {.tid = 2}, {.tid = 3, .cpu_seconds = 5}, {.tid = 4, .cpu_seconds = 9}});
  CHECK(std::vector{order[0].tid, order[1].tid, order[2].tid, order[3].tid} == std::vector{1, 3, 4, 2});
}

TEST_CASE("pages follow the threads that leave their node") {
  const Topology four_nodes = load_topology({"package:4 [numa] pu:1"});
  CHECK(plan_migration(four_nodes, {2, 3}, {{0, 3}, {1, 2}}) == std::map<int, int>{{0, 3}, {1, 2}});
  CHECK(plan_migration(four_nodes, {1}, {{0, 3}}) == std::map<int, int>{{0, 1}, {2, 1}, {3, 1}});
}

TEST_CASE("the sweeper leaves the kernel its reserves") {
  const char* zoneinfo =
      "Node 0, zone DMA\n high 20\n managed 100\n protection: (0, 500, 900)\n"
      "Node 0, zone Normal\n high 300\n managed 9000\n protection: (0, 0, 0)\n high:  77\n"
      "Node 1, zone Normal\n high 40\n managed 9000\n protection: (0, 0, 0)\n";
  CHECK(reserved_pages(zoneinfo, 0) == 400);
  CHECK(reserved_pages(zoneinfo, 1) == 40);
}

}  // namespace numawise

#include "analysis/cpu_findings.hpp"
#include "analysis/hardware_counters.hpp"
#include "analysis/preload.hpp"
#include "recording/thread_probe.hpp"
#include "test.hpp"
#include "topology/cache_levels.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

/// 128 threads that work for 10 s on 128 cores with SMT.
struct LargeRun {
  Topology topology = load_topology({.description = "package:2 core:64 pu:2"});
  CpuUse use{.cpus = topology.online_cpus(), .running_seconds = 1280};
  TimeBreakdown time{
      .shares = TimeByKind{{1}}, .threads = 128, .thread_seconds = 1280, .regions = {{.seconds = 10}}};
  bool is_rank = false;

  void set_threads(int threads) {
    time.threads = threads;
    use.running_seconds = time.thread_seconds = 10.0 * threads;
  }
  [[nodiscard]] std::vector<Finding> findings() const {
    return cpu_findings({use, time, 10, topology, "./app", is_rank});
  }
};

}  // namespace

TEST_CASE("idle SMT siblings and cores that others use are not unused cores") {
  LargeRun run;
  CHECK(run.findings().empty());
  run.set_threads(32);
  REQUIRE(run.findings().size() == 1);
  CHECK(run.findings()[0].kind == Finding::Kind::unused_cores);
  CHECK(run.findings()[0].gain == 0.75);
  CHECK(run.findings()[0].command_line == "OMP_NUM_THREADS=128 ./app");
  run.use.others_seconds = 960;
  CHECK(run.findings().empty());
}

TEST_CASE("another rank on the same CPUs is oversubscription, and a stranger steals them") {
  LargeRun run;
  run.set_threads(256);
  run.use.running_seconds = run.use.queued_seconds = run.use.others_seconds = 1280;
  run.use.most_queued_seconds = 5;
  run.use.others = {{77, "app", "ann", run.use.cpus, 128}};
  REQUIRE(run.findings().size() == 1);
  CHECK(run.findings()[0].kind == Finding::Kind::stolen_core);
  run.is_rank = true;
  run.use.other_ranks = {77};
  REQUIRE(run.findings().size() == 1);
  CHECK(run.findings()[0].kind == Finding::Kind::oversubscribed);
  CHECK(!run.findings()[0].command_line);
}

TEST_CASE("touching each page once is no storm unless it takes long") {
  LargeRun run;
  run.use.faults = {"app", 50'000'000, 0, 50'000'000, 100};
  CHECK(run.findings().empty());
  run.use.faults.system_seconds = 640;
  REQUIRE(run.findings().size() == 1);
  CHECK(run.findings()[0].gain == 0.5);
  CHECK(run.findings()[0].remedy.find("huge pages") != std::string::npos);
}

TEST_CASE("every finding of pin --verify keeps its kind in an analysis") {
  for (std::size_t index = 0; index < names_of(PlacementFinding::Kind()).size(); ++index) {
    std::vector<Finding> findings;
    add_placement_findings(findings, {{static_cast<PlacementFinding::Kind>(index), "it is bad; mend it"}});
    REQUIRE(findings.size() == 1);
    CHECK(to_value(findings[0].kind).shown() == names_of(PlacementFinding::Kind())[index]);
    CHECK(findings[0].text == "It is bad.");
    CHECK(findings[0].remedy == "Mend it.");
  }
}

TEST_CASE("a run is bound by memory only by its counted bandwidth and a profile") {
  GroupResult counted{.seconds = 2, .events = {{}, {}}};
  counted.events[0].counter = "CYCLES";
  counted.events[0].total = Reading::of(4e9);
  counted.events[1].counter = "INSTRUCTIONS";
  counted.events[1].total = Reading::of(6e9);
  counted.quantity_totals = {{"DP_FLOPS", Reading::of(8e9)}, {"MEM_BYTES", Reading::of(160e9)}};
  const auto ceilings = [](double bytes_per_s) {
    return Ceilings{4, {{"avx", 100e9}}, {}, {{std::string(memory_level), bytes_per_s}}};
  };
  const HardwareUse use = hardware_use(counted, ceilings(100e9));
  CHECK(use.instructions_per_cycle.value == 1.5);
  CHECK(use.flops_per_s.value == 4e9);
  CHECK(use.bytes_per_s.value == 80e9);
  CHECK(use.peak_flops_per_s == 100e9);
  CHECK(use.is_memory_bound == true);
  CHECK(hardware_use(counted, ceilings(400e9)).is_memory_bound == false);
  CHECK(hardware_use(counted, std::nullopt).reason.find("bench node") != std::string::npos);
  counted.quantity_totals["MEM_BYTES"] = Reading::missing("no such unit");
  CHECK(!hardware_use(counted, ceilings(100e9)).is_memory_bound);
  CHECK(hardware_use(counted, ceilings(100e9)).reason == "no such unit");
}

TEST_CASE("the recorder is preloaded behind sanitizers and the shim, and before allocators") {
  CHECK(with_recorder("", "/r.so") == "/r.so");
  CHECK(with_recorder("libjemalloc.so.2 /x/libasan.so.8:/y/libnumawise-pin.so:/old/libnumawise-record.so",
                      "/r.so") == "/x/libasan.so.8:/y/libnumawise-pin.so:/r.so:libjemalloc.so.2");
}

TEST_CASE("the samples of all threads stay within what one perfctr can handle") {
  for (const std::size_t threads : {1, 2, 15, 16, 100, 256, 4096}) {
    CHECK(static_cast<double>(threads) / sampling_period_seconds(0, threads) <= 16'000);
    CHECK(static_cast<double>(threads) / sampling_period_seconds(60, threads) <= 4'000);
  }
}

}  // namespace numawise

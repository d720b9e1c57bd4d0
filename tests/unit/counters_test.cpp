#include <fcntl.h>

#include <cerrno>
#include <map>

#include "counters/event_names.hpp"
#include "counters/marker_plan.hpp"
#include "counters/regions.hpp"
#include "counters/rotation.hpp"
#include "fake_system.hpp"
#include "property.hpp"

namespace numawise {
namespace {

Event event_named(const char* name) { return resolve_event(CounterHost(), name); }

/// So many CPUs, two on each socket.
Columns columns_of(int cpus) {
  Columns columns;
  for (int cpu = 0; cpu < cpus; ++cpu) {
    columns.cpus.push_back(cpu);
    columns.socket_of_cpu[cpu] = cpu / 2;
  }
  return columns;
}

/// Opens everything, and remembers how.
class FakeKernel : public PerfCalls {
 public:
  struct Opened {
    perf_event_attr attributes;
    int cpu;
    int leader;
    bool is_enabled = false;
  };

  Descriptor open(const perf_event_attr& attributes, pid_t /*task*/, int cpu, int leader) override {
    Descriptor descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    std::erase_if(opened, [&](const auto& entry) { return entry.first >= descriptor.get(); });
    opened[descriptor.get()] = {attributes, cpu, leader};
    return descriptor;
  }
  void set_enabled(const Descriptor& counter, bool is_enabled) override {
    opened.at(counter.get()).is_enabled = is_enabled;
  }
  std::optional<RawCount> read(const Descriptor& counter) override { return answer(counter.get()); }

  std::map<int, Opened> opened;
  std::function<RawCount(int)> answer = [](int) { return RawCount{0, 1, 1}; };
};

Group ratio_group() {
  return parse_group(
      SourceFile("G", "EVENTSET\nA page-faults\nB instructions\nMETRICS\nRatio A/B\nRate A/time"),
      CounterHost());
}

GroupResult evaluate_over_four_seconds(const Group& group, Counts counts, std::optional<rusage> usage = {}) {
  const std::size_t width = counts.front().size();
  return evaluate_group(group, {std::move(counts), std::vector(width, std::optional(4.0)), 4, {}, usage},
                        columns_of(static_cast<int>(width)), {});
}

void add_intel_core(const FakeSystem& system) {
  const std::string cpu = std::string(pmu_directory) + "/cpu/";
  system.write(cpu + "type", "4");
  system.write(cpu + "format/event", "config:0-7");
  system.write(cpu + "format/umask", "config:8-15");
  system.write(cpu + "events/slots", "event=0x00,umask=0x4");
  system.write(cpu + "events/topdown-retiring", "event=0x00,umask=0x80");
}

Group group_of_raw_events(const std::string& lines) {
  return parse_group(SourceFile("G", "EVENTSET\n" + lines), CounterHost());
}

}  // namespace

TEST_CASE("a multiplexed count is scaled by the program's time on that CPU") {
  // The program spent 1000 ns on CPUs 0 to 2 each, and none on CPU 3.
  FakeKernel kernel;
  kernel.answer = [&](int descriptor) {
    const FakeKernel::Opened& counter = kernel.opened.at(descriptor);
    const std::vector<RawCount> hardware{{500, 3000, 1000}, {500, 3000, 250}, {0, 3000, 0}, {0, 3000, 0}};
    if (counter.attributes.type == PERF_TYPE_SOFTWARE) return RawCount{0, 3000, counter.cpu < 3 ? 1000U : 0U};
    return hardware.at(static_cast<std::size_t>(counter.cpu));
  };
  const FakeSystem system;
  const std::vector<Count> counts =
      CounterSet(kernel, {{1}}, {event_named("cycles")}, columns_of(4)).take().at(0);
  CHECK(counts.at(0).reading.value == 500);
  CHECK(counts.at(1).reading.value == 2000);
  CHECK(counts.at(1).coverage == 0.25);
  CHECK_FALSE(counts.at(2).reading.value);  // The program ran there, and the event did not.
  CHECK(counts.at(3).reading.value == 0);   // The program never ran there.
}

TEST_CASE("each interval of a whole CPU is scaled by its own coverage") {
  FakeKernel kernel;
  const FakeSystem system;
  CounterSet counters(kernel, {}, {event_named("cycles")}, columns_of(1));
  kernel.answer = [](int) { return RawCount{100, 1000, 1000}; };
  CHECK(counters.take().at(0).at(0).reading.value == 100);
  kernel.answer = [](int) { return RawCount{200, 2000, 1250}; };
  CHECK(counters.take().at(0).at(0).reading.value == 400);
  CHECK(counters.total().at(0).at(0).coverage == 0.625);
}

TEST_CASE("time that passes between two reads is not taken for multiplexing") {
  FakeKernel kernel;
  const FakeSystem system;
  // The clock is read first, and again last. The first read of the counter comes 400 ns late.
  std::deque<std::uint64_t> times{1000, 1400, 1400, 2000, 2000, 2000, 3000, 2500, 3000};
  kernel.answer = [&](int) {
    const std::uint64_t now = times.at(0);
    times.pop_front();
    return RawCount{now, now, now};
  };
  CounterSet counters(kernel, {{1}}, {event_named("cycles")}, columns_of(1));
  counters.start();
  CHECK(counters.take().at(0).at(0).reading.value == 1400);
  CHECK(counters.take().at(0).at(0).reading.value == 600);
  CHECK(counters.take().at(0).at(0).coverage == 0.5);
}

TEST_CASE("a visit that moves to another kind of core adds up the counts of both") {
  const FakeSystem system;
  for (const auto& [pmu, type, cpu] : {std::tuple("cpu_core", "4", "0"), {"cpu_atom", "10", "1"}}) {
    system.write(std::string(pmu_directory) + "/" + pmu + "/type", type);
    system.write(std::string(pmu_directory) + "/" + pmu + "/cpus", cpu);
  }
  FakeKernel kernel;
  const std::vector groups{group_of_raw_events("C cycles")};
  const MarkerPlan plan = plan_markers(kernel, groups, columns_of(2), CounterHost(), false);
  REQUIRE(plan.slots.size() == 2);
  const auto count_after = [&](std::uint64_t ns_on_first, std::uint64_t ns_on_second) {
    RegionRecord visit{{}, "r", {}};
    visit.record.socket = NUMAWISE_MARKER_OF_THREAD;
    visit.record.calls = visit.record.time = visit.record.last_time = 1;
    for (const MarkerPlan::Slot& slot : plan.slots) {
      NumawiseMarkerCount& count = visit.counts.emplace_back();
      count.enabled_ns = 1000;
      count.running_ns = slot.encoding.applies_to(0) ? ns_on_first : ns_on_second;
      count.value = count.running_ns * (slot.encoding.applies_to(0) ? 4 : 1);
    }
    Count count;
    merge_regions({.records = {visit}, .time_units_per_second = 1}, plan, groups, columns_of(2),
                  [&](const MarkedRegion& region) { count = region.groups.at(0).counts.counts.at(0).at(0); });
    return count;
  };
  CHECK(count_after(50, 950).reading.value == 1150);
  CHECK(count_after(50, 950).coverage == 1);
  CHECK(count_after(500, 0).reading.value == 4000);
}

TEST_CASE("CPU time cannot be split by mode") {
  for (const char* name : {"task-clock:k", "task-clock:u", "cpu-clock:k"})
    CHECK(event_named(name).encodings.empty());
  CHECK(event_named("page-faults:u").obstacle.empty());
}

TEST_CASE("top-down events share one leader that counts slots") {
  const FakeSystem system;
  add_intel_core(system);
  FakeKernel kernel;
  const CounterSet counters(
      kernel, {}, {event_named("topdown-retiring"), event_named("slots"), event_named("cpu/umask=0x81/")},
      columns_of(1));
  std::vector<std::pair<std::uint64_t, int>> opened;
  for (const auto& entry : kernel.opened)
    opened.emplace_back(entry.second.attributes.config, entry.second.leader);
  const int leader = kernel.opened.begin()->first;
  CHECK(opened ==
        std::vector<std::pair<std::uint64_t, int>>{{0x400, -1}, {0x8000, leader}, {0x8100, leader}});
}

TEST_CASE("an added thread gets a leader of its own on its CPU, and its counts outlive it") {
  const FakeSystem system;
  add_intel_core(system);
  FakeKernel kernel;
  kernel.answer = [](int) { return RawCount{100, 1, 1}; };
  CounterSet counters(kernel, {.tasks = {1}, .is_inherited = false}, {event_named("topdown-retiring")},
                      columns_of(4));
  counters.start();
  const std::size_t at_first = kernel.opened.size();
  counters.add({1, 2}, {3});
  REQUIRE(kernel.opened.size() == at_first + 3);  // With the clock.
  const FakeKernel::Opened& member = kernel.opened.rbegin()->second;
  CHECK(member.leader == std::next(kernel.opened.rbegin())->first);
  CHECK((member.cpu == 3 && member.attributes.disabled == 0 && member.attributes.inherit == 0));
  counters.remove({1, 2}, {3});
  const std::vector<Count> columns = counters.take().at(0);
  CHECK(columns.at(2).reading.value == 100);
  CHECK(columns.at(3).reading.value == 200);
}

TEST_CASE("markers split a kernel group that opens but does not run") {
  const FakeSystem system;
  add_intel_core(system);
  FakeKernel kernel;
  kernel.answer = [&](int leader) {  // The watchdog has left three counters.
    const auto members = std::ranges::count_if(
        kernel.opened, [&](const auto& entry) { return entry.second.leader == leader; });
    return RawCount{0, 1, members < 3 ? 1U : 0U};
  };
  const Group group = group_of_raw_events("A r1\nF faults\nB r2\nC r3\nD r4\nE r5\nT topdown-retiring\nG cs");
  std::string layout;
  for (const MarkerPlan::Slot& slot :
       plan_markers(kernel, {group}, columns_of(1), CounterHost(), false).slots) {
    layout += (slot.leads ? " " : "") + (slot.event ? group.counters.at(*slot.event).name : "-");
  }
  CHECK(layout == " ABC FG DE -T");
}

TEST_CASE("every group has a turn, and no two with counters share one") {
  check_property([] {
    std::vector<bool> holds_counters(static_cast<std::size_t>(draw(1, 6)));
    for (auto&& holds : holds_counters) holds = draw(0, 1) == 1;
    const bool all_take_turns = draw(0, 1) == 1;
    const std::vector<std::vector<std::size_t>> turns = plan_turns(holds_counters, all_take_turns);
    for (std::size_t group = 0; group < holds_counters.size(); ++group) {
      const auto count = std::ranges::count_if(
          turns, [&](const auto& turn) { return std::ranges::count(turn, group) == 1; });
      RC_ASSERT(static_cast<std::size_t>(count) ==
                (all_take_turns || holds_counters[group] ? 1 : turns.size()));
    }
    for (const auto& turn : turns)
      RC_ASSERT(std::ranges::count_if(turn, [&](std::size_t group) { return holds_counters[group]; }) <= 1);
  });
}

TEST_CASE("the total of a ratio comes from the summed events") {
  const Group group = ratio_group();
  const GroupResult result = evaluate_over_four_seconds(
      group, {{{Reading::of(10)}, {Reading::of(90)}}, {{Reading::of(1)}, {Reading::of(99)}}});
  CHECK(result.metrics.at(0).values.at(0).value == 10);
  CHECK(result.metrics.at(0).total.value == 1);
  CHECK(result.metrics.at(1).total.value == 25);
  CHECK(is_near(*result.events.at(0).spread().imbalance(), 0.8));
}

TEST_CASE("a metric with a socket-wide event sums the others over that socket") {
  const FakeSystem system;
  system.write(std::string(pmu_directory) + "/mem/type", "20");
  system.write(std::string(pmu_directory) + "/mem/cpumask", "0,2");
  const Group group =
      group_of_raw_events("FLOPS cycles\nBYTES mem/config=1/\nMETRICS\nIntensity FLOPS/BYTES");
  const Count ten{Reading::of(10)};
  const Series intensity = evaluate_over_four_seconds(
                               group, {{ten, ten, ten, {Reading::of(70)}}, {{Reading::of(40)}, {}, ten, {}}})
                               .metrics.at(0);
  CHECK(intensity.values.at(0).value == 0.5);
  CHECK_FALSE(intensity.values.at(1).value);
  CHECK(intensity.values.at(2).value == 8);
  CHECK(intensity.total.value == 2);
  CHECK(intensity.reason().empty());
}

TEST_CASE("a sum with a missing term is missing, unless the kernel's accounting has it") {
  const Group group = ratio_group();
  const Count refused{Reading::missing("refused")};
  const Counts counts{{{Reading::of(10)}, refused}, {{Reading::of(1)}, refused}};
  CHECK_FALSE(evaluate_over_four_seconds(group, counts).events.at(0).total.value);
  rusage usage{};
  usage.ru_minflt = 30;
  usage.ru_majflt = 2;
  const GroupResult result = evaluate_over_four_seconds(group, counts, usage);
  CHECK(result.events.at(0).total.value == 32);
  CHECK(result.events.at(0).source == CountSource::rusage);
  CHECK_FALSE(result.events.at(1).total.value);
  CHECK(result.metrics.at(0).reason() == "refused");
}

TEST_CASE("a refusal names the obstacle") {
  const FakeSystem system;
  const auto says = [](const char* event, int code, const char* part, Reach reach = Reach::own_threads) {
    return explain_refusal(event_named(event).encodings.at(0), reach, code).find(part) != std::string::npos;
  };
  system.write("/proc/sys/kernel/perf_event_paranoid", "3");
  CHECK(says("cycles", EACCES, "no PMU"));
  CHECK(says("cycles", EMFILE, "ulimit -n"));
  CHECK(says("page-faults", EACCES, "is 3, and this needs 2 or less"));
  CHECK(says("page-faults", EACCES, "needs 0 or less", Reach::everyone));
  CHECK(says("context-switches", EACCES, "needs 1 or less"));
  system.write("/sys/bus/event_source/devices/armv8_pmuv3/type", "8");
  system.write("/sys/bus/event_source/devices/armv8_pmuv3/cpus", "0-1");
  CHECK(says("cycles", EACCES, "needs 2 or less"));
  CHECK(says("cycles:k", EACCES, "needs 1 or less"));
  CHECK(says("ref-cycles", ENOENT, "no such event for this CPU"));
  system.write("/proc/sys/kernel/perf_event_paranoid", "-1");
  CHECK(says("page-faults", EPERM, "container"));
}

TEST_CASE("counting an SMT sibling too needs the right to count everyone") {
  const FakeSystem system;
  add_intel_core(system);
  system.write("/proc/sys/kernel/perf_event_paranoid", "2");
  const Encoding any_thread = event_named("cpu/config=0x20003c/").encodings.at(0);
  CHECK(explain_refusal(any_thread, Reach::own_threads, EACCES).find("needs 0 or less") != std::string::npos);
}

TEST_CASE("any text is an event with encodings or an obstacle, or gets an error") {
  const FakeSystem system;
  add_intel_core(system);
  check_property([] {
    const std::string source =
        draw_text({"cpu", "/", "/", "event=", "0x1", "999", ",", ":", "u", "PMC0", "MBOX0C0", "slots",
                   "name=", "scale=", "none", "cycles", "r", "INVERT", "*"},
                  7);
    error_of([&] {
      const Event event = resolve_event(CounterHost(), source);
      RC_ASSERT(event.encodings.empty() != event.obstacle.empty());
    });
  });
}

}  // namespace numawise

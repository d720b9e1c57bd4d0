#include <fcntl.h>

#include <cerrno>
#include <map>

#include "counters/measurement.hpp"
#include "counters/obstacles.hpp"
#include "fake_system.hpp"
#include "test.hpp"

namespace numawise {
namespace {

Event event_named(const char* name) { return find_event(name).value_or(Event{}); }

/// A kernel on which the program spent 1000 ns on CPUs 0 to 2 each, and none on CPU 3.
class MultiplexingKernel : public PerfCalls {
 public:
  Descriptor open(const perf_event_attr& attributes, pid_t /*task*/, int cpu) override {
    const std::vector<RawCount> hardware{{500, 1000}, {500, 250}, {0, 0}, {0, 0}};
    Descriptor descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    const bool is_clock = attributes.type == PERF_TYPE_SOFTWARE;
    counts_[descriptor.get()] =
        is_clock ? RawCount{0, cpu < 3 ? 1000U : 0U} : hardware.at(static_cast<std::size_t>(cpu));
    return descriptor;
  }
  std::optional<RawCount> read(const Descriptor& counter) override { return counts_.at(counter.get()); }

 private:
  std::map<int, RawCount> counts_;
};

Group ratio_group() {
  return parse_group(
      SourceFile("G", "EVENTSET\nA page-faults\nB instructions\nMETRICS\nRatio A/B\nRate A/time"));
}

}  // namespace

TEST_CASE("a multiplexed count is scaled by the program's time on that CPU") {
  MultiplexingKernel kernel;
  const std::vector<Count> counts =
      TaskCounters(kernel, 1, {event_named("cycles")}, {0, 1, 2, 3}).read().at(0);
  CHECK(counts.at(0).reading.value == 500);
  CHECK(counts.at(1).reading.value == 2000);
  CHECK(counts.at(1).coverage == 0.25);
  CHECK_FALSE(counts.at(2).reading.value);  // The program ran there, and the event did not.
  CHECK(counts.at(3).reading.value == 0);   // The program never ran there.
}

TEST_CASE("the total of a ratio comes from the summed events") {
  const std::vector<std::vector<Count>> counts{{{Reading::of(10)}, {Reading::of(90)}},
                                               {{Reading::of(1)}, {Reading::of(99)}}};
  const GroupResult result = evaluate_group(ratio_group(), counts, 4, std::nullopt);
  CHECK(result.metrics.at(0).values.at(0).value == 10);
  CHECK(result.metrics.at(0).total.value == 1);
  CHECK(result.metrics.at(1).total.value == 25);
}

TEST_CASE("a sum with a missing term is missing, unless the kernel's accounting has it") {
  const Count refused{Reading::missing("refused")};
  const std::vector<std::vector<Count>> counts{{{Reading::of(10)}, refused}, {{Reading::of(1)}, refused}};
  CHECK_FALSE(evaluate_group(ratio_group(), counts, 4, std::nullopt).events.at(0).total.value);
  rusage usage{};
  usage.ru_minflt = 30;
  usage.ru_majflt = 2;
  const GroupResult result = evaluate_group(ratio_group(), counts, 4, usage);
  CHECK(result.events.at(0).total.value == 32);
  CHECK(result.events.at(0).total_is_from_rusage);
  CHECK_FALSE(result.events.at(1).total.value);
  CHECK(result.metrics.at(0).reason() == "refused");
}

TEST_CASE("a refusal names the obstacle") {
  const FakeSystem system;
  const auto says = [](const char* event, int code, const char* part) {
    return explain_refusal(event_named(event), code).find(part) != std::string::npos;
  };
  system.write("/proc/sys/kernel/perf_event_paranoid", "3");
  CHECK(says("cycles", EACCES, "no PMU"));
  CHECK(says("page-faults", EACCES, "is 3, and this needs 2 or less"));
  CHECK(says("context-switches", EACCES, "needs 1 or less"));
  system.write("/sys/bus/event_source/devices/armv8_pmuv3/cpus", "0-1");
  CHECK(says("cycles", EACCES, "needs 2 or less"));
  CHECK(says("ref-cycles", ENOENT, "no such event for this CPU"));
  system.write("/proc/sys/kernel/perf_event_paranoid", "-1");
  CHECK(says("page-faults", EPERM, "container"));
}

}  // namespace numawise

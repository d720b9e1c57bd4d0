#include "counters/group.hpp"

#include "property.hpp"

namespace numawise {
namespace {

Group group_of(const std::string& content) {
  return parse_group(SourceFile("dir/G.txt", content), CounterHost());
}

Group with_metrics(const std::string& lines) {
  return group_of("EVENTSET\nA cycles\nB instructions\nMETRICS\n" + lines);
}

std::vector<Reading> metrics_of(const Group& group, Reading a, Reading b) {
  return derive(group, std::vector{std::move(a), std::move(b)}, 2, {}).metrics;
}

/// A broken metric does not keep a group from loading.
void refuse_broken_metric(const std::string& line) {
  const Group group = with_metrics(line);
  if (!group.warnings.empty() && !group.metrics.at(0).obstacle.empty()) throw Error(group.warnings.front());
}

}  // namespace

TEST_CASE("a group file with every section") {
  const Group group = group_of(
      "short  A title\n\n eventset\n\tA Page_Faults # why\nB cs;\nBOTH = a + B\nMetrics\n"
      "Long wait rate [1/s]  BOTH / time\nShort waits B\nLONG\n# kept\n  as it is\n");
  CHECK(group.name == "G");
  CHECK(group.summary == "A title");
  CHECK(group.explanation == "# kept\n  as it is");
  CHECK(group.counters.at(1).event.name == "context-switches");
  CHECK(group.metrics.at(0).name == "Long wait rate [1/s]");
  CHECK(group.metrics.at(0).unit == "1/s");
  CHECK(group.metrics.at(1).name == "Short waits");
  CHECK(metrics_of(group, Reading::of(6), Reading::of(4)).at(0).value == 5);
}

TEST_CASE("a metric's formula is the longest tail that parses") {
  const Group group =
      with_metrics("CPU time time\nA to B ( A + 2 ) / B\nRuntime (RDTSC) [s] time\nLoss -A\nL1 - L2 A - B");
  const std::vector<std::string> names{"CPU time", "A to B", "Runtime (RDTSC) [s]", "Loss", "L1 - L2"};
  const std::vector<double> values{2, 2, 2, -6, 2};
  const std::vector<Reading> metrics = metrics_of(group, Reading::of(6), Reading::of(4));
  for (std::size_t i = 0; i < names.size(); ++i) {
    CHECK(group.metrics.at(i).name == names[i]);
    CHECK(metrics.at(i).value == values[i]);
  }
}

TEST_CASE("a mistake in a formula does not become part of the metric's name") {
  CHECK_REFUSED(refuse_broken_metric("Rate TYPO / time"), "G.txt:5:6: unknown name 'TYPO'");
  CHECK_REFUSED(refuse_broken_metric("Rate TYPO - B"), "unknown name 'TYPO'");
  CHECK_REFUSED(refuse_broken_metric("Rate TYPO + B"), "unknown name 'TYPO'");
  CHECK_REFUSED(refuse_broken_metric("Rate (A + TYPO) * B"), "unknown name 'TYPO'");
  CHECK_REFUSED(refuse_broken_metric("Rate max(TYPO, B)"), "unknown name 'TYPO'");
  CHECK_REFUSED(refuse_broken_metric("Rate 2 * (A + B"), "expected ')'");
  CHECK_REFUSED(refuse_broken_metric("Rate A / tmie"), "did you mean 'time'?");
  CHECK_REFUSED(refuse_broken_metric("Rate"), "expected a metric's name and then its formula");
}

TEST_CASE("other mistakes are placed by line and column") {
  CHECK_REFUSED(group_of(""), "G.txt: no events");
  CHECK_REFUSED(group_of("EVENTS\nA cycles"), "1:1: unknown keyword 'EVENTS'; did you mean 'EVENTSET'?");
  CHECK_REFUSED(group_of("EVENTSET\nA  cylces"), "2:4: unknown event 'cylces'; did you mean 'cycles'?");
  CHECK_REFUSED(group_of("EVENTSET\nA cycles\na cs"), "3:1: 'a' is already defined");
  CHECK_REFUSED(group_of("EVENTSET\ncycles"), "expected a name and an event");
  CHECK_REFUSED(with_metrics("X = X + 1"), "unknown name 'X'");
}

TEST_CASE("a metric is missing when a count that it needs is, and only then") {
  const Group group = with_metrics("R = A / B\nRatio 0 * R\nRate B / time");
  const std::vector<Reading> metrics = metrics_of(group, Reading::missing("no PMU"), Reading::of(4));
  CHECK_FALSE(metrics.at(0).value);
  CHECK(metrics.at(0).reason == "no PMU");
  CHECK(metrics.at(1).value == 2);
  CHECK_FALSE(metrics_of(group, Reading::of(1), Reading::of(0)).at(0).value);
}

TEST_CASE("any text is a group that can be evaluated, or gets an error that names the file") {
  check_property([] {
    const std::string lines = draw_text({"A", "B", "time", " ", " ", "\n", "=", "/", "(", "[s]", "#", "2",
                                         "LONG", "SHORT", "\nEVENTSET ", "\nUSE ", "n/a", "*", ":"},
                                        12);
    const std::string error = error_of([&] {
      const Group group = with_metrics(lines);
      RC_ASSERT(metrics_of(group, Reading::of(1), Reading::of(2)).size() == group.metrics.size());
    });
    RC_ASSERT(error.empty() || error.starts_with("dir/G.txt:"));
  });
}

}  // namespace numawise

#include "base/error.hpp"
#include "measure/runner.hpp"
#include "test.hpp"

namespace numawise {
namespace {

struct KeptWarnings : Messages {
  mutable std::vector<std::string> warnings;

  void note(const std::string& /*message*/) const override {}
  void warn(const std::string& message) const override { warnings.push_back(message); }
  void detail(const std::string& /*message*/) const override {}
};

PlannedPoint point_that_gives(const char* name, bool is_right, const std::vector<Warning>& warnings = {}) {
  return plan_point(name, AnyPoint{{name, {0}}}, [=](AnyPoint& point, const Sampling& /*sampling*/) {
    point.record({1, {0.5}, Reading::of(1e9), warnings}, is_right);
  });
}

}  // namespace

TEST_CASE("the runner names failed points, counts warnings by kind, and gives obstacles as reasons") {
  const KeptWarnings messages;
  const Warning busy = Warning::of(Warning::Kind::busy, "details");
  BenchPlan plan{{point_that_gives("a", true, {busy, busy}), point_that_gives("b", false, {busy}),
                  point_that_gives("c", true)}};
  plan.points.back().obstacle = "no such hardware";
  const BenchResults results = run_plan(plan, {messages, {}, {0}});
  CHECK(results.is_complete);
  CHECK(results.failed == std::vector<std::string>{"b"});
  CHECK(from_value<AnyPoint>(results.points.at(2)).is_missing());
  REQUIRE(messages.warnings.size() == 2);
  CHECK(messages.warnings[0].starts_with("the machine is busy at 2 of 3 points, first at a"));
  CHECK(messages.warnings[1].starts_with("b failed its check"));
}

TEST_CASE("an error keeps the points before it") {
  const KeptWarnings messages;
  BenchPlan plan{{point_that_gives("a", true), point_that_gives("b", true)}};
  plan.points.back().measure = [](const Sampling&) -> Value { throw Error("broken"); };
  std::vector<BenchResults> saved;
  CHECK_THROWS_AS(
      run_plan(plan, {messages, {}, {0}}, [&](const BenchResults& kept) { saved.push_back(kept); }), Error);
  REQUIRE(saved.size() == 1);
  CHECK(saved[0].points.size() == 1);
  CHECK_FALSE(saved[0].is_complete);
}

TEST_CASE("a warning's kind is read from its text only in a file without kinds") {
  const auto kind_in = [](const char* json) {
    return from_value<AnyPoint>(parse_json(json)).warnings.at(0).kind;
  };
  CHECK(kind_in(R"({"warnings": ["the machine is busy: other programs"]})") == Warning::Kind::busy);
  CHECK(kind_in(R"({"warnings": ["reworded"], "warning_kinds": ["busy"]})") == Warning::Kind::busy);
  CHECK(kind_in(R"({"warnings": ["the machine is busy"], "warning_kinds": ["later"]})") ==
        Warning::Kind::other);
}

}  // namespace numawise

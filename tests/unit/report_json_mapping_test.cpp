#include "report/json_mapping.hpp"

#include <array>

#include "test.hpp"

namespace numawise {
namespace {

enum class Shade { light, dark };
constexpr std::array<const char*, 2> names_of(Shade) { return {"light", "dark"}; }

struct Part {
  double share = 0;
  std::optional<std::uint64_t> size_bytes{};

  static void map_json(auto& json, auto& self) {
    json("share", self.share);
    json.if_any("size_bytes", self.size_bytes);
  }
};

struct Whole {
  std::string reason;
  Shade shade = Shade::light;
  IdSet cpus{};
  std::vector<Part> parts{};
  std::map<int, double> by_node{};
  std::optional<Summary> rate{};
  std::optional<bool> verified{};

  static void map_json(auto& json, auto& self) {
    json.or_null("reason", self.reason);
    json("shade", self.shade);
    json("cpus", self.cpus);
    json("parts", self.parts);
    json("by_node", self.by_node);
    json("rate", self.rate);
    json("verified", self.verified);
    json.derived("part_count", [&] { return self.parts.size(); });
  }
};

TEST_CASE("one mapping writes a struct and reads it back") {
  const Whole whole{"",         Shade::dark,          IdSet({1, 3}), {{0.5, 64}, {0.25}},
                    {{2, 1.5}}, summarize({1, 2, 4}), false};
  const Value value = parse_json(to_json(to_value(whole)));
  CHECK(value["reason"].is_null());
  CHECK(value["shade"] == "dark");
  CHECK(value["by_node"]["2"] == 1.5);
  CHECK(value["part_count"] == 2);
  CHECK(value["parts"].items().at(1).members().size() == 1);
  CHECK(to_value(from_value<Whole>(value)) == value);
}

TEST_CASE("a member of the wrong type is read as missing, and never as a number") {
  const auto whole = from_value<Whole>(parse_json(
      R"({"cpus": [1, -1, "x"], "parts": [{"share": "half", "size_bytes": -4}], "by_node": {"x": 1}, "rate": {}, "verified": 1})"));
  CHECK(whole.cpus.to_list() == "1");
  CHECK(std::isnan(whole.parts.at(0).share));
  CHECK(!whole.parts.at(0).size_bytes);
  CHECK(whole.by_node.empty());
  CHECK(!whole.rate);
  CHECK(!whole.verified);
}

}  // namespace
}  // namespace numawise

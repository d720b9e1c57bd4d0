#include "base/error.hpp"
#include "property.hpp"
#include "report/value.hpp"

namespace numawise {
namespace {

Value any_value(int depth) {
  switch (*rc::gen::inRange(0, depth == 0 ? 4 : 6)) {
    case 0: return {};
    case 1: return *rc::gen::arbitrary<bool>();
    case 2: return std::ldexp(*rc::gen::arbitrary<int>(), *rc::gen::inRange(-200, 200));
    case 3: return *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127)) + "é";
    case 4: return Value::Array{any_value(depth - 1), any_value(depth - 1)};
    default:
      return Value::Object{{"a\"\n", any_value(depth - 1)}, {"", Value::Array()}, {"b", Value::Object()}};
  }
}

TEST_CASE("JSON comes back as it was written, and no part of it passes for the whole") {
  check_property([] {
    const Value value = Value::Array{any_value(3)};
    const std::string written = to_json(value);
    RC_ASSERT(parse_json(written) == value);
    RC_ASSERT_THROWS_AS(parse_json(written.substr(0, *rc::gen::inRange<std::size_t>(0, written.size() - 1))),
                        Error);
  });
}

TEST_CASE("What is not JSON is refused") {
  for (const char* source :
       {"[1,]", "{\"a\" 1}", "{a: 1}", "[1] 2", "nul", "[nulL]", "[\"\\q\"]", "[-]", "[1e999]", "[+1]"}) {
    CAPTURE(source);
    CHECK_THROWS_AS(parse_json(source), Error);
  }
  CHECK(parse_json("\xef\xbb\xbf {\"a\": [1], \"b\": \"\\u00e9\"}\r\n", "a") == Value::Object{{"b", "é"}});
}

}  // namespace
}  // namespace numawise

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "report/report.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

using Member = Value::Object::value_type;

Member schema_of(const Report& report) { return {"schema", "numawise." + report.kind + "/1"}; }

std::string scalar_json(const nlohmann::json& scalar) {
  return scalar.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

bool is_scalar(const Value& value) {
  return !std::holds_alternative<Value::Array>(value.content()) &&
         !std::holds_alternative<Value::Object>(value.content());
}

/// The library spells the scalars. The layout is ours, so that a list of 256 CPUs takes one line, not 256.
class Writer {
 public:
  explicit Writer(bool is_one_line = false) : is_one_line_(is_one_line) {}

  std::string write(const Value& value) && {
    std::visit(*this, value.content());
    return std::move(out_) + '\n';
  }

  template <typename Scalar>
  void operator()(const Scalar& scalar) {
    out_ += scalar_json(scalar);
  }

  /// Counts are carried as doubles, and should not print as 1006.0.
  void operator()(double number) {
    const bool is_whole = std::abs(number) < 0x1p53 && number == std::trunc(number);
    out_ += is_whole ? scalar_json(static_cast<std::int64_t>(number)) : scalar_json(number);
  }

  void operator()(const Value::Array& array) {
    container('[', ']', array, std::ranges::all_of(array, is_scalar),
              [this](const Value& item) { std::visit(*this, item.content()); });
  }

  void operator()(const Value::Object& object) { write_members(object); }

  /// Without a copy of the data, which can be gigabytes.
  std::string write(const Report& report) && {
    const Member schema = schema_of(report);
    std::vector<std::reference_wrapper<const Member>> members{schema};
    members.insert(members.end(), report.data.begin(), report.data.end());
    write_members(members);
    return std::move(out_) + '\n';
  }

 private:
  template <typename Members>
  void write_members(const Members& members) {
    const bool is_flat =
        std::ranges::all_of(members, [](const Member& member) { return is_scalar(member.second); });
    container('{', '}', members, is_flat, [this](const Member& member) {
      out_ += scalar_json(member.first) + ": ";
      std::visit(*this, member.second.content());
    });
  }

  template <typename Items, typename WriteItem>
  void container(char open, char close, const Items& items, bool on_one_line, WriteItem write_item) {
    on_one_line |= is_one_line_;
    out_ += open;
    ++depth_;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) out_ += on_one_line ? ", " : ",";
      if (!on_one_line) new_line();
      write_item(items[i]);
    }
    --depth_;
    if (!on_one_line) new_line();
    out_ += close;
  }

  void new_line() { out_.append("\n").append(2 * depth_, ' '); }

  bool is_one_line_;
  std::string out_;
  std::size_t depth_ = 0;
};

}  // namespace

std::optional<std::string> unescape_json(std::string_view quoted) {
  const nlohmann::json parsed = nlohmann::json::parse(quoted, nullptr, false);
  return parsed.is_string() ? std::optional(parsed.get<std::string>()) : std::nullopt;
}

std::string valid_utf8(std::string bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) return bytes;
  return *unescape_json(scalar_json(std::move(bytes)));
}

std::string to_json(const Value& value) { return Writer().write(value); }

Value to_document(const Report& report) {
  Value::Object document{schema_of(report)};
  document.insert(document.end(), report.data.begin(), report.data.end());
  return document;
}

std::string to_json(const Report& report) { return Writer().write(report); }

std::string JsonStream::open(const Report& head, const std::string& key) {
  const std::string document = to_json(head);
  return document.substr(0, document.rfind("\n}")) + ",\n  " + scalar_json(key) + ": [\n";
}

// The comma comes first, so that each item is a whole line as soon as it is written.
std::string JsonStream::item(const Value& value) {
  return (std::exchange(has_items_, true) ? "  , " : "    ") + Writer(true).write(value);
}

std::string JsonStream::close(const Value::Object& rest) { return "  ]," + to_json(Value(rest)).substr(1); }

}  // namespace numawise

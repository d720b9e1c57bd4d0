#include <rapidjson/memorystream.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/format.hpp"
#include "report/report.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

using Member = Value::Object::value_type;

Member schema_of(const Report& report) { return {"schema", "numawise." + report.kind + "/1"}; }

/// RapidJSON 1.1's own buffer does arithmetic on a null pointer, which the sanitizers refuse.
// NOLINTBEGIN(readability-identifier-naming)
struct StringOutput {
  using Ch = char;
  void Put(char c) { bytes += c; }
  static void Flush() {}

  std::string bytes;
};
// NOLINTEND(readability-identifier-naming)

std::string json_string(const std::string& bytes) {
  const std::string valid = valid_utf8(bytes);
  StringOutput out;
  rapidjson::Writer<StringOutput>(out).String(valid.data(), static_cast<rapidjson::SizeType>(valid.size()));
  return std::move(out.bytes);
}

bool is_scalar(const Value& value) {
  return !std::holds_alternative<Value::Array>(value.content()) &&
         !std::holds_alternative<Value::Object>(value.content());
}

/// The libraries spell strings and numbers. The layout is ours, so that a list of 256 CPUs takes one line.
class Writer {
 public:
  explicit Writer(bool is_one_line = false) : is_one_line_(is_one_line) {}

  std::string write(const Value& value) && {
    std::visit(*this, value.content());
    return std::move(out_) + '\n';
  }

  void operator()(std::nullptr_t) { out_ += "null"; }
  void operator()(bool flag) { out_ += flag ? "true" : "false"; }
  void operator()(std::int64_t number) { out_ += std::to_string(number); }
  /// The fewest digits that give the same number again, so a count is 1006 and not 1006.0. Adding zero turns
  /// -0 into 0.
  void operator()(double number) { out_ += std::isfinite(number) ? text("{}", number + 0.0) : "null"; }
  void operator()(const std::string& string) { out_ += json_string(string); }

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
      out_ += json_string(member.first) + ": ";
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

std::string valid_utf8(std::string bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) return bytes;
  std::string valid;
  for (std::size_t i = 0; i < bytes.size();) {
    rapidjson::MemoryStream rest(&bytes[i], bytes.size() - i);
    unsigned letter = 0;
    const bool is_valid = rapidjson::UTF8<>::Decode(rest, &letter);
    valid += is_valid ? std::string_view(&bytes[i], rest.Tell()) : "\xef\xbf\xbd";
    i += is_valid ? rest.Tell() : 1;
  }
  return valid;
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
  return document.substr(0, document.rfind("\n}")) + ",\n  " + json_string(key) + ": [\n";
}

// The comma comes first, so that each item is a whole line as soon as it is written.
std::string JsonStream::item(const Value& value) {
  return (std::exchange(has_items_, true) ? "  , " : "    ") + Writer(true).write(value);
}

std::string JsonStream::close(const Value::Object& rest) { return "  ]," + to_json(Value(rest)).substr(1); }

}  // namespace numawise

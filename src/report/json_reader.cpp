#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/value.hpp"

namespace numawise {
namespace {

/// nlohmann's reader takes three times as long, which a fleet's gigabytes cannot afford.
class JsonReader {
 public:
  JsonReader(std::string_view source, std::string_view unwanted) : source_(source), unwanted_(unwanted) {
    if (source_.starts_with("\xef\xbb\xbf")) position_ = 3;
  }

  Value read_all() {
    Value whole;
    read(whole, 0);
    skip_blanks();
    if (position_ < source_.size()) fail();
    return whole;
  }

 private:
  static constexpr int deepest = 32;

  [[noreturn]] void fail() const {
    throw Error(position_ >= source_.size() ? "it is cut short"
                                            : text("it is not JSON at byte {}", position_ + 1));
  }

  void skip_blanks() {
    while (position_ < source_.size() && is_blank(source_[position_])) ++position_;
  }

  bool takes(char wanted) {
    skip_blanks();
    const bool is_there = position_ < source_.size() && source_[position_] == wanted;
    position_ += is_there ? 1 : 0;
    return is_there;
  }

  void expect(char wanted) {
    if (!takes(wanted)) fail();
  }

  void read(Value& value, int depth) {
    if (depth > deepest) throw Error(text("it is nested more than {} deep", deepest));
    if (takes('{')) {
      value = read_object(depth);
    } else if (takes('[')) {
      value = read_array(depth);
    } else if (takes('"')) {
      value = read_string();
    } else {
      read_word(value);
    }
  }

  Value::Object read_object(int depth) {
    Value::Object members;
    if (takes('}')) return members;
    members.reserve(usual_members);
    do {
      expect('"');
      auto& [key, member] = members.emplace_back(read_string(), Value());
      expect(':');
      read(member, depth + 1);
      if (!unwanted_.empty() && key == unwanted_) members.pop_back();
    } while (takes(','));
    expect('}');
    return members;
  }

  Value::Array read_array(int depth) {
    Value::Array items;
    if (takes(']')) return items;
    do read(items.emplace_back(), depth + 1);
    while (takes(','));
    expect(']');
    return items;
  }

  /// After its opening quote.
  std::string read_string() {
    const std::size_t first = position_;
    bool has_escapes = false;
    for (; position_ < source_.size() && source_[position_] != '"'; ++position_) {
      if (source_[position_] != '\\') continue;
      has_escapes = true;
      ++position_;
    }
    if (position_ >= source_.size()) fail();
    const std::string_view quoted = source_.substr(first - 1, position_ - first + 2);
    const std::optional<std::string> unescaped = has_escapes ? unescape_json(quoted) : std::nullopt;
    if (has_escapes && !unescaped) fail();
    ++position_;
    return has_escapes ? *unescaped : std::string(quoted.substr(1, quoted.size() - 2));
  }

  void read_word(Value& value) {
    const std::string_view rest = source_.substr(position_);
    if (!rest.empty() && (is_digit(rest.front()) || rest.front() == '-')) {
      double number = 0;
      const auto [stop, failure] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
      position_ += rest == "-" ? 1 : static_cast<std::size_t>(stop - rest.data());
      if (failure != std::errc{}) fail();
      value = number;
      return;
    }
    for (const std::string_view word : {"null", "true", "false"}) {
      if (!word.starts_with(rest.substr(0, word.size()))) continue;
      position_ += word.size();
      if (position_ > source_.size()) fail();
      if (word != "null") value = word == "true";
      return;
    }
    fail();
  }

  static constexpr std::size_t usual_members = 14;
  std::string_view source_;
  std::string_view unwanted_;
  std::size_t position_ = 0;
};

}  // namespace

Value parse_json(std::string_view source, std::string_view unwanted) {
  if (trim(source).empty()) throw Error("it is empty");
  return JsonReader(source, unwanted).read_all();
}

}  // namespace numawise

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "report/report.hpp"

namespace numawise {
namespace {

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

  void operator()(const Value::Object& object) {
    const bool is_flat = std::ranges::all_of(object, is_scalar, &Value::Object::value_type::second);
    container('{', '}', object, is_flat, [this](const auto& member) {
      out_ += scalar_json(member.first) + ": ";
      std::visit(*this, member.second.content());
    });
  }

 private:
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

/// Builds a Value from the library's events, without a tree of the library's in between.
class Reader {
 public:
  Reader(std::size_t size, std::string_view unwanted) : size_(size), unwanted_(unwanted) {}

  Value take() { return std::move(whole_); }

  bool null() { return add(Value()); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) {
    return number > INT64_MAX ? add(static_cast<double>(number)) : add(number);
  }
  bool number_float(double number, const std::string& /*spelling*/) { return add(number); }
  bool string(std::string& characters) { return add(characters); }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(true); }
  bool start_array(std::size_t /*size*/) { return open(false); }
  bool end_object() { return add(std::move(close().members)); }
  bool end_array() { return add(std::move(close().items)); }

  bool key(std::string& name) {
    if (skipped_at_ == 0 && !unwanted_.empty() && name == unwanted_) skipped_at_ = depth_;
    if (skipped_at_ == 0) open_[depth_ - 1].members.emplace_back(name, Value());
    return true;
  }

  [[nodiscard]] bool parse_error(std::size_t position, const std::string& /*token*/,
                                 const std::exception& /*error*/) const {
    throw Error(position > size_ && depth_ > 0 ? "it is cut short"
                                               : text("it is not JSON at byte {}", position));
  }

 private:
  struct Container {
    bool is_object = false;
    Value::Object members;
    Value::Array items;
  };

  bool open(bool is_object) {
    if (depth_ == open_.size()) throw Error(text("it is nested more than {} deep", open_.size()));
    open_[depth_++] = {is_object, {}, {}};
    return true;
  }

  Container& close() { return open_[--depth_]; }

  template <typename Content>
  bool add(Content&& content) {
    if (skipped_at_ != 0) {
      if (skipped_at_ == depth_) skipped_at_ = 0;
    } else if (depth_ == 0) {
      whole_ = std::forward<Content>(content);
    } else if (Container& parent = open_[depth_ - 1]; parent.is_object) {
      parent.members.back().second = std::forward<Content>(content);
    } else {
      parent.items.emplace_back(std::forward<Content>(content));
    }
    return true;
  }

  std::size_t size_;
  std::string_view unwanted_;
  std::array<Container, 32> open_{};
  std::size_t depth_ = 0;
  std::size_t skipped_at_ = 0;  ///< The depth of the object whose member is being left out.
  Value whole_;
};

}  // namespace

Value parse_json(std::string_view source, std::string_view unwanted) {
  if (source.empty()) throw Error("it is empty");
  Reader reader(source.size(), unwanted);
  nlohmann::json::sax_parse(source.data(), source.data() + source.size(), &reader);
  return reader.take();
}

std::string to_json(const Value& value) { return Writer().write(value); }

Value to_document(const Report& report) {
  Value::Object document{{"schema", "numawise." + report.kind + "/1"}};
  document.insert(document.end(), report.data.begin(), report.data.end());
  return document;
}

std::string to_json(const Report& report) { return to_json(to_document(report)); }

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

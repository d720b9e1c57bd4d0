#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/id_set.hpp"

namespace numawise {

/// A tree with the shapes of JSON. It lets commands describe results without compiling a JSON library.
class Value {
 public:
  using Array = std::vector<Value>;
  /// Keeps its keys in the order given.
  using Object = std::vector<std::pair<std::string, Value>>;
  using Content = std::variant<std::nullptr_t, bool, std::int64_t, double, std::string, Array, Object>;

  // Implicit on purpose: a result reads like the JSON that it becomes.
  Value() = default;
  Value(bool flag) : content_(flag) {}
  template <std::integral Integer>
  Value(Integer number) : content_(static_cast<std::int64_t>(number)) {}
  Value(double number) : content_(number) {}
  Value(const char* string) : content_(std::string(string)) {}
  Value(std::string string) : content_(std::move(string)) {}
  Value(Array array) : content_(std::move(array)) {}
  Value(Object object) : content_(std::move(object)) {}
  Value(const IdSet& set) : Value(set.ids()) {}
  template <typename T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}
  template <typename T>
  Value(const std::vector<T>& items) : content_(Array(items.begin(), items.end())) {}
  /// Keys are CPU or node numbers.
  template <typename T>
  Value(const std::map<int, T>& items) : content_(Object()) {
    for (const auto& [id, item] : items) std::get<Object>(content_).emplace_back(std::to_string(id), item);
  }

  [[nodiscard]] const Content& content() const { return content_; }

  // For reading what someone else has written: whatever is absent or of another type is null or empty.
  [[nodiscard]] const Value& operator[](std::string_view key) const;
  [[nodiscard]] bool is_null() const { return std::holds_alternative<std::nullptr_t>(content_); }
  [[nodiscard]] std::optional<bool> flag() const;
  [[nodiscard]] std::optional<double> number() const;
  /// A whole number from 0 to 2^62.
  [[nodiscard]] std::optional<std::uint64_t> count() const;
  [[nodiscard]] std::optional<std::string> string() const;
  [[nodiscard]] const Array& items() const;
  [[nodiscard]] const Object& members() const;
  /// A number that a CPU or a node can have.
  [[nodiscard]] std::optional<int> id() const;
  /// The items that are such numbers.
  [[nodiscard]] std::vector<int> ids() const;
  /// A scalar for people: strings as they are, "yes" or "no", and "n/a" for all else.
  [[nodiscard]] std::string shown() const;

  bool operator==(const Value& other) const;

 private:
  Content content_;
};

/// Null for "", as a `reason` is when nothing is missing.
inline Value text_or_null(const std::string& string) { return string.empty() ? Value() : Value(string); }

/// Indented, and valid whatever bytes the strings hold. A number that is not finite becomes null.
std::string to_json(const Value& value);

/// Throws with the cause unless all of `source` is JSON. Members called `unwanted` are checked, and left out.
Value parse_json(std::string_view source, std::string_view unwanted = {});

}  // namespace numawise

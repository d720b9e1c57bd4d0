#include "report/value.hpp"

#include <algorithm>
#include <cmath>

#include "base/strings.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

template <typename Content>
const Content& content_or_empty(const Value& value) {
  static const Content empty;
  const auto* content = std::get_if<Content>(&value.content());
  return content != nullptr ? *content : empty;
}

template <typename Content>
std::optional<Content> content_if(const Value& value) {
  const auto* content = std::get_if<Content>(&value.content());
  return content != nullptr ? std::optional(*content) : std::nullopt;
}

}  // namespace

const Value::Array& Value::items() const { return content_or_empty<Array>(*this); }
const Value::Object& Value::members() const { return content_or_empty<Object>(*this); }
std::optional<bool> Value::flag() const { return content_if<bool>(*this); }
std::optional<std::string> Value::string() const { return content_if<std::string>(*this); }

const Value& Value::operator[](std::string_view key) const {
  static const Value absent;
  for (const auto& [name, member] : members()) {
    if (name == key) return member;
  }
  return absent;
}

std::optional<double> Value::number() const {
  if (const auto whole = content_if<std::int64_t>(*this)) return static_cast<double>(*whole);
  const std::optional<double> real = content_if<double>(*this);
  return real && std::isfinite(*real) ? real : std::nullopt;
}

std::optional<std::uint64_t> Value::count() const {
  const double value = number().value_or(-1);
  if (value < 0 || value > 0x1p62 || value != std::trunc(value)) return std::nullopt;
  return static_cast<std::uint64_t>(value);
}

std::optional<int> Value::id() const {
  // Spreadsheets and converters put numbers in quotes.
  const auto* digits = std::get_if<std::string>(&content_);
  const std::uint64_t whole = (digits != nullptr ? to_unsigned(*digits) : count()).value_or(max_cpus);
  return whole < max_cpus ? std::optional(static_cast<int>(whole)) : std::nullopt;
}

std::vector<int> Value::ids() const {
  std::vector<int> found;
  for (const Value& item : items()) {
    if (const std::optional<int> each = item.id()) found.push_back(*each);
  }
  return found;
}

std::string Value::shown() const {
  if (flag()) return *flag() ? "yes" : "no";
  return string().value_or(Cell::number(number()).shown);
}

bool Value::operator==(const Value& other) const {
  return number() ? number() == other.number() : content_ == other.content_;
}

}  // namespace numawise

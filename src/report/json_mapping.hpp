#pragma once

#include <limits>
#include <type_traits>

#include "base/strings.hpp"
#include "report/statistics.hpp"
#include "report/value.hpp"

// A result's struct names its JSON members once, and that one list serves for writing and for reading:
//
//   struct Barrier {
//     std::string team;
//     std::optional<Summary> cycles;
//
//     static void map_json(auto& json, auto& self) {
//       json("team", self.team);
//       json("cycles", self.cycles);
//     }
//   };
//
//   const Value value = to_value(barrier);
//   const auto again = from_value<Barrier>(value);
//
// Members may be numbers, bool, strings, IdSet, Summary, Value, other such structs, and optionals, vectors
// and maps of all these. An enum needs a function `names_of(TheEnum)` that gives its words in order. To put a
// base's or a member's keys into the same object, call its map_json().
//
// Reading never throws, so that a damaged file can be shown in part. What is absent or of another type
// becomes nullopt or empty, and a plain double becomes NaN, which is shown as n/a.
namespace numawise {

template <typename T>
Value to_value(const T& source);
template <typename T>
T from_value(const Value& value);

template <typename T, template <typename...> typename Template>
constexpr bool is_instance = false;
template <template <typename...> typename Template, typename... Arguments>
constexpr bool is_instance<Template<Arguments...>, Template> = true;

/// The `json` of map_json() when a struct is written.
struct JsonWriter {
  Value::Object members;

  template <typename T>
  void operator()(const char* key, const T& member) {
    members.emplace_back(key, to_value(member));
  }

  /// Leaves the key out if the member is nullopt, or an empty string or container.
  template <typename T>
  void if_any(const char* key, const T& member) {
    if constexpr (is_instance<T, std::optional>) {
      if (member) (*this)(key, member);
    } else {
      if (!member.empty()) (*this)(key, member);
    }
  }

  /// Writes null for "", as for the `reason` of something that is not missing.
  void or_null(const char* key, const std::string& member) {
    members.emplace_back(key, text_or_null(member));
  }

  /// For a value that follows from the members. It is written, and never read.
  template <typename Compute>
  void derived(const char* key, Compute compute) {
    (*this)(key, compute());
  }
};

/// The `json` of map_json() when a struct is read.
struct JsonReader {
  const Value& object;

  template <typename T>
  void operator()(const char* key, T& member) const {
    member = from_value<T>(object[key]);
  }

  template <typename T>
  void if_any(const char* key, T& member) const {
    (*this)(key, member);
  }

  void or_null(const char* key, std::string& member) const { (*this)(key, member); }

  template <typename Compute>
  void derived(const char* /*key*/, Compute /*compute*/) const {}
};

template <typename T>
Value to_value(const T& source) {
  if constexpr (std::is_class_v<T> && requires(JsonWriter writer) { T::map_json(writer, source); }) {
    JsonWriter writer;
    T::map_json(writer, source);
    return std::move(writer.members);
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(names_of(source)[static_cast<std::size_t>(source)]);
  } else if constexpr (is_instance<T, std::optional>) {
    return source ? to_value(*source) : Value();
  } else if constexpr (is_instance<T, std::vector> && !std::is_same_v<T, Value::Object>) {
    Value::Array items;
    items.reserve(source.size());
    for (const auto& item : source) items.push_back(to_value(item));
    return items;
  } else if constexpr (is_instance<T, std::map>) {
    Value::Object members;
    for (const auto& [key, item] : source) members.emplace_back(Value(key).shown(), to_value(item));
    return members;
  } else {
    return source;
  }
}

/// Nullopt if the value is absent or cannot be a T.
template <typename T>
std::optional<T> try_from_value(const Value& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value.flag();
  } else if constexpr (std::is_integral_v<T>) {
    const double number = value.number().value_or(0.5);
    const bool fits = number >= static_cast<double>(std::numeric_limits<T>::min()) &&
                      number < static_cast<double>(std::numeric_limits<T>::max());
    return fits && static_cast<double>(static_cast<T>(number)) == number
               ? std::optional(static_cast<T>(number))
               : std::nullopt;
  } else if constexpr (std::is_same_v<T, double>) {
    return value.number();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return value.string();
  } else if constexpr (std::is_same_v<T, Summary>) {
    return summary_from(value);
  } else if constexpr (std::is_enum_v<T>) {
    const auto& names = names_of(T());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (value.string() == names[i]) return static_cast<T>(i);
    }
    return std::nullopt;
  } else {
    return value.is_null() ? std::nullopt : std::optional(from_value<T>(value));
  }
}

template <typename T>
T from_value(const Value& value) {
  T target{};
  if constexpr (std::is_class_v<T> && requires(JsonReader reader) { T::map_json(reader, target); }) {
    JsonReader reader{value};
    T::map_json(reader, target);
  } else if constexpr (is_instance<T, std::optional>) {
    target = try_from_value<typename T::value_type>(value);
  } else if constexpr (std::is_same_v<T, Value>) {
    target = value;
  } else if constexpr (std::is_same_v<T, IdSet> || std::is_same_v<T, std::vector<int>>) {
    target = T(value.ids());  // Only numbers that a CPU or a node can have.
  } else if constexpr (is_instance<T, std::vector>) {
    target.reserve(value.items().size());
    for (const Value& item : value.items()) target.push_back(from_value<typename T::value_type>(item));
  } else if constexpr (is_instance<T, std::map>) {
    for (const auto& [key, item] : value.members()) {
      if constexpr (std::is_same_v<typename T::key_type, int>) {
        if (const auto id = Value(to_unsigned(key)).id())
          target[*id] = from_value<typename T::mapped_type>(item);
      } else {
        target[key] = from_value<typename T::mapped_type>(item);
      }
    }
  } else if constexpr (std::is_same_v<T, double>) {
    target = value.number().value_or(std::numeric_limits<double>::quiet_NaN());
  } else {
    target = try_from_value<T>(value).value_or(T());
  }
  return target;
}

}  // namespace numawise

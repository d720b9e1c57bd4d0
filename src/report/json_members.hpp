#pragma once

#include "report/json_mapping.hpp"

// Mappings that several kinds of result share.
namespace numawise {

/// A struct's JSON members, to be joined with others in one document.
template <typename T>
Value::Object json_members(const T& source) {
  JsonWriter writer;
  T::map_json(writer, source);
  return std::move(writer.members);
}

/// "warnings" has always been a list of texts, so "warning_kinds" is a second list. A warning has a `kind`, a
/// `text`, and a static kind_of_text() for files that have only the first list.
template <typename AnyWarning>
void map_warnings(JsonWriter& json, const std::vector<AnyWarning>& warnings, bool omits_empty_kinds = true) {
  std::vector<std::string> texts;
  std::vector<typename AnyWarning::Kind> kinds;
  for (const AnyWarning& warning : warnings) {
    texts.push_back(warning.text);
    kinds.push_back(warning.kind);
  }
  json("warnings", texts);
  if (!kinds.empty() || !omits_empty_kinds) json("warning_kinds", kinds);
}

template <typename AnyWarning>
void map_warnings(const JsonReader& json, std::vector<AnyWarning>& warnings,
                  bool /*omits_empty_kinds*/ = true) {
  std::vector<std::string> texts;
  std::vector<std::optional<typename AnyWarning::Kind>> kinds;
  json("warnings", texts);
  json("warning_kinds", kinds);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    // A kind from a later version is none of those whose texts we know.
    const auto otherwise = AnyWarning::kind_of_text(i < kinds.size() ? "" : std::string_view(texts[i]));
    warnings.push_back({i < kinds.size() ? kinds[i].value_or(otherwise) : otherwise, texts[i]});
  }
}

}  // namespace numawise

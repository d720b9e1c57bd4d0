#include "affinity/library_names.hpp"

#include "base/strings.hpp"

namespace numawise {

std::string library_stem(std::string_view file_name) {
  constexpr std::size_t hash_digits = 8;  // A wheel's copy has one hash or more.
  std::string_view stem = file_name.substr(0, file_name.find('.', 1));
  while (stem.size() > hash_digits + 1 && stem[stem.size() - hash_digits - 1] == '-' &&
         to_unsigned(stem.substr(stem.size() - hash_digits), 16)) {
    stem.remove_suffix(hash_digits + 1);
  }
  return std::string(stem);
}

std::string matching_start(std::string_view file_name, std::string_view starts) {
  for (const std::string_view start : split(starts, ':')) {
    if (!start.empty() && file_name.starts_with(start)) return std::string(start);
  }
  return "";
}

}  // namespace numawise

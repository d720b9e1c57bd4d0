#include "base/system_files.hpp"

#include "base/files.hpp"
#include "base/strings.hpp"

namespace numawise {

std::string system_path(std::string_view path) {
  return environment_value("NUMAWISE_SYSROOT").value_or("").append(path);
}

std::optional<std::string> read_system_text(std::string_view path) {
  constexpr std::size_t limit_bytes = std::size_t{256} << 20U;
  const std::optional<std::string> bytes = try_read_file(system_path(path), limit_bytes);
  if (!bytes) return std::nullopt;
  return std::string(trim(*bytes));
}

std::optional<std::int64_t> read_system_number(std::string_view path) {
  const std::string number = read_system_text(path).value_or("");
  const bool negative = number.starts_with('-');
  const std::optional<std::uint64_t> magnitude = to_unsigned(number.substr(negative ? 1 : 0));
  if (!magnitude || *magnitude > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*magnitude) * (negative ? -1 : 1);
}

std::optional<IdSet> read_system_ids(std::string_view path) {
  const std::optional<std::string> list = read_system_text(path);
  return list ? IdSet::from_list(*list) : std::nullopt;
}

std::vector<std::string> list_system_directory(std::string_view path) {
  return list_directory(system_path(path));
}

std::optional<std::string_view> field_text(std::string_view table, std::string_view key) {
  for (std::string_view line : split(table, '\n')) {
    if (line.starts_with("Node ")) line = trim(line.substr(std::min(line.find(' ', 5), line.size())));
    if (!line.starts_with(key)) continue;
    const std::string_view rest = line.substr(key.size());
    if (trim(rest).starts_with(':')) return trim(trim(rest).substr(1));
    if (!rest.empty() && is_blank(rest.front())) return trim(rest);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> field_number(std::string_view table, std::string_view key) {
  const std::vector<std::string_view> parts = words(field_text(table, key).value_or(""));
  if (parts.empty()) return std::nullopt;
  const std::optional<std::uint64_t> number = to_unsigned(parts.front());
  if (number && parts.back() == "kB") return *number * 1024;
  return number;
}

}  // namespace numawise

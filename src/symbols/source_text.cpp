#include "symbols/source_text.hpp"

#include <sys/stat.h>

#include "base/files.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_source_bytes = 32U << 20U;
constexpr std::size_t most_shown_line_bytes = 160;

/// A checkout or a copy gives its files times that differ a little, in no particular order.
bool is_unchanged_source(const std::string& file, const std::string& object_path) {
  struct stat source {};
  struct stat object {};
  return stat(file.c_str(), &source) == 0 && S_ISREG(source.st_mode) &&
         stat(object_path.c_str(), &object) == 0 && source.st_mtime <= object.st_mtime + 2;
}

}  // namespace

std::string SourceTexts::line_of(const std::string& file, int line, const std::string& object_path) {
  if (line < 1 || !is_unchanged_source(file, object_path)) return {};
  const auto [known, is_new] = contents_.try_emplace(file);
  if (is_new) known->second = try_read_file(file, most_source_bytes).value_or("");
  const std::vector<std::string_view> lines = split(known->second, '\n');
  if (static_cast<std::size_t>(line) > lines.size()) return {};
  const std::string_view found = trim(lines[line - 1]);
  if (found.size() <= most_shown_line_bytes) return std::string(found);
  std::size_t end = most_shown_line_bytes;
  while (end > 0 && (static_cast<unsigned char>(found[end]) & 0xc0U) == 0x80) --end;  // Inside a character.
  return std::string(found.substr(0, end)).append("...");
}

}  // namespace numawise

#include "base/source_file.hpp"

#include <cerrno>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/plain_text.hpp"
#include "base/strings.hpp"

namespace numawise {

std::string_view SourceFile::Line::content() const {
  std::string_view kept = raw;
  for (std::size_t i = 0; i < raw.size(); ++i) {
    // A # inside a word belongs to it, as in the metric name "Branch#".
    if (raw[i] != '#' || (i > 0 && !is_blank(raw[i - 1]) && raw[i - 1] != ';')) continue;
    kept = kept.substr(0, i);
    break;
  }
  while (!kept.empty() && (is_blank(kept.back()) || kept.back() == ';')) kept.remove_suffix(1);
  return trim(kept);
}

SourceFile::SourceFile(std::string path, std::string_view bytes) : path_(std::move(path)) {
  const std::string plain = to_plain_utf8(bytes);
  if (plain.find('\0') != std::string::npos) throw error("not a text file", "save it as plain text");
  for (const std::string_view line : split(plain, '\n')) {
    lines_.push_back({lines_.size() + 1, std::string(line)});
  }
}

SourceFile SourceFile::read(const std::string& path) {
  constexpr std::size_t limit_bytes = 1'000'000;
  const std::optional<std::string> bytes = try_read_file(path, limit_bytes);
  if (bytes) return {path, *bytes};
  if (errno == EFBIG) throw Error(quote(path) + " is larger than the limit of 1 MB", "shorten or split it");
  throw errno_error("cannot read " + quote(path), "check the path");
}

std::string SourceFile::stem() const {
  const std::string_view name = base_name(path_);
  return std::string(name.substr(0, name.rfind('.')));
}

Error SourceFile::error(const std::string& cause, const std::string& remedy) const {
  return Error(text("{}: {}", path_, cause), remedy);
}

Error SourceFile::error_at(const Line& line, std::string_view place, const std::string& cause,
                           const std::string& remedy) const {
  const auto column = place.data() - line.raw.data() + 1;
  return Error(text("{}:{}:{}: {}", path_, line.number, column, cause), remedy);
}

}  // namespace numawise

#include "report/text_layout.hpp"

#include <algorithm>
#include <numeric>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

/// Empties the outermost pairs of brackets. A name in which they do not pair up, as with operator<, is kept.
std::string with_empty_brackets(const std::string& name, char opening, char closing) {
  std::string kept;
  int depth = 0;
  for (const char c : name) {
    depth -= c == closing ? 1 : 0;
    if (depth < 0) return name;
    if (depth == 0) kept += c;
    depth += c == opening ? 1 : 0;
  }
  return depth == 0 ? kept : name;
}

/// Where the character with that number begins.
std::size_t byte_of_character(const std::string& utf8, std::size_t character) {
  for (std::size_t byte = 0; byte < utf8.size(); ++byte) {
    if ((static_cast<unsigned char>(utf8[byte]) & 0xc0U) != 0x80 && character-- == 0) return byte;
  }
  return utf8.size();
}

std::string without_final_blanks(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace

Lines wrapped_lines(const std::string& sentences, const std::string& lead, const std::string& indent) {
  const std::string shown = printable(sentences);
  Lines wrapped{{lead}};
  bool has_words = false;
  const std::vector<std::string_view> all = words(shown);
  for (std::size_t i = 0; i < all.size(); ++i) {
    std::string word(all[i]);
    // Seconds stay with their number.
    const std::string_view next = i + 1 < all.size() ? all[i + 1] : "";
    if (is_digit(word.back()) && next.substr(0, next.find_first_of(".,;:)")) == "s")
      word.append(" ").append(all[++i]);
    if (has_words && text_width(wrapped.lines.back()) + text_width(word) > screen_columns)
      wrapped.lines.push_back(indent);
    wrapped.lines.back().append(word).append(" ");
    has_words = true;
  }
  for (std::string& line : wrapped.lines) line = without_final_blanks(line);
  return wrapped;
}

std::string shortened(const std::string& name, std::size_t width) {
  std::string shown = printable(valid_utf8(name));
  if (text_width(shown) > width) shown = with_empty_brackets(shown, '(', ')');
  if (text_width(shown) > width) shown = with_empty_brackets(shown, '<', '>');
  return cut_in_middle(shown, width);
}

std::string cut_in_middle(const std::string& whole, std::size_t width) {
  std::string shown = printable(valid_utf8(whole));
  const std::size_t length = text_width(shown);
  if (length <= width) return shown;
  // The end has the function's own name, or the line's number.
  const std::size_t kept = std::max<std::size_t>(width, 3) - 3;
  const std::size_t head = kept / 3;
  return text("{}...{}", shown.substr(0, byte_of_character(shown, head)),
              shown.substr(byte_of_character(shown, length - (kept - head))));
}

Lines narrow_table(const Table& table, std::size_t most_rows, std::size_t width) {
  constexpr std::size_t gap = 2;
  std::vector<std::vector<Cell>> rows{{table.columns.begin(), table.columns.end()}};
  std::copy_n(table.rows.begin(), std::min(most_rows, table.rows.size()), std::back_inserter(rows));
  std::vector<std::size_t> widths(table.columns.size());
  std::vector<bool> holds_numbers(widths.size());
  for (std::vector<Cell>& row : rows) {
    row.resize(widths.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(text_width(printable(row[i].shown)), widths[i], width);
      holds_numbers[i] = holds_numbers[i] || row[i].is_number;
    }
  }
  while (std::reduce(widths.begin(), widths.end()) + gap * widths.size() > width + gap &&
         std::ranges::max(widths) > 0)
    --*std::ranges::max_element(widths);
  for (std::size_t i = 0; i < widths.size(); ++i) {
    std::size_t needed = 0;
    for (std::vector<Cell>& row : rows) {
      row[i].shown = shortened(row[i].shown, widths[i]);
      needed = std::max(needed, text_width(row[i].shown));
    }
    widths[i] = needed;
  }
  Lines lines;
  for (const std::vector<Cell>& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string blanks(widths[i] - text_width(row[i].shown), ' ');
      line += holds_numbers[i] ? blanks + row[i].shown : row[i].shown + blanks;
      line.append(gap, ' ');
    }
    lines.lines.push_back(without_final_blanks(line));
  }
  return lines;
}

std::string folded(const std::string& lines, std::size_t width) {
  std::vector<std::string> pieces;
  for (const std::string_view whole : split(lines, '\n')) {
    std::string line(whole);
    if (line.find_first_not_of("*-") == std::string::npos) line.resize(std::min(line.size(), width));
    const std::string indent(std::min<std::size_t>(20, width / 4), ' ');
    while (text_width(line) > width) {
      const std::size_t limit = byte_of_character(line, width);
      const std::size_t blank = line.rfind(' ', limit);
      const std::size_t end = blank != std::string::npos && blank > limit / 2 ? blank : limit;
      pieces.push_back(without_final_blanks(line.substr(0, end)));
      line = text("{}{}", indent, trim(std::string_view(line).substr(end)));
    }
    pieces.push_back(std::move(line));
  }
  return join(pieces, "\n");
}

}  // namespace numawise

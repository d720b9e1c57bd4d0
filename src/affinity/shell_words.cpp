#include "affinity/shell_words.hpp"

#include <algorithm>
#include <utility>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

std::string in_single_quotes(std::string_view part) {
  std::string quoted = "'";
  for (const char c : part) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

/// Bytes that would not survive a terminal or a JSON file are left to printf. A newline cannot be, since the
/// shell drops it from the end of a command's output.
std::string with_bytes_from_printf(std::string_view word, bool keeps_utf8) {
  const auto survives = [&](char c) {
    return c == '\n' || (c >= ' ' && c <= '~') || (keeps_utf8 && static_cast<unsigned char>(c) >= 0x80);
  };
  std::string quoted;
  while (!word.empty()) {
    const bool is_literal = survives(word.front());
    std::size_t length = 1;
    while (length < word.size() && survives(word[length]) == is_literal) ++length;
    std::string escapes;
    for (const char c : word.substr(0, length)) escapes += text("\\{:03o}", static_cast<unsigned char>(c));
    quoted += is_literal ? in_single_quotes(word.substr(0, length)) : text("\"$(printf '{}')\"", escapes);
    word.remove_prefix(length);
  }
  return quoted;
}

}  // namespace

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("_-+=:,./@%").find(c) != std::string_view::npos;
  };
  if (word.empty()) return "''";
  // zsh expands a leading =.
  if (word.front() != '=' && std::ranges::all_of(word, is_plain)) return word;
  return with_bytes_from_printf(word, valid_utf8(word) == word);
}

std::string shell_line(const Command& command) {
  Command quoted;
  for (const std::string& word : command) quoted.push_back(shell_word(word));
  // As the first word, these would be an assignment and a keyword.
  if (!command.empty() && quoted.front() == command.front() &&
      (command.front().find('=') != std::string::npos || command.front() == "time"))
    quoted.front() = in_single_quotes(command.front());
  return join(quoted, " ");
}

Command split_at_blanks(const std::string& line, std::string_view option) {
  Command parts;
  char open_quote = 0;
  bool is_in_word = false;
  for (const char c : line) {
    if (open_quote == 0 && is_blank(c)) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) parts.emplace_back();
    if (open_quote == 0 ? c == '\'' || c == '"' : c == open_quote) {
      open_quote = open_quote == 0 ? c : '\0';
    } else {
      parts.back() += c;
    }
  }
  if (open_quote != 0) throw Error(text("{} has an open quote", option), "close it");
  return parts;
}

}  // namespace numawise

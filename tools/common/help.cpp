#include "common/help.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

std::string option_help(const Option& option) {
  constexpr std::size_t help_column = 26;
  constexpr std::size_t width = 80;
  std::string row = option.names.starts_with("--") ? "     " : " ";
  for (const std::string_view name : split(option.names, ','))
    row += text(" {}{}", name, name.starts_with("--") ? "" : ",");
  row += text(" {}", option.value_name);
  std::string help;
  const auto begin_new_row = [&] {
    help += text("{}\n", row);
    row.assign(help_column - 1, ' ');
  };
  if (row.size() >= help_column) begin_new_row();
  row.resize(help_column - 1, ' ');
  for (const std::string_view word : words(option.help)) {
    if (row.size() + word.size() >= width) begin_new_row();
    row += text(" {}", word);
  }
  return help + row + '\n';
}

}  // namespace

std::string help_text(const CommandLine& line) {
  std::string help = text("{} - {}\n\nUsage:\n", line.full_name(), line.summary);
  for (const std::string_view synopsis : line.synopses) help += text("  {} {}\n", line.name, synopsis);
  help += "\nOptions:\n";
  for (const Option& option : line.options) {
    if (std::ranges::count(line.unlisted, option.long_name()) == 0) help += option_help(option);
  }
  return text("{}\n{}\nThe reference is {}(1).\n", help, line.epilogue,
              line.page.empty() ? line.name : line.page);
}

}  // namespace numawise

// The only file that includes CLI11, which takes longer to compile than any tool.
#include "common/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

std::string spellings(const Option& option, std::string_view separator) {
  std::string all;
  for (const char letter : option.letters) all += text("-{}{}", letter, separator);
  return text("{}--{}", all, option.name);
}

Error unknown_option(const Usage& usage, const std::string& word) {
  std::vector<std::string> names;
  for (const Option& option : usage.options) names.push_back(text("--{}", option.name));
  const std::string given = word.substr(0, word.find('='));
  return Error("unknown option " + quote(given), text("{}see {} -h", suggest(given, names), usage.name));
}

std::vector<std::string> take_command(const Usage& usage, std::vector<std::string> rest) {
  if (rest.empty()) return rest;
  if (rest.front() == "--") {
    rest.erase(rest.begin());
  } else if (rest.front().size() > 1 && rest.front().starts_with('-')) {
    throw unknown_option(usage, rest.front());
  }
  if (rest.empty() || usage.takes_command) return rest;
  throw Error("unexpected argument " + quote(rest.front()), text("see {} -h", usage.name));
}

}  // namespace

Arguments parse_arguments(const Usage& usage, const std::vector<std::string>& words) {
  CLI::App app;
  app.set_help_flag();
  app.prefix_command();
  std::vector<const CLI::Option*> parsed;
  for (const Option& option : usage.options) {
    const std::string names = spellings(option, ",");
    CLI::Option* added =
        option.value.empty() ? app.add_flag(names)->disable_flag_override() : app.add_option(names);
    parsed.push_back(added->take_all());
  }
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    const std::string message = error.what();
    const bool lacks_value = message.find("missing") != std::string::npos;
    throw Error(lacks_value ? text("{} needs a value", words.back()) : message,
                text("see {} -h", usage.name));
  }

  Arguments arguments{{}, take_command(usage, app.remaining())};
  for (std::size_t i = 0; i < parsed.size(); ++i) {
    const Option& option = usage.options[i];
    if (parsed[i]->count() == 0) continue;
    if (parsed[i]->count() > 1 && !option.value.empty() && !option.repeats) {
      throw Error(text("{} is given more than once", spellings(option, "/")), "keep one");
    }
    arguments.options.emplace(option.name, parsed[i]->results());
  }
  return arguments;
}

std::string help_text(const Usage& usage) {
  constexpr std::size_t help_column = 26;
  std::string help = text("{} - {}\n\nUsage:\n", usage.name, usage.summary);
  for (const std::string_view synopsis : usage.synopses) help += text("  {} {}\n", usage.name, synopsis);
  help += "\nOptions:\n";
  for (const Option& option : usage.options) {
    std::string line =
        text("  {}{} {}", option.letters.empty() ? "    " : "", spellings(option, ", "), option.value);
    if (line.size() >= help_column) help += std::exchange(line, "") + '\n';
    for (const std::string_view part : split(option.help, '\n')) {
      help += text("{:<{}}{}\n", std::exchange(line, ""), help_column, part);
    }
  }
  return text("{}\n{}\nThe reference is {}(1).\n", help, usage.epilogue, usage.name);
}

}  // namespace numawise

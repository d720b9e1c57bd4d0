#include "common/command_line.hpp"

#include <getopt.h>

#include <algorithm>
#include <utility>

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

Error unknown_option(const Usage& usage, const std::string& given) {
  std::vector<std::string> names;
  for (const Option& option : usage.options) names.push_back(text("--{}", option.name));
  return Error("unknown option " + quote(given), usage.remedy_for(given, suggest(given, names)));
}

/// getopt_long's tables. It answers a long option with that option's position, counted from `first_long`.
struct Tables {
  static constexpr int first_long = 256;

  explicit Tables(const Usage& usage) {
    names.reserve(usage.options.size());
    for (const Option& each : usage.options) {
      for (const char letter : each.letters) letters.append(1, letter).append(each.value.empty() ? "" : ":");
      const int answer = first_long + static_cast<int>(longs.size());
      longs.push_back({names.emplace_back(each.name).c_str(),
                       each.value.empty() ? no_argument : required_argument, nullptr, answer});
    }
    longs.push_back({});
  }

  std::string letters = "+:";  // Stop at the command, and tell a missing value from an unknown option.
  std::vector<std::string> names;
  std::vector<option> longs;
};

/// `word` is the argument from which getopt_long gave this answer.
const Option& identify(const Usage& usage, int answer, const std::string& word) {
  const bool is_long = word.starts_with("--");
  const auto letter = static_cast<char>(answer == '?' || answer == ':' ? optopt : answer);
  // getopt_long takes abbreviations too. We do not, since each new option would break a script that used one.
  const std::string given = is_long ? word.substr(0, word.find('=')) : text("-{}", letter);
  const auto found = std::ranges::find_if(usage.options, [&](const Option& each) {
    return is_long ? each.name == given.substr(2) : each.letters.find(letter) != std::string_view::npos;
  });
  if (found == usage.options.end()) throw unknown_option(usage, given);
  if (answer != '?' && answer != ':') return *found;
  throw Error(text("{} {} value", given, answer == ':' ? "needs a" : "takes no"), usage.remedy_for(given));
}

}  // namespace

std::string Usage::full_name() const { return std::string(trim(text("{} {}", name, subcommand))); }

std::string Usage::remedy_for(std::string_view option, std::string_view usual) const {
  return remedies.contains(option) ? std::string(remedies.at(option))
                                   : text("{}see {} -h", usual, full_name());
}

bool Usage::takes_next_word(std::string_view word) const {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return word.starts_with("--")
               ? word.substr(2) == option.name
               : word.size() == 2 && option.letters.find(word[1]) != std::string_view::npos;
  });
  return found != options.end() && !found->value.empty();
}

Arguments parse_arguments(const Usage& usage, int argc, char** argv) {
  const Tables tables(usage);
  Arguments arguments;
  const auto has_files = [&] {
    return usage.takes_files ||
           std::ranges::any_of(usage.file_options, [&](auto name) { return arguments.has(name); });
  };
  while (optind < argc) {
    const std::string word = argv[optind];
    if (has_files() && (!word.starts_with('-') || word == "-")) {
      arguments.command.emplace_back(argv[optind++]);
      continue;
    }
    const int answer = getopt_long(argc, argv, tables.letters.c_str(), tables.longs.data(), nullptr);
    if (answer == -1) break;
    const Option& found = identify(usage, answer, word);
    if (arguments.has(found.name) && !found.value.empty() && !found.repeats) {
      throw Error(text("{} is given more than once", spellings(found, "/")), "keep one");
    }
    arguments.options[std::string(found.name)].emplace_back(found.value.empty() ? "" : optarg);
  }
  arguments.has_files = has_files();
  arguments.command.insert(arguments.command.end(), argv + std::min(optind, argc), argv + argc);
  if (arguments.command.empty() || usage.takes_command || usage.takes_files) return arguments;
  throw Error("unexpected argument " + quote(arguments.command.front()), usage.remedy_for(""));
}

std::string help_text(const Usage& usage) {
  constexpr std::size_t help_column = 26;
  std::string help = text("{} - {}\n\nUsage:\n", usage.full_name(), usage.summary);
  for (const std::string_view synopsis : usage.synopses) help += text("  {} {}\n", usage.name, synopsis);
  help += "\nOptions:\n";
  for (const Option& option : usage.options) {
    if (std::ranges::count(usage.unlisted, option.name) > 0) continue;
    std::string line =
        text("  {}{} {}", option.letters.empty() ? "    " : "", spellings(option, ", "), option.value);
    if (line.size() >= help_column) help += std::exchange(line, "") + '\n';
    for (const std::string_view part : split(option.help, '\n')) {
      help += text("{:<{}}{}\n", std::exchange(line, ""), help_column, part);
    }
  }
  return text("{}\n{}", help, usage.epilogue);
}

}  // namespace numawise

#include "common/parser.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

const Option* option_called(const CommandLine& line, std::string_view name) {
  const auto found = std::ranges::find_if(line.options, [&](const Option& option) {
    return option.names.find(name) != std::string_view::npos &&
           std::ranges::count(split(option.names, ','), name) > 0;
  });
  return found == line.options.end() ? nullptr : &*found;
}

/// Rewrites two spellings that CLI11 would misread: LIKWID's "-name" for "--name", and "--name=" with an
/// empty value, after which CLI11 would take the next word for the value.
void respell(const CommandLine& line, std::vector<std::string>& words, bool allows_one_dash) {
  bool has_files = line.operands == CommandLine::Operands::files;
  for (std::size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    std::string& word = words[i];
    if (!word.starts_with('-') && !has_files) return;
    if (allows_one_dash && word.size() > 2 && option_called(line, "-" + word) != nullptr) word.insert(0, "-");
    if (const Option* option = option_called(line, word)) has_files |= option->starts_files;
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      word.pop_back();
      const Option* option = option_called(line, word);
      if (option != nullptr && option->value_name.empty())
        throw Error(word + " takes no value", line.remedy_for(word));
      words.insert(words.begin() + static_cast<std::ptrdiff_t>(++i), "");
    } else if (takes_next_word(line, word)) {
      if (++i == words.size()) throw Error(word + " needs a value", line.remedy_for(word));
    }
  }
}

/// False if none of the words can be this option.
bool may_be_among(const Option& option, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.starts_with(option.long_name())) return true;
    if (!word.starts_with('-') || word.starts_with("--")) continue;
    for (const std::string_view name : split(option.names, ',')) {
      if (name.size() == 2 && word.find(name[1]) != std::string::npos) return true;
    }
  }
  return false;
}

class Parser {
 public:
  Parser(const CommandLine& line, Operands& operands) : line_(line), operands_(operands) {
    operands_.are_files = line.operands == CommandLine::Operands::files;
    app_.set_help_flag();
    app_.allow_extras()->prefix_command(!operands_.are_files);
  }

  void parse(std::vector<std::string> words) {
    // Declaring all options would add a fifth to the time that pin takes to start a program.
    for (const Option& option : line_.options) {
      if (may_be_among(option, words)) declare(option);
    }
    for (const Option& option : line_.options) {
      if (declared_.contains(option.long_name())) declare_rules(option);
    }
    std::ranges::reverse(words);  // CLI11 takes them from the end.
    try {
      app_.parse(words);
      collect_operands();
      if (!asks_for_help()) check_conditions();
    } catch (const CLI::ExcludesError& error) {
      if (!asks_for_help()) throw Error(error.what(), "keep one");
    } catch (const CLI::ParseError& error) {
      if (!asks_for_help()) throw Error(error.what(), line_.remedy_for(""));
    }
  }

 private:
  void declare(const Option& option) {
    const std::string names(option.names);
    CLI::Option* declared = option.value_name.empty() ? app_.add_flag(names) : app_.add_option(names);
    declared->take_all();
    declared_[option.long_name()] = declared;
    if (option.starts_files) declared->trigger_on_parse();
    declared->each([this, &option](const std::string& word) { store(option, word); });
  }

  void declare_rules(const Option& option) {
    CLI::Option* declared = declared_.at(option.long_name());
    for (const std::string_view other : option.excluded) {
      if (other != option.long_name() && declared_.contains(other)) declared->excludes(declared_.at(other));
    }
    for (const std::string_view other : option.needed) {
      if (!declared_.contains(other)) declare(*option_called(line_, other));
      declared->needs(declared_.at(other));
    }
  }

  [[nodiscard]] std::size_t times_given(std::string_view name) const {
    return declared_.contains(name) ? declared_.at(name)->count() : 0;
  }
  [[nodiscard]] bool asks_for_help() const { return times_given("--help") + times_given("--version") > 0; }

  /// CLI11 calls this when it has read the whole line, or at once for an option that starts files.
  void store(const Option& option, const std::string& word) {
    const std::string_view name = option.long_name();
    if (option.starts_files) {
      operands_.are_files = true;
      app_.prefix_command(false);
    } else {
      collect_operands();  // An unknown option is the likelier cause of any other error.
    }
    if (option.value_name.empty() && word != "true")
      throw Error(text("{} takes no value", name), line_.remedy_for(name));
    if (!option.value_name.empty() && !option.repeats && times_given(name) > 1) {
      std::string names(option.names);
      std::ranges::replace(names, ',', '/');
      throw Error(names + " is given more than once", "keep one");
    }
    if (option.names_input) operands_.inputs.push_back(word);
    if (!asks_for_help() || name == "--help" || name == "--version") option.store(word);
  }

  /// CLI11 leaves unknown options among the operands.
  void collect_operands() {
    if (std::exchange(has_collected_, true)) return;
    std::vector<std::string>& words = operands_.words = app_.remaining();
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (*word == "--") {
        words.erase(word);
        break;
      }
      if (word->size() > 1 && word->starts_with('-')) throw unknown_option(*word);
      if (!operands_.are_files) break;
    }
    if (!words.empty() && line_.operands == CommandLine::Operands::none)
      throw Error("unexpected argument " + quote(words.front()), line_.remedy_for(""));
  }

  [[nodiscard]] Error unknown_option(const std::string& word) const {
    const std::string given = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    std::vector<std::string> names;
    for (const Option& option : line_.options) names.emplace_back(option.long_name());
    return Error("unknown option " + quote(given), line_.remedy_for(given, suggest(given, names)));
  }

  void check_conditions() const {
    for (const Option& option : line_.options) {
      const std::string_view name = option.long_name();
      if (times_given(name) == 0) continue;
      if (option.refuses_command && !operands_.words.empty()) {
        throw Error(text("{} takes no command, so {} was not run", name, quote(operands_.words.front())),
                    line_.remedy_for(name, "leave out one of the two, or "));
      }
      for (const Option::Condition& condition : option.conditions) {
        if (!condition.is_met())
          throw Error(text("{} needs {}", name, condition.wording), line_.remedy_for(""));
      }
    }
  }

  const CommandLine& line_;
  Operands& operands_;
  CLI::App app_;
  std::map<std::string_view, CLI::Option*> declared_;
  bool has_collected_ = false;
};

}  // namespace

void parse_command_line(const CommandLine& line, std::vector<std::string> words, bool allows_one_dash,
                        Operands& operands) {
  respell(line, words, allows_one_dash);
  Parser(line, operands).parse(std::move(words));
}

bool takes_next_word(const CommandLine& line, std::string_view word) {
  const auto takes_value = [&](std::string_view name) {
    const Option* option = option_called(line, name);
    return option != nullptr && !option->value_name.empty();
  };
  if (word.starts_with("--")) return takes_value(word);
  // In a group such as -qc, the first letter that takes a value has the rest of the word for it.
  for (std::size_t i = 1; i < word.size() && word.starts_with('-'); ++i) {
    if (takes_value(std::string{'-', word[i]})) return i + 1 == word.size();
  }
  return false;
}

}  // namespace numawise

#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// A command declares its options here, each bound to a member of a plain struct:
//
//   line.flag("-q,--quiet", options.is_quiet, "leave out notes");
//   line.value("--size", "SIZE", options.size_bytes, "as in 2GB", parse_size_bytes).excludes({"--cached"});
//
// tools/common/parser.cpp hands the declarations to CLI11, and the help is made from them too. CLI11 is slow
// to compile, so no other file includes it. All text that is given as a string_view must outlive the line.
namespace numawise {

struct Option {
  /// A need that is more than another option's presence. It is tested when all values have been stored.
  struct Condition {
    std::string_view wording;
    std::function<bool()> is_met;
  };

  std::string_view names;       ///< Short forms first, and one long form: "-c,-C,--cpus".
  std::string_view value_name;  ///< What the help calls its value; empty for a flag.
  std::string_view help;        ///< Wrapped by the help itself.
  std::function<void(const std::string& value)> store;
  bool repeats = false;
  std::vector<std::string_view> excluded{};
  std::vector<std::string_view> needed{};
  std::vector<Condition> conditions{};
  bool refuses_command = false;
  bool names_input = false;
  bool starts_files = false;

  /// "--cpus"
  [[nodiscard]] std::string_view long_name() const { return names.substr(names.rfind("--")); }

  /// Options are named by their long forms. One that this command does not have is passed over.
  Option& excludes(std::initializer_list<std::string_view> others);
  Option& needs(std::string_view other);
  /// `wording` completes "--option needs ...".
  Option& needs(std::string_view wording, std::function<bool()> is_met);
  /// With this option the tool would not run a command, so giving one is an error.
  Option& without_command();
  /// Its value may be a file that is read, which -o must not overwrite.
  Option& as_input();
  /// From this option on, the operands are files and not a command.
  Option& with_files();
};

/// The words that an option takes, and what each stands for.
template <typename T>
using Choices = std::vector<std::pair<std::string, T>>;

struct CommandLine {
  enum class Operands {
    none,
    command,  ///< Parsing stops at the first word that is no option; the rest stays untouched.
    files,    ///< Options may stand among them.
  };

  std::string_view name;
  std::string_view subcommand{};
  std::string_view summary{};
  std::vector<std::string_view> synopses{};
  std::string_view epilogue{};
  std::string_view page{};  ///< The man page, if it is not the tool's own.
  Operands operands = Operands::none;
  int failure_status = 2;
  /// If set, an error goes to stdout and begins with this, as a monitoring plugin's does.
  std::string_view failure_line_start{};
  /// For options that people know from other tools: how to do the same here.
  std::map<std::string_view, std::string_view> remedies{};
  /// Options that are accepted, but left out of the help.
  std::vector<std::string_view> unlisted{};
  std::deque<Option> options{};

  Option& flag(std::string_view names, bool& target, std::string_view help);
  /// For an option that does more than store. An empty `value_name` makes it a flag.
  Option& action(std::string_view names, std::string_view value_name, std::string_view help,
                 std::function<void(const std::string& value)> store);

  /// `parse` turns the word into a value, or throws an Error. The target may be a T or an optional<T>.
  template <typename Target, typename Parse = std::identity>
  Option& value(std::string_view names, std::string_view value_name, Target& target, std::string_view help,
                Parse parse = {}) {
    return action(names, value_name, help,
                  [&target, parse = std::move(parse)](const std::string& word) { target = parse(word); });
  }

  /// The same for an option that may be given several times.
  template <typename T, typename Parse = std::identity>
  Option& values(std::string_view names, std::string_view value_name, std::vector<T>& target,
                 std::string_view help, Parse parse = {}) {
    Option& option = action(
        names, value_name, help,
        [&target, parse = std::move(parse)](const std::string& word) { target.push_back(parse(word)); });
    option.repeats = true;
    return option;
  }

  /// At most one of these may be given.
  void allow_one_of(std::initializer_list<std::string_view> long_names);
  /// An option that has been declared, to add a rule to it.
  Option& operator[](std::string_view long_name);

  /// As it is typed: "bench sweep".
  [[nodiscard]] std::string full_name() const;
  /// For the misuse of an option: one of the remedies, or else `usual` and where to find help.
  [[nodiscard]] std::string remedy_for(std::string_view option, std::string_view usual = {}) const;
};

// Parsers for CommandLine::value() and values(). `option` names the option in the error.

/// Where `word` is among `valid`, in any letter case. Throws an error that lists them if it is not.
std::size_t position_among(std::string_view word, const std::vector<std::string>& valid,
                           std::string_view option);

template <typename T>
auto one_of(std::string_view option, Choices<T> choices) {
  return [option, choices = std::move(choices)](const std::string& word) {
    std::vector<std::string> valid;
    valid.reserve(choices.size());
    for (const auto& choice : choices) valid.push_back(choice.first);
    return choices[position_among(word, valid, option)].second;
  };
}

/// Gives the word as `valid` spells it.
std::function<std::string(const std::string&)> one_word_of(std::string_view option,
                                                           std::vector<std::string> valid);
/// A whole number from 1 to `most`.
std::function<std::uint64_t(const std::string&)> count_up_to(std::string_view option, std::uint64_t most);

}  // namespace numawise

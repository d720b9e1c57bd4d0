#include "base/command_line.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"

namespace numawise {

Option& Option::excludes(std::initializer_list<std::string_view> others) {
  excluded.insert(excluded.end(), others);
  return *this;
}

Option& Option::needs(std::string_view other) {
  needed.push_back(other);
  return *this;
}

Option& Option::needs(std::string_view wording, std::function<bool()> is_met) {
  conditions.push_back({wording, std::move(is_met)});
  return *this;
}

Option& Option::without_command() {
  refuses_command = true;
  return *this;
}

Option& Option::as_input() {
  names_input = true;
  return *this;
}

Option& Option::with_files() {
  starts_files = true;
  return *this;
}

Option& CommandLine::flag(std::string_view names, bool& target, std::string_view help) {
  return action(names, "", help, [&target](const std::string&) { target = true; });
}

Option& CommandLine::action(std::string_view names, std::string_view value_name, std::string_view help,
                            std::function<void(const std::string&)> store) {
  return options.emplace_back(Option{names, value_name, help, std::move(store)});
}

void CommandLine::allow_one_of(std::initializer_list<std::string_view> long_names) {
  for (Option& option : options) {
    if (std::ranges::count(long_names, option.long_name()) > 0) option.excludes(long_names);
  }
}

Option& CommandLine::operator[](std::string_view long_name) {
  const auto found = std::ranges::find(options, long_name, &Option::long_name);
  if (found == options.end()) throw std::logic_error(text("{} has not been declared", long_name));
  return *found;
}

std::string CommandLine::full_name() const { return std::string(trim(text("{} {}", name, subcommand))); }

std::string CommandLine::remedy_for(std::string_view option, std::string_view usual) const {
  return remedies.contains(option) ? std::string(remedies.at(option))
                                   : text("{}see {} -h", usual, full_name());
}

std::size_t position_among(std::string_view word, const std::vector<std::string>& valid,
                           std::string_view option) {
  for (std::size_t i = 0; i < valid.size(); ++i) {
    if (equal_ignoring_case(valid[i], word)) return i;
  }
  throw Error(text("bad value {} for {}", quote(word), option), suggest_and_list(word, valid, "values"));
}

std::function<std::string(const std::string&)> one_word_of(std::string_view option,
                                                           std::vector<std::string> valid) {
  return [option, valid = std::move(valid)](const std::string& word) {
    return valid[position_among(word, valid, option)];
  };
}

std::function<std::uint64_t(const std::string&)> count_up_to(std::string_view option, std::uint64_t most) {
  return [=](const std::string& word) { return parse_count(word, most, option); };
}

}  // namespace numawise

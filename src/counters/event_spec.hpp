#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace numawise {

/// An event as it is written, understood without a look at any machine. The grammar is in perfctr(1).
struct EventSpec {
  struct Term {
    std::string name;
    std::optional<std::uint64_t> value{};  ///< Null for an alias, or a flag that is 1.
  };

  std::string name{};  ///< A bare name, or what name= gives.
  std::string pmu{};   ///< Empty for a bare name.
  std::vector<Term> terms{};
  double scale = 1;
  std::string counter{};        ///< One of LIKWID's, such as PMC0, in upper case.
  std::vector<Term> options{};  ///< LIKWID's, in upper case.
  bool asks_user = false;
  bool asks_kernel = false;
};

/// Throws if the syntax is wrong, or the name is a misspelt generic one.
EventSpec parse_event_spec(std::string_view source);

/// Adds what follows a counter's name in a group file, such as ":EDGEDETECT:THRESHOLD=0x1".
void add_counter_options(EventSpec& spec, std::string_view options);

/// "event=0xc7,umask=0x10,edge". Throws if it is malformed.
std::vector<EventSpec::Term> parse_terms(std::string_view list);

/// Cuts at the commas that are not between an event's slashes.
std::vector<std::string_view> split_event_list(std::string_view list);

/// Whether the name is one that LIKWID gives to a counter outside the cores, such as MBOX0C1 or PWR0.
bool is_likwid_uncore_counter(std::string_view name);

/// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> to_code(std::string_view number);

}  // namespace numawise

#include "counters/event_spec.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/event_names.hpp"

namespace numawise {
namespace {

constexpr const char* event_examples =
    "write it like cycles, power/energy-pkg/ or cpu/event=0xc7,umask=0x10/";

const std::vector<std::string>& likwid_options() {
  static const std::vector<std::string> names{"EDGEDETECT",
                                              "INVERT",
                                              "KERNEL",
                                              "ANYTHREAD",
                                              "THRESHOLD",
                                              "STATE",
                                              "OPCODE",
                                              "MATCH0",
                                              "MATCH1",
                                              "MATCH2",
                                              "MATCH3",
                                              "MASK0",
                                              "MASK1",
                                              "MASK2",
                                              "MASK3",
                                              "NID",
                                              "TID",
                                              "CID",
                                              "SLICE",
                                              "OCCUPANCY",
                                              "OCC_FILTER",
                                              "OCC_EDGEDETECT",
                                              "OCC_INVERT",
                                              "IN_TRANS",
                                              "IN_TRANS_ABORTED",
                                              "CONFIG",
                                              "UMASK",
                                              "PERF_PID",
                                              "PERF_FLAGS"};
  return names;
}

bool consists_of_name_characters(std::string_view word, std::string_view others) {
  return !word.empty() && std::ranges::all_of(word, [&](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '-' || others.find(c) != std::string_view::npos;
  });
}

bool is_numbered(std::string_view name, std::string_view family) {
  return name.starts_with(family) && name.size() > family.size() && is_digit(name[family.size()]);
}

EventSpec::Term parse_term(std::string_view term) {
  const std::size_t equals = term.find('=');
  const std::string_view name = trim(term.substr(0, equals));
  if (!consists_of_name_characters(name, "")) throw Error("bad term " + quote(term), event_examples);
  if (equals == std::string_view::npos) return {lower(name)};
  const std::optional<std::uint64_t> value = to_code(trim(term.substr(equals + 1)));
  if (!value) throw Error("bad number in " + quote(term), "write it like 16 or 0x10");
  return {lower(name), value};
}

double parse_scale(std::string_view number) {
  double scale = 0;
  const auto [stop, failure] = std::from_chars(number.data(), number.data() + number.size(), scale);
  if (failure == std::errc{} && stop == number.data() + number.size() && std::isfinite(scale)) return scale;
  throw Error("bad scale " + quote(number), "write it like 64 or 0.5");
}

bool take_mode(EventSpec& spec, std::string_view word) {
  const std::string mode = lower(word);
  if (mode != "u" && mode != "k" && mode != "uk" && mode != "ku") return false;
  spec.asks_user |= mode != "k";
  spec.asks_kernel |= mode != "u";
  return true;
}

bool take_option(EventSpec& spec, std::string_view word) {
  const std::string name = upper(word.substr(0, word.find('=')));
  if (std::ranges::count(likwid_options(), name) == 0) return false;
  if (name == "KERNEL") return take_mode(spec, "uk");
  spec.options.push_back({name, parse_term(word).value});
  return true;
}

bool take_counter(EventSpec& spec, std::string_view word) {
  const std::string name = upper(word);
  const bool is_core = is_numbered(name, "PMC") || is_numbered(name, "FIXC") || is_numbered(name, "TMA");
  if (!spec.counter.empty() || !(is_core || is_likwid_uncore_counter(name))) return false;
  spec.counter = name;
  return true;
}

EventSpec parse_pmu_event(std::string_view source) {
  const std::vector<std::string_view> parts = split(source, '/');
  if (parts.size() != 3 || !consists_of_name_characters(parts[0], "*?[]") || trim(parts[1]).empty()) {
    throw Error("bad event " + quote(source), event_examples);
  }
  EventSpec spec{.pmu = lower(parts[0])};
  for (const std::string_view field : split(parts[1], ',')) {
    const std::string_view term = trim(field);
    if (lower(term).starts_with("name=") && term.size() > 5) {
      spec.name = term.substr(5);
    } else if (lower(term).starts_with("scale=")) {
      spec.scale = parse_scale(term.substr(6));
    } else {
      spec.terms.push_back(parse_term(term));
    }
  }
  if (spec.terms.empty()) throw Error(quote(source) + " says nothing to count", event_examples);
  const std::string_view mode = parts[2].substr(parts[2].starts_with(':') ? 1 : 0);
  if (!parts[2].empty() && !take_mode(spec, mode)) {
    throw Error("unknown mode " + quote(parts[2]) + " after an event", "use u, k or uk");
  }
  return spec;
}

/// Vendors separate the words of a name with dots or underscores, and the kernel with hyphens.
void refuse_misspelt_generic(const EventSpec& spec) {
  if (spec.name.find_first_of("._:") != std::string::npos || find_generic_event(spec.name)) return;
  const std::string suggestion = suggest_generic_event(spec.name);
  if (suggestion.empty() || spec.name == upper(spec.name)) return;
  throw Error("unknown event " + quote(spec.name), suggestion + "perfctr -e lists the events");
}

}  // namespace

std::optional<std::uint64_t> to_code(std::string_view number) {
  const bool is_hexadecimal = number.starts_with("0x") || number.starts_with("0X");
  return is_hexadecimal ? to_unsigned(number.substr(2), 16) : to_unsigned(number);
}

bool is_likwid_uncore_counter(std::string_view name) {
  constexpr auto families = std::to_array<std::string_view>(
      {"PWR", "TMP", "UPMC", "CPMC", "DFC", "UMC", "HBM", "MDEV", "SCF", "UPI", "M2M", "GPU", "ROCM"});
  const std::size_t box = name.find("BOX");
  if (box >= 1 && box <= 2) return is_numbered(name.substr(box), "BOX") || name.substr(box) == "BOXFIX";
  return std::ranges::any_of(families, [&](std::string_view family) { return is_numbered(name, family); });
}

std::vector<EventSpec::Term> parse_terms(std::string_view list) {
  std::vector<EventSpec::Term> terms;
  for (const std::string_view term : split(list, ',')) terms.push_back(parse_term(term));
  return terms;
}

EventSpec parse_event_spec(std::string_view source) {
  if (source.find('/') != std::string_view::npos) return parse_pmu_event(source);
  const std::vector<std::string_view> parts = split(source, ':');
  EventSpec spec{.name = std::string(parts[0])};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (take_mode(spec, parts[i]) || take_counter(spec, parts[i])) continue;
    if (!spec.counter.empty()) {
      add_counter_options(spec, text(":{}", parts[i]));
    } else {
      spec.name.append(":").append(parts[i]);  // libpfm4 joins the parts of a name with colons.
    }
  }
  if (!consists_of_name_characters(spec.name, ".:=[]"))
    throw Error("bad event " + quote(source), event_examples);
  if (spec.name.find(':') != std::string::npos && find_generic_event(parts[0])) {
    throw Error("unknown mode or counter in " + quote(source), "use :u, :k, :uk or a counter such as :PMC0");
  }
  if (const auto code = spec.name.starts_with('r') ? to_unsigned(spec.name.substr(1), 16) : std::nullopt) {
    spec.pmu = "cpu";
    spec.terms = {{"config", code}};
  } else {
    refuse_misspelt_generic(spec);
  }
  return spec;
}

void add_counter_options(EventSpec& spec, std::string_view options) {
  if (options.empty()) return;
  for (const std::string_view option : split(options.substr(1), ':')) {
    if (take_option(spec, option)) continue;
    throw Error("unknown counter option " + quote(option),
                suggest(upper(option), likwid_options()) + "perfctr(1) lists the options");
  }
}

std::vector<std::string_view> split_event_list(std::string_view list) {
  std::vector<std::string_view> events;
  std::size_t start = 0;
  bool is_between_slashes = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    is_between_slashes ^= list[i] == '/';
    if (list[i] != ',' || is_between_slashes) continue;
    events.push_back(trim(list.substr(start, i - start)));
    start = i + 1;
  }
  events.push_back(trim(list.substr(start)));
  return events;
}

}  // namespace numawise

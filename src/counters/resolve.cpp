#include "counters/event_names.hpp"

#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/perf_calls.hpp"

namespace numawise {
namespace {

Event unavailable(std::string why) { return {.obstacle = std::move(why)}; }
Event unknown(std::string why) { return {.obstacle = std::move(why), .is_unknown = true}; }

Event resolve_generic(const CounterHost& host, const GenericEvent& generic) {
  Event event{generic.name};
  Encoding encoding{.type = generic.type, .config = {generic.config, 0, 0}};
  // These two would always read 0 with the kernel's own work left out.
  encoding.counts_kernel = encoding.is_software() && (generic.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                      generic.config == PERF_COUNT_SW_CPU_MIGRATIONS);
  if (encoding.is_software() || host.is_planned() || host.pmus().core().size() < 2) {
    event.encodings = {encoding};
    return event;
  }
  for (const Pmu* pmu : host.pmus().core()) {
    Encoding& of_kind = event.encodings.emplace_back(pmu->blank_encoding());
    of_kind.type = generic.type;
    of_kind.config[0] = generic.config | std::uint64_t{pmu->type} << 32U;
  }
  return event;
}

/// Empty if the term is set.
std::string set_or_object(const Pmu& pmu, Encoding& encoding, const EventSpec::Term& term) {
  const Pmu::TermResult result = pmu.set_term(encoding, term.name, term.value.value_or(1));
  if (result == Pmu::TermResult::set) return "";
  if (result == Pmu::TermResult::too_large) {
    return text("{:#x} is too large for the term {} of {}", term.value.value_or(1), term.name, pmu.name);
  }
  return text("the PMU {} has no {} {}", pmu.name, term.value ? "term" : "event", quote(term.name));
}

std::string apply_alias(const Pmu& pmu, const Pmu::Alias& alias, const EventSpec& spec, Encoding& encoding) {
  encoding.scale *= alias.scale;
  for (const std::string_view field : split(alias.terms, ',')) {
    if (field.ends_with("=?")) {
      const std::string_view needed = field.substr(0, field.size() - 2);
      if (std::ranges::count(spec.terms, needed, &EventSpec::Term::name) > 0) continue;
      return text("{}/{}/ needs a value for {}", pmu.name, alias.name, needed);
    }
    std::string objection = set_or_object(pmu, encoding, parse_terms(field).front());
    if (!objection.empty()) return objection;
  }
  return "";
}

/// Intel's top-down metrics are read from one register, and only beside the counter of slots.
void note_topdown_leader(const Pmu& pmu, Encoding& encoding) {
  constexpr std::uint64_t slots = 0x400;
  const bool is_metric = (encoding.config[0] & ~std::uint64_t{0x700}) == 0x8000;
  if (pmu.is_core && (is_metric || encoding.config[0] == slots) && pmu.alias("slots"))
    encoding.leader_config = slots;
}

Event resolve_on(const Pmu& pmu, const EventSpec& spec) {
  Event event{.is_socket_wide = pmu.is_shared, .encodings = {pmu.blank_encoding()}};
  Encoding& encoding = event.encodings.front();
  std::vector<EventSpec::Term> plain_terms;  // They override an alias, wherever they stand.
  for (const EventSpec::Term& term : spec.terms) {
    const std::optional<Pmu::Alias> alias = term.value ? std::nullopt : pmu.alias(term.name);
    if (alias && alias->is_level) return unavailable("it is a level, such as a temperature, and no count");
    if (alias && pmu.assumed_aliases) {
      add_planned_term(encoding, alias->name);
    } else if (alias) {
      event.unit = alias->unit;
      if (const std::string why = apply_alias(pmu, *alias, spec, encoding); !why.empty()) return unknown(why);
    } else if (term.name == "none" && !term.value) {
      encoding.is_zero = true;
    } else if (pmu.assumed_aliases && !term.value && spec.terms.size() == 1) {
      return unavailable(
          text("the plan assumes no event {}/{}/; perfctr -e on that machine lists what it has", pmu.name,
               term.name));
    } else {
      plain_terms.push_back(term);
    }
  }
  for (const EventSpec::Term& term : plain_terms) {
    if (const std::string why = set_or_object(pmu, encoding, term); !why.empty()) return unknown(why);
  }
  note_topdown_leader(pmu, encoding);
  return event;
}

void add_encodings(Event& sum, const Event& part) {
  sum.unit = part.unit;
  sum.is_socket_wide = part.is_socket_wide;
  sum.encodings.insert(sum.encodings.end(), part.encodings.begin(), part.encodings.end());
}

/// The instances that have the event. A glob may also match units of another kind.
Event resolve_on_all(const std::vector<const Pmu*>& pmus, const EventSpec& spec) {
  Event sum;
  Event refusal;
  for (const Pmu* pmu : pmus) {
    Event part = resolve_on(*pmu, spec);
    if (!part.obstacle.empty()) {
      refusal = std::move(part);
    } else if (sum.encodings.empty() || sum.is_socket_wide == part.is_socket_wide) {
      add_encodings(sum, part);
    } else {
      return unknown(quote(spec.pmu) + " matches both socket-wide PMUs and others");
    }
  }
  return sum.encodings.empty() ? refusal : sum;
}

Event resolve_pmu_event(const CounterHost& host, const EventSpec& spec) {
  const bool wants_core = spec.pmu == "cpu" || spec.pmu.starts_with("cpu_");
  if (wants_core && !host.has_core_pmu()) return unavailable(no_pmu_reason);
  std::vector<const Pmu*> pmus = host.pmus().matching(spec.pmu);
  // A hybrid CPU whose small cores are switched off calls the PMU of the others "cpu".
  if (pmus.empty() && spec.pmu == "cpu_core" && host.pmus().core().front()->name == "cpu" &&
      host.matches("hybrid")) {
    pmus = host.pmus().core();
  }
  if (pmus.empty() && host.is_planned()) {
    return unavailable(
        text("the plan assumes no PMU {}; perfctr -i on that machine lists what it has", quote(spec.pmu)));
  }
  if (pmus.empty()) return unavailable(text("the kernel offers no PMU {} on this machine", quote(spec.pmu)));
  return resolve_on_all(pmus, spec);
}

std::optional<Event> resolve_alias(const CounterHost& host, const std::string& name) {
  for (const bool among_cores : {true, false}) {
    std::vector<const Pmu*> pmus;
    for (const Pmu& pmu : host.pmus().all()) {
      if (pmu.is_core == among_cores && pmu.alias(name)) pmus.push_back(&pmu);
    }
    if (pmus.empty()) continue;
    for (const Pmu* other : pmus) {
      if (among_cores || other->family() == pmus.front()->family()) continue;
      return unavailable(text("{0}/{2}/ and {1}/{2}/ are different events; write one of them",
                              pmus.front()->family(), other->family(), name));
    }
    Event event = resolve_on_all(pmus, {.pmu = name, .terms = {{name}}});
    event.name = pmus.front()->alias(name)->name;
    return event;
  }
  return std::nullopt;
}

/// LIKWID numbers the memory channels, counts whole lines, and lets absent channels count nothing.
Event resolve_memory_channel(const CounterHost& host, const EventSpec& spec, const std::string& alias) {
  if (host.matches("two-schedulers"))
    return unavailable("this CPU counts the two halves of a channel apart; use the group MEM");
  if (host.is_planned()) return unavailable("only that machine can say which memory channels it has");
  std::vector<const Pmu*> channels = host.pmus().matching("uncore_imc");
  std::erase_if(channels, [&](const Pmu* pmu) { return !pmu->alias(alias); });
  if (channels.empty())
    return unavailable(text("the kernel offers no uncore_imc/{}/ on this machine", alias));
  const std::uint64_t number = to_unsigned(split(spec.counter.substr(4), 'C').front()).value_or(UINT64_MAX);
  const Pmu& pmu = *channels[number < channels.size() ? number : 0];
  Event event = resolve_on(pmu, {.terms = {{alias}}});
  for (Encoding& encoding : event.encodings) {
    encoding.scale = 1;
    encoding.is_zero = number >= channels.size();
  }
  event.name = number < channels.size() ? text("{}/{}/", pmu.name, alias) : "an absent memory channel";
  event.unit.clear();
  return event;
}

Event resolve_name(const CounterHost& host, const EventSpec& spec) {
  if (const auto generic = find_generic_event(spec.name)) return resolve_generic(host, *generic);
  if (spec.counter.starts_with("MBOX")) {
    if (is_same_event_name(spec.name, "CAS_COUNT_RD"))
      return resolve_memory_channel(host, spec, "cas_count_read");
    if (is_same_event_name(spec.name, "CAS_COUNT_WR"))
      return resolve_memory_channel(host, spec, "cas_count_write");
  }
  if (const auto synonym = find_synonym(spec.name)) return resolve_event(host, *synonym);
  // Such a counter means one unit among several, so the sum that the name has here would be wrong.
  if (is_likwid_uncore_counter(spec.counter)) {
    return unavailable(
        text("LIKWID's counter {} has no counterpart here; write the event as pmu/terms/", spec.counter));
  }
  if (std::optional<Event> alias = resolve_alias(host, spec.name)) return *alias;
  const std::vector<EventSpec> found = find_vendor_event(host, spec.name);
  if (!found.empty()) return resolve_event(host, found);
  const bool may_be_a_vendors =
      spec.name.find_first_of("._:") != std::string::npos || spec.name == upper(spec.name);
  if (may_be_a_vendors && host.is_planned())
    return {.obstacle = "only that machine can look it up in its PMUs and in libpfm4",
            .is_unresolved_name = true};
  if (may_be_a_vendors && !host.has_core_pmu())
    return {.obstacle = no_pmu_reason, .is_unresolved_name = true};
  return {.obstacle = "no event of this name is known on this machine",
          .is_unknown = true,
          .is_unresolved_name = true};
}

std::string apply_options(const CounterHost& host, const EventSpec& spec, Encoding& encoding) {
  static const std::map<std::string, std::string> terms{{"EDGEDETECT", "edge"},
                                                        {"INVERT", "inv"},
                                                        {"THRESHOLD", "cmask"},
                                                        {"ANYTHREAD", "any"},
                                                        {"UMASK", "umask"}};
  for (const EventSpec::Term& option : spec.options) {
    const std::vector<const Pmu*> pmus = host.pmus().matching(encoding.pmu);
    if (!terms.contains(option.name) || pmus.empty() || pmus.front()->type != encoding.type) {
      return text("the option {} cannot be applied to it; write the event as pmu/terms/", option.name);
    }
    std::string objection = set_or_object(*pmus.front(), encoding, {terms.at(option.name), option.value});
    if (!objection.empty()) return objection;
  }
  return "";
}

Event resolve_one(const CounterHost& host, const EventSpec& spec) {
  Event event = spec.pmu.empty() ? resolve_name(host, spec) : resolve_pmu_event(host, spec);
  if (event.name.empty()) event.name = spec.name;
  if (event.name.empty() && !spec.terms.front().value && spec.terms.front().name != "none") {
    event.name = spec.terms.front().name;
  }
  const bool is_clock = event.software_config() == PERF_COUNT_SW_TASK_CLOCK ||
                        event.software_config() == PERF_COUNT_SW_CPU_CLOCK;
  if (is_clock && event.unit.empty()) event.unit = "ns";
  for (Encoding& encoding : event.encodings) {
    encoding.scale *= spec.scale;
    // The clocks run on in both modes, whatever they are told.
    if (spec.asks_user != spec.asks_kernel && (encoding.counts_kernel || is_clock)) {
      return {.name = event.name, .obstacle = "it cannot be told apart by user and kernel mode"};
    }
    if (spec.asks_kernel)
      std::tie(encoding.counts_user, encoding.counts_kernel) = std::pair(spec.asks_user, true);
    if (std::string why = apply_options(host, spec, encoding); !why.empty()) {
      return {.name = event.name, .obstacle = std::move(why)};
    }
  }
  if (spec.scale != 1) event.unit.clear();
  return event;
}

}  // namespace

Event resolve_event(const CounterHost& host, std::span<const EventSpec> specs) {
  Event sum;
  std::vector<std::string> names;
  for (const EventSpec& spec : specs) {
    const bool is_for_absent_cores = spec.pmu == "cpu_atom" && host.pmus().matching(spec.pmu).empty();
    if (is_for_absent_cores && specs.size() > 1 && (&spec != &specs.back() || !names.empty())) continue;
    const Event part = resolve_one(host, spec);
    if (!part.name.empty() && std::ranges::count(names, part.name) == 0) names.push_back(part.name);
    if (sum.obstacle.empty())
      std::tie(sum.obstacle, sum.is_unknown) = std::pair(part.obstacle, part.is_unknown);
    if (sum.obstacle.empty() && !sum.encodings.empty() && sum.is_socket_wide != part.is_socket_wide) {
      sum.obstacle = "socket-wide events and others cannot be added on one line";
    }
    sum.is_unresolved_name |= part.is_unresolved_name;
    add_encodings(sum, part);
  }
  if (!sum.obstacle.empty()) sum.encodings.clear();
  sum.name = join(names, " + ");
  return sum;
}

}  // namespace numawise

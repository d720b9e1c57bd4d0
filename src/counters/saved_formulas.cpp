#include "counters/saved_formulas.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

using InputKind = Group::Input::Kind;
/// In the order of InputKind.
constexpr auto input_names = std::to_array<std::string_view>(
    {"time", "inverse_clock", "sockets", "numa_domains", "event", "quantity"});

SavedFormulas::Entry saved_entry(const Group::Derived& derived) {
  if (!derived.obstacle.empty()) return {.reason = derived.obstacle};
  std::vector<std::string> inputs;
  for (const Group::Input& input : derived.inputs) {
    const std::string_view name = input_names.at(static_cast<std::size_t>(input.kind));
    inputs.push_back(input.kind < InputKind::counter ? std::string(name) : text("{} {}", name, input.index));
  }
  return {derived.source, inputs};
}

std::optional<Group::Derived> compile_entry(const SavedFormulas::Entry& saved, std::size_t events,
                                            std::size_t quantities) {
  if (!saved.reason.empty()) return Group::Derived{.obstacle = saved.reason};
  auto parsed = parse_formula(saved.formula);
  if (!std::holds_alternative<Formula>(parsed)) return std::nullopt;
  Group::Derived derived{.formula = std::get<Formula>(std::move(parsed))};
  for (const std::string& input : saved.inputs.value_or(std::vector<std::string>())) {
    const std::vector<std::string_view> fields = split(input, ' ');
    const auto* name = std::ranges::find(input_names, fields.front());
    const auto kind = static_cast<InputKind>(name - input_names.begin());
    const std::size_t index = to_unsigned(fields.back()).value_or(0);
    if (name == input_names.end() || (kind == InputKind::counter && index >= events) ||
        (kind == InputKind::quantity && index >= quantities))
      return std::nullopt;
    derived.inputs.push_back({kind, index});
  }
  return derived.inputs.size() == derived.formula.variables.size() ? std::optional(derived) : std::nullopt;
}

}  // namespace

SavedFormulas SavedFormulas::of(const Group& group, const MachineConstants& constants) {
  SavedFormulas saved{constants.nominal_hz.value, constants.sockets, constants.numa_domains};
  std::ranges::transform(group.quantities, std::back_inserter(saved.quantities), saved_entry);
  std::ranges::transform(group.metrics, std::back_inserter(saved.metrics), saved_entry);
  return saved;
}

std::optional<Group> SavedFormulas::compile(std::size_t events) const {
  Group group;
  for (const auto& [entries, all] : {std::pair(&quantities, &group.quantities), {&metrics, &group.metrics}}) {
    for (const Entry& entry : *entries) {
      std::optional<Group::Derived> derived = compile_entry(entry, events, group.quantities.size());
      if (!derived) return std::nullopt;
      all->push_back(*std::move(derived));
    }
  }
  return group;
}

MachineConstants SavedFormulas::constants() const {
  return {nominal_hz ? Reading::of(*nominal_hz) : Reading::missing("the nominal clock is not known"),
          sockets.value_or(1), numa_domains.value_or(1)};
}

}  // namespace numawise

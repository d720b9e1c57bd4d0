#include "results/saved_formulas.hpp"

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

Value derived_values(const std::vector<Group::Derived>& all) {
  Value::Array values;
  for (const Group::Derived& derived : all) {
    std::vector<std::string> inputs;
    for (const Group::Input& input : derived.inputs) {
      const std::string_view name = input_names.at(static_cast<std::size_t>(input.kind));
      inputs.push_back(input.kind < InputKind::counter ? std::string(name)
                                                       : text("{} {}", name, input.index));
    }
    values.push_back(derived.obstacle.empty() ? Value::Object{{"formula", derived.source}, {"inputs", inputs}}
                                              : Value::Object{{"reason", derived.obstacle}});
  }
  return values;
}

std::optional<Group::Derived> derived_from(const Value& saved, std::size_t events, std::size_t quantities) {
  if (const auto reason = saved["reason"].string(); reason && !reason->empty())
    return Group::Derived{.obstacle = *reason};
  auto parsed = parse_formula(saved["formula"].string().value_or(""));
  if (!std::holds_alternative<Formula>(parsed)) return std::nullopt;
  Group::Derived derived{.formula = std::get<Formula>(std::move(parsed))};
  for (const Value& input : saved["inputs"].items()) {
    const std::string spelling = input.shown();
    const std::vector<std::string_view> fields = split(spelling, ' ');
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

Value formulas_value(const Group& group, const MachineConstants& constants) {
  return Value::Object{{"nominal_hz", constants.nominal_hz.value},
                       {"sockets", constants.sockets},
                       {"numa_domains", constants.numa_domains},
                       {"quantities", derived_values(group.quantities)},
                       {"metrics", derived_values(group.metrics)}};
}

std::optional<SavedFormulas> formulas_from(const Value& saved, std::size_t events, std::size_t metrics) {
  const std::optional<double> clock = saved["nominal_hz"].number();
  SavedFormulas formulas{{},
                         {clock ? Reading::of(*clock) : Reading::missing("the nominal clock is not known"),
                          saved["sockets"].number().value_or(1), saved["numa_domains"].number().value_or(1)}};
  Group& group = formulas.group;
  for (const auto& [key, all] : {std::pair("quantities", &group.quantities), {"metrics", &group.metrics}}) {
    for (const Value& each : saved[key].items()) {
      std::optional<Group::Derived> derived = derived_from(each, events, group.quantities.size());
      if (!derived) return std::nullopt;
      all->push_back(*std::move(derived));
    }
  }
  return group.metrics.size() == metrics ? std::optional(formulas) : std::nullopt;
}

}  // namespace numawise

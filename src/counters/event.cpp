#include "counters/event.hpp"

#include <algorithm>

#include "base/format.hpp"

namespace numawise {

Encoding Encoding::leader() const {
  Encoding leading = *this;
  leading.config = {leader_config.value_or(config[0]), 0, 0};
  return leading;
}

std::string Encoding::description() const {
  std::string said = pmu.empty() ? "" : pmu + ": ";
  if (is_zero) return said + "nothing to count";
  if (planned_terms) return said + *planned_terms;
  said += text("type {}, config {:#x}", type, config[0]);
  for (std::size_t i = 1; i < config.size(); ++i) {
    if (config.at(i) != 0) said += text(", config{} {:#x}", i, config.at(i));
  }
  if (scale != 1) said += text(", scale {}", scale);
  return said;
}

std::optional<std::uint64_t> Event::software_config() const {
  if (encodings.size() != 1 || !encodings[0].is_software() || !encodings[0].pmu.empty()) return std::nullopt;
  return encodings[0].config[0];
}

bool Event::needs_counter() const {
  return std::ranges::any_of(encodings,
                             [](const Encoding& each) { return !each.is_software() && !each.is_zero; });
}

perf_event_attr attributes_of(const Encoding& encoding) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = encoding.type;
  attributes.config = encoding.config[0];
  attributes.config1 = encoding.config[1];
  attributes.config2 = encoding.config[2];
  attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = 1;
  // PMUs that cannot tell the modes apart refuse an event that excludes any.
  attributes.exclude_user = encoding.counts_user ? 0 : 1;
  attributes.exclude_kernel = encoding.counts_kernel ? 0 : 1;
  attributes.exclude_hv = encoding.counts_user && encoding.counts_kernel ? 0 : 1;
  return attributes;
}

}  // namespace numawise

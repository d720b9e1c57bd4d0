#include "counters/host.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/strings.hpp"
#include "counters/vendor_names.hpp"

namespace numawise {

const CpuModel& CounterHost::cpu() const {
  if (!cpu_) {
    cpu_ = find_cpu_model(SourceFile::read(installed_path("share/numawise/data/cpu-models.txt")),
                          parse_cpu_identity(first_cpuinfo_entry()));
  }
  return *cpu_;
}

const std::vector<EventSpec>& CounterHost::shipped_events() const {
  if (!shipped_events_) shipped_events_ = events_in_shipped_groups(*this);
  return *shipped_events_;
}

const std::vector<EventSpec>& CounterHost::site_events() const {
  if (!site_events_) site_events_ = events_in_vendor_files(cpu().identity);
  return *site_events_;
}

bool CounterHost::meets(std::string_view condition) const {
  const std::string name = lower(condition);
  if (!name.starts_with("has:")) {
    if (std::ranges::count(cpu().all_names, name) > 0) return cpu().names.contains(name);
    throw Error("unknown CPU " + quote(condition), suggest_and_list(name, cpu().all_names, "CPUs"));
  }
  const std::vector<std::string_view> parts = split(condition.substr(4), '/');
  const bool names_alias = parts.size() == 3 && !parts[1].empty() && parts[2].empty();
  if (parts[0].empty() || (parts.size() > 1 && !names_alias)) {
    throw Error("bad selector " + quote(condition), "write it like has:power or has:power/energy-pkg/");
  }
  return std::ranges::any_of(pmus_.matching(parts[0]), [&](const Pmu* pmu) {
    return !names_alias || pmu->alias(parts[1]).has_value();
  });
}

bool CounterHost::matches(std::string_view selector) const {
  bool all_hold = true;
  // Every condition is looked at, so that a mistake shows on any machine.
  for (const std::string_view condition : split(selector, '+')) all_hold &= meets(condition);
  return all_hold;
}

}  // namespace numawise

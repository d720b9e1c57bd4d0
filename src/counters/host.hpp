#pragma once

#include <optional>
#include <string>

#include "counters/cpu_model.hpp"
#include "counters/event_spec.hpp"
#include "counters/pmu.hpp"

namespace numawise {

/// What decides the meaning of an event or a group on this machine. Each part is read when first needed, so
/// software events cost no look at sysfs.
class CounterHost {
 public:
  [[nodiscard]] const PmuCatalog& pmus() const { return pmus_; }
  [[nodiscard]] const CpuModel& cpu() const;
  [[nodiscard]] bool has_core_pmu() const { return !pmus_.core().empty(); }
  /// Whether a selector of an EVENTSET holds here. Throws if it is malformed or names no known CPU.
  [[nodiscard]] bool matches(std::string_view selector) const;
  /// The events with a vendor's name in the installed groups, and in the site's vendor files.
  [[nodiscard]] const std::vector<EventSpec>& shipped_events() const;
  [[nodiscard]] const std::vector<EventSpec>& site_events() const;

 private:
  [[nodiscard]] bool meets(std::string_view condition) const;

  PmuCatalog pmus_;
  mutable std::optional<CpuModel> cpu_;
  mutable std::optional<std::vector<EventSpec>> shipped_events_;
  mutable std::optional<std::vector<EventSpec>> site_events_;
};

}  // namespace numawise

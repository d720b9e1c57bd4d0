#pragma once

#include <optional>
#include <string>

#include "counters/cpu_model.hpp"
#include "counters/event_spec.hpp"
#include "counters/pmu.hpp"

namespace numawise {

/// What decides the meaning of an event or a group on one machine. Each part is read when first needed, so
/// software events cost no look at sysfs.
class CounterHost {
 public:
  /// This machine. Under LIKWID's name, groups also have the metrics that its scripts look for.
  explicit CounterHost(bool has_likwid_name = false) : has_likwid_name_(has_likwid_name) {}
  /// Another machine, with the PMUs that data/usual-pmus.txt gives to its CPU. Nothing is read of this one.
  CounterHost(const Topology& recorded, bool has_likwid_name);

  /// Whether it is another machine, whose events can be named but not opened.
  [[nodiscard]] bool is_planned() const { return layout_.has_value(); }
  [[nodiscard]] const PmuCatalog& pmus() const { return pmus_; }
  [[nodiscard]] const CpuModel& cpu() const;
  [[nodiscard]] bool has_core_pmu() const { return !pmus_.core().empty(); }
  [[nodiscard]] bool has_smt() const;
  /// Whether a selector of a group file holds here. Throws if it is malformed or names no known CPU.
  [[nodiscard]] bool matches(std::string_view selector) const;
  /// The events with a vendor's name in the installed groups, and in the site's vendor files.
  [[nodiscard]] const std::vector<EventSpec>& shipped_events() const;
  [[nodiscard]] const std::vector<EventSpec>& site_events() const;

 private:
  struct RecordedLayout {
    bool has_smt = false;
    bool has_split_sockets = false;
  };

  [[nodiscard]] bool meets(std::string_view condition) const;
  [[nodiscard]] bool has_pmu(std::string_view condition) const;
  [[nodiscard]] std::vector<Pmu> usual_pmus() const;

  bool has_likwid_name_;
  std::optional<RecordedLayout> layout_;
  PmuCatalog pmus_;
  mutable std::optional<CpuModel> cpu_;
  mutable std::optional<std::vector<EventSpec>> shipped_events_;
  mutable std::optional<std::vector<EventSpec>> site_events_;
};

}  // namespace numawise

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "counters/event.hpp"

namespace numawise {

constexpr const char* pmu_directory = "/sys/bus/event_source/devices";

/// A performance monitoring unit, as the kernel describes it in sysfs.
struct Pmu {
  /// An event that the driver names.
  struct Alias {
    std::string name;
    std::string terms;
    double scale = 1;
    std::string unit{};
    bool is_level = false;  ///< A present value, such as a temperature, which has no sums or differences.
  };
  enum class TermResult { set, unknown, too_large };

  std::string name;
  std::uint32_t type = 0;
  bool is_core = false;
  /// It counts for a whole socket or a part of one, whoever runs there.
  bool is_shared = false;
  /// For a core PMU the CPUs that have it, and for a shared one those on which to open it. Null: all.
  std::optional<CpuSet> cpus{};
  /// Set for a PMU that a plan assumes on another machine. Sysfs is never read for it, and it takes any term.
  std::optional<std::vector<std::string>> assumed_aliases{};

  /// The name without the number that tells the instances of one kind apart.
  [[nodiscard]] std::string family() const;
  /// Takes any letter case, and '_' for '-'.
  [[nodiscard]] std::optional<Alias> alias(std::string_view wanted) const;
  [[nodiscard]] std::vector<std::string> alias_names() const;
  [[nodiscard]] std::vector<std::string> term_names() const;
  /// Writes the value into the bits that the PMU's format gives to the term.
  TermResult set_term(Encoding& encoding, std::string_view term, std::uint64_t value) const;
  /// An encoding for this PMU that has no term set.
  [[nodiscard]] Encoding blank_encoding() const;
};

/// This machine's PMUs, read when first asked for.
class PmuCatalog {
 public:
  PmuCatalog() = default;
  /// Those of another machine.
  explicit PmuCatalog(std::vector<Pmu> assumed) : pmus_(std::move(assumed)) {}

  /// By name, with uncore_imc_2 before uncore_imc_10.
  [[nodiscard]] const std::vector<Pmu>& all() const;
  [[nodiscard]] std::vector<const Pmu*> core() const;
  /// "cpu" means the core PMUs. Any other name also covers its numbered instances, and may be a glob.
  [[nodiscard]] std::vector<const Pmu*> matching(std::string_view pattern) const;

 private:
  mutable std::optional<std::vector<Pmu>> pmus_;
};

void add_planned_term(Encoding& encoding, std::string_view term);

/// Names of events are the same whatever their letter case, and whichever of . - _ separates their words.
bool is_same_event_name(std::string_view a, std::string_view b);

}  // namespace numawise

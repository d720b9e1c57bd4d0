#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/source_file.hpp"

namespace numawise {

/// The maker's numbers for a CPU. On Arm the family is the implementer, and the model the part number.
struct CpuIdentity {
  std::string vendor;  ///< intel, amd, arm, or what /proc/cpuinfo says.
  std::uint64_t family = 0;
  std::uint64_t model = 0;
  std::uint64_t stepping = 0;

  [[nodiscard]] std::string description() const;
};

/// The first CPU's part of /proc/cpuinfo. Reading the rest takes milliseconds on a large machine.
std::string first_cpuinfo_entry();
CpuIdentity parse_cpu_identity(std::string_view cpuinfo_entry);

/// What data/cpu-models.txt says about one CPU.
struct CpuModel {
  CpuIdentity identity;
  std::optional<std::string> title{};  ///< Null for a CPU that the file does not list.
  std::set<std::string> names{};       ///< Its own, and those of the sets that hold it.
  std::vector<std::string> all_names{};
};

CpuModel find_cpu_model(const SourceFile& models, CpuIdentity identity);

}  // namespace numawise

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/source_file.hpp"

namespace numawise {

struct Topology;

/// The maker's numbers for a CPU. On Arm the family is the implementer, the model the part number, and the
/// stepping 0x12 for r1p2.
struct CpuIdentity {
  std::string vendor;  ///< intel, amd, arm, what /proc/cpuinfo says, or empty if a recording has none.
  std::uint64_t family = 0;
  std::uint64_t model = 0;
  std::uint64_t stepping = 0;
  std::string brand{};  ///< The name under which it is sold, where the machine gives one.

  [[nodiscard]] std::string description() const;
};

/// The first CPU's part of /proc/cpuinfo. Reading the rest takes milliseconds on a large machine.
std::string first_cpuinfo_entry();
CpuIdentity parse_cpu_identity(std::string_view cpuinfo_entry);
/// What a recording says of its CPU, which for a synthetic description is nothing.
CpuIdentity recorded_cpu_identity(const Topology& topology);

/// Whether a list such as 0x30-0x4f,0x60 holds the number. Throws if it is malformed.
bool lists_number(std::string_view list, std::uint64_t number);

/// What data/cpu-models.txt says about one CPU.
struct CpuModel {
  CpuIdentity identity;
  std::optional<std::string> title{};  ///< Null for a CPU that the file does not list.
  std::set<std::string> names{};       ///< Its own, and those of the sets that hold it.
  std::vector<std::string> all_names{};
};

CpuModel find_cpu_model(const SourceFile& models, CpuIdentity identity);

}  // namespace numawise

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace numawise {

/// What the kernel says of a mapping as a whole.
struct MappingDetails {
  std::uint64_t start = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t huge_bytes = 0;
  std::string policy{};  ///< Such as "default" or "interleave:0-3"; empty if it is not known.
};

/// From a line of numa_maps.
std::string policy_in_line(std::string_view line);

/// From a process's smaps and numa_maps, by the end of each mapping.
std::map<std::uint64_t, MappingDetails> parse_mapping_details(std::string_view smaps,
                                                              std::string_view numa_maps);

}  // namespace numawise

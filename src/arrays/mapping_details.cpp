#include "arrays/mapping_details.hpp"

#include "base/strings.hpp"

namespace numawise {
namespace {

void add_smaps_field(MappingDetails& mapping, std::string_view key, std::string_view value) {
  const bool is_hugetlb = key.ends_with("_Hugetlb");  // Rss leaves those out.
  const bool is_resident = key == "Rss" || is_hugetlb;
  const bool is_huge = key == "AnonHugePages" || key.ends_with("PmdMapped") || is_hugetlb;
  if (!is_resident && !is_huge) return;
  value = trim(value);
  const std::uint64_t bytes = to_unsigned(value.substr(0, value.find(' '))).value_or(0) * 1024;
  mapping.resident_bytes += is_resident ? bytes : 0;
  mapping.huge_bytes += is_huge ? bytes : 0;
}

}  // namespace

/// Two policies have a blank in their names: "prefer (many)" and "weighted interleave".
std::string policy_in_line(std::string_view line) {
  const std::vector<std::string_view> fields = words(line);
  std::string policy(fields.size() > 1 ? fields[1] : "");
  if (fields.size() > 2 && (policy == "weighted" || fields[2].starts_with('(')))
    policy.append(" ").append(fields[2]);
  return policy;
}

std::map<std::uint64_t, MappingDetails> parse_mapping_details(std::string_view smaps,
                                                              std::string_view numa_maps) {
  std::map<std::uint64_t, MappingDetails> mappings;
  MappingDetails* mapping = nullptr;
  for (const std::string_view line : split(smaps, '\n')) {
    const std::string_view first = line.substr(0, line.find(' '));
    if (first.ends_with(':')) {
      if (mapping != nullptr)
        add_smaps_field(*mapping, first.substr(0, first.size() - 1), line.substr(first.size()));
    } else if (const std::size_t dash = first.find('-'); dash != std::string_view::npos) {
      mapping = &mappings[to_unsigned(first.substr(dash + 1), 16).value_or(0)];
      mapping->start = to_unsigned(first.substr(0, dash), 16).value_or(0);
    }
  }
  for (const std::string_view line : split(numa_maps, '\n')) {
    const std::uint64_t start = to_unsigned(line.substr(0, line.find(' ')), 16).value_or(0);
    const auto found = mappings.upper_bound(start);
    if (found != mappings.end() && found->second.start == start) found->second.policy = policy_in_line(line);
  }
  return mappings;
}

}  // namespace numawise

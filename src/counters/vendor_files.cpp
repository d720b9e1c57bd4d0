#include <regex.h>

#include <cerrno>
#include <map>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/event_names.hpp"
#include "report/value.hpp"

namespace numawise {
namespace {

constexpr std::size_t vendor_file_limit_bytes = 64'000'000;
constexpr const char* vendor_remedy =
    "point NUMAWISE_EVENTS at a directory with mapfile.csv, as in perfctr(1)";

bool matches_whole(std::string_view pattern, const std::string& subject) {
  regex_t compiled{};
  if (regcomp(&compiled, text("^({})$", pattern).c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool matches = regexec(&compiled, subject.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return matches;
}

/// A JSON file, and the core PMU that its events without a unit belong to.
struct VendorFile {
  std::string path;
  std::string core_pmu = "cpu";
};

/// A row has a pattern for the CPU, a version, and then perf's directory or one of Intel's files.
std::vector<VendorFile> files_for(const std::string& directory, const std::string& map,
                                  const CpuIdentity& cpu) {
  const std::string id =
      text("{}-{}-{:X}", cpu.vendor == "intel" ? "GenuineIntel" : "AuthenticAMD", cpu.family, cpu.model);
  std::vector<VendorFile> files;
  for (const std::string_view line : split(map, '\n')) {
    const std::vector<std::string_view> row = split(trim(line), ',');
    if (row.size() < 4 ||
        !(matches_whole(row[0], id) || matches_whole(row[0], text("{}-{:X}", id, cpu.stepping))))
      continue;
    const std::string path = text("{}/{}", directory, row[2]);
    if (!path.ends_with(".json")) {
      for (const std::string& name : list_directory(path)) {
        if (name.ends_with(".json")) files.push_back({text("{}/{}", path, name)});
      }
      break;  // perf's later rows are catch-alls.
    }
    if (row[3] == "core" || row[3] == "uncore") files.push_back({path});
    if (row[3] == "hybridcore" && (row.back() == "Core" || row.back() == "Atom")) {
      files.push_back({path, "cpu_" + lower(row.back())});
    }
  }
  return files;
}

std::string pmu_of_unit(const std::string& unit) {
  static const std::map<std::string, std::string> irregular{
      {"cbo", "uncore_cbox"}, {"qpi ll", "uncore_qpi"}, {"upi ll", "uncore_upi"}, {"sbo", "uncore_sbox"},
      {"dfpmc", "amd_df"},    {"l3pmc", "amd_l3"},      {"umcpmc", "amd_umc"}};
  if (irregular.contains(unit)) return irregular.at(unit);
  return unit.starts_with("cpu_") ? unit : "uncore_" + unit;
}

std::optional<EventSpec> spec_of(const Value& entry, const VendorFile& file) {
  const auto field = [&](const char* key) { return entry[key].string().value_or(""); };
  // Where there are several codes, any of them selects the event.
  const auto number = [&](const char* key) {
    return to_code(trim(split(field(key), ',').front())).value_or(0);
  };
  // An event of a fixed counter has no code that the kernel would take, and a filter has no term of its own.
  const bool has_filter = !field("Filter").empty() && field("Filter") != "na" && field("Filter") != "null";
  if (field("EventName").empty() || number("EventCode") == 0 || has_filter) return std::nullopt;
  EventSpec spec{.name = field("EventName"),
                 .pmu = field("Unit").empty() ? file.core_pmu : pmu_of_unit(lower(field("Unit"))),
                 .terms = {{"event", number("EventCode") | number("ExtSel") << 8U}}};
  std::uint64_t mask = number("UMask") | number("UMaskExt") << 8U;
  // These two have terms of their own, and some files repeat them in the mask's upper bits.
  if (number("PortMask") != 0 || number("FCMask") != 0) mask &= 0xFFU;
  if (mask != 0) spec.terms.push_back({"umask", mask});
  for (const auto& [key, term] : {std::pair("CounterMask", "cmask"),
                                  {"EdgeDetect", "edge"},
                                  {"Invert", "inv"},
                                  {"AnyThread", "any"},
                                  {"MSRValue", "config1"},
                                  {"PortMask", "ch_mask"},
                                  {"FCMask", "fc_mask"},
                                  {"RdWrMask", "rdwrmask"},
                                  {"EnAllCores", "enallcores"},
                                  {"EnAllSlices", "enallslices"},
                                  {"SliceId", "sliceid"},
                                  {"ThreadMask", "threadmask"}}) {
    if (number(key) != 0) spec.terms.push_back({term, number(key)});
  }
  return spec;
}

Value read_vendor_file(const std::string& path) {
  const std::optional<std::string> bytes = try_read_file(path, vendor_file_limit_bytes);
  if (!bytes) throw errno_error("cannot read " + quote(path), vendor_remedy);
  try {
    return parse_json(*bytes);
  } catch (const Error&) {
    throw Error(quote(path) + " is not JSON", "restore or remove it");
  }
}

}  // namespace

std::vector<EventSpec> events_in_vendor_files(const CpuIdentity& cpu) {
  const std::optional<std::string> chosen = environment_value("NUMAWISE_EVENTS");
  const std::string directory = chosen.value_or(installed_path("share/numawise/events"));
  const std::optional<std::string> map = try_read_file(directory + "/mapfile.csv", vendor_file_limit_bytes);
  if (!map && chosen) throw errno_error("cannot read " + quote(directory + "/mapfile.csv"), vendor_remedy);
  std::vector<EventSpec> events;
  if (!map || (cpu.vendor != "intel" && cpu.vendor != "amd")) return events;
  for (const VendorFile& file : files_for(directory, *map, cpu)) {
    const Value document = read_vendor_file(file.path);
    for (const Value& entry : (document["Events"].is_null() ? document : document["Events"]).items()) {
      if (std::optional<EventSpec> spec = spec_of(entry, file)) events.push_back(std::move(*spec));
    }
  }
  return events;
}

}  // namespace numawise

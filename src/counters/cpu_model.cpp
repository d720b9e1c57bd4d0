#include "counters/cpu_model.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/event_spec.hpp"
#include "topology/topology.hpp"

namespace numawise {
namespace {

std::uint64_t model_number(const SourceFile& file, const SourceFile::Line& line, std::string_view word) {
  if (const std::optional<std::uint64_t> number = to_code(word)) return *number;
  throw file.error_at(line, word, "bad number " + quote(word), "write it like 85 or 0x55");
}

bool lists_model(const SourceFile& file, const SourceFile::Line& line, std::string_view list,
                 std::uint64_t model) {
  try {
    return lists_number(list, model);
  } catch (const Error& error) {
    throw file.error_at(line, list, error.what(), "");
  }
}

std::string short_vendor_name(std::string_view vendor) {
  if (vendor == "GenuineIntel") return "intel";
  return std::string(vendor == "AuthenticAMD" ? "amd" : vendor);
}

}  // namespace

bool lists_number(std::string_view list, std::uint64_t number) {
  bool is_listed = false;
  for (const std::string_view range : split(list, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::optional<std::uint64_t> first = to_code(ends.front());
    const std::optional<std::uint64_t> last = to_code(ends.back());
    if (!first || !last || ends.size() > 2 || *last < *first)
      throw Error("bad number or range " + quote(range), "write it like 85, 0x55 or 0x30-0x4f");
    is_listed |= *first <= number && number <= *last;
  }
  return is_listed;
}

std::string CpuIdentity::description() const {
  if (vendor.empty()) return "which the topology does not name";
  if (vendor == "arm") return text("Arm implementer {:#x}, part {:#x}", family, model);
  return text("{} family {:#x}, model {:#x}", vendor, family, model);
}

std::string first_cpuinfo_entry() {
  const Descriptor file(open(system_path("/proc/cpuinfo").c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(4096, '\0');
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(0, read(file.get(), bytes.data(), bytes.size()))));
  return bytes.substr(0, bytes.find("\n\n"));
}

CpuIdentity parse_cpu_identity(std::string_view cpuinfo_entry) {
  const auto number = [&](std::string_view key) {
    // "model name" must not pass for "model", and field_text() takes the first line that fits.
    for (const std::string_view line : split(cpuinfo_entry, '\n')) {
      if (const auto value = to_code(field_text(line, key).value_or(""))) return *value;
    }
    return std::uint64_t{0};
  };
  if (field_text(cpuinfo_entry, "CPU implementer")) {
    return {"arm", number("CPU implementer"), number("CPU part"),
            number("CPU variant") << 4U | number("CPU revision")};
  }
  return {short_vendor_name(field_text(cpuinfo_entry, "vendor_id").value_or("unknown")), number("cpu family"),
          number("model"), number("stepping"),
          std::string(field_text(cpuinfo_entry, "model name").value_or(""))};
}

CpuIdentity recorded_cpu_identity(const Topology& topology) {
  // It reads "GenuineIntel family 6 model 79" or "implementer 0x41 part 0xd0c".
  const std::string type = topology.cpu_type.value_or("");
  const std::vector<std::string_view> parts = words(type);
  const auto number = [&](std::string_view label) {
    const auto found = std::ranges::find(parts, label);
    return parts.end() - found > 1 ? to_code(*(found + 1)) : std::nullopt;
  };
  if (number("implementer") && number("part"))
    return {"arm", *number("implementer"), *number("part"), topology.arm_revision};
  if (!number("family") || !number("model") || parts.front() == "family") return {};
  return {short_vendor_name(parts.front()), *number("family"), *number("model"),
          to_code(topology.cpu_stepping.value_or("")).value_or(0), topology.cpu_name.value_or("")};
}

CpuModel find_cpu_model(const SourceFile& models, CpuIdentity identity) {
  CpuModel found{std::move(identity)};
  for (const SourceFile::Line& line : models.lines()) {
    const std::vector<std::string_view> parts = words(line.content());
    if (parts.empty()) continue;
    const std::string name = lower(parts[0]);
    if (std::ranges::count(found.all_names, name) == 0) found.all_names.push_back(name);
    if (parts.size() > 2 && parts[1] == "=") {
      const auto holds_it = [&](std::string_view member) { return found.names.contains(lower(member)); };
      if (std::any_of(parts.begin() + 2, parts.end(), holds_it)) found.names.insert(name);
      continue;
    }
    if (parts.size() < 5) {
      throw models.error_at(line, parts[0], "expected a name, vendor, family, models and title",
                            "see numawise-group(5)");
    }
    const bool has_family = model_number(models, line, parts[2]) == found.identity.family;
    const bool has_model = lists_model(models, line, parts[3], found.identity.model);
    if (!has_family || !has_model || lower(parts[1]) != found.identity.vendor) continue;
    found.names.insert(name);
    found.title = join(std::vector<std::string>(parts.begin() + 4, parts.end()), " ");
  }
  return found;
}

}  // namespace numawise

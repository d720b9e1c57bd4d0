#include "counters/cpu_model.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/event_spec.hpp"

namespace numawise {
namespace {

std::uint64_t model_number(const SourceFile& file, const SourceFile::Line& line, std::string_view word) {
  if (const std::optional<std::uint64_t> number = to_code(word)) return *number;
  throw file.error_at(line, word, "bad number " + quote(word), "write it like 85 or 0x55");
}

bool lists_model(const SourceFile& file, const SourceFile::Line& line, std::string_view list,
                 std::uint64_t model) {
  bool is_listed = false;
  for (const std::string_view range : split(list, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const std::uint64_t first = model_number(file, line, ends.front());
    const std::uint64_t last = model_number(file, line, ends.back());
    is_listed |= first <= model && model <= last;
  }
  return is_listed;
}

}  // namespace

std::string CpuIdentity::description() const {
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
    return {"arm", number("CPU implementer"), number("CPU part"), number("CPU revision")};
  }
  std::string vendor(field_text(cpuinfo_entry, "vendor_id").value_or("unknown"));
  if (vendor == "GenuineIntel") vendor = "intel";
  if (vendor == "AuthenticAMD") vendor = "amd";
  return {vendor, number("cpu family"), number("model"), number("stepping")};
}

CpuModel find_cpu_model(const SourceFile& models, CpuIdentity identity) {
  CpuModel found{std::move(identity)};
  for (const SourceFile::Line& line : models.lines()) {
    const std::vector<std::string_view> parts = words(line.content());
    if (parts.empty()) continue;
    const std::string name = found.all_names.emplace_back(lower(parts[0]));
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

#include "counters/pmu.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

std::optional<std::string> read_attribute(const std::string& pmu, std::string_view file) {
  return read_system_text(text("{}/{}/{}", pmu_directory, pmu, file));
}

std::optional<Pmu> read_pmu(const std::string& name) {
  const std::optional<std::uint64_t> type = to_unsigned(read_attribute(name, "type").value_or(""));
  if (!type) return std::nullopt;
  Pmu pmu{name, static_cast<std::uint32_t>(*type)};
  // x86 calls its core PMU "cpu"; hybrid and Arm ones have other names, and a file that lists their CPUs.
  std::optional<std::string> list = read_attribute(name, "cpus");
  pmu.is_core = name == "cpu" || list.has_value();
  if (!pmu.is_core) list = read_attribute(name, "cpumask");
  pmu.is_shared = !pmu.is_core && list.has_value();
  if (list) pmu.cpus = CpuSet::from_list(*list).value_or(CpuSet());
  return pmu;
}

}  // namespace

void add_planned_term(Encoding& encoding, std::string_view term) {
  encoding.planned_terms =
      encoding.planned_terms ? text("{},{}", *encoding.planned_terms, term) : std::string(term);
}

bool is_same_event_name(std::string_view a, std::string_view b) {
  const auto plain = [](char c) {
    if (c == '.' || c == '-') return '_';
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  };
  return std::ranges::equal(a, b, {}, plain, plain);
}

std::string Pmu::family() const {
  const std::size_t underscore = name.rfind('_');
  if (underscore == std::string::npos) return name;
  // The kernel's ABI allows an address too. It needs three digits, for amd_df, and cortex_a53 is none.
  const std::string_view suffix = std::string_view(name).substr(underscore + 1);
  const bool is_address = !is_core && suffix.size() > 2 && to_unsigned(suffix, 16);
  return is_address || to_unsigned(suffix) ? name.substr(0, underscore) : name;
}

std::vector<std::string> Pmu::alias_names() const {
  if (assumed_aliases) return *assumed_aliases;
  std::vector<std::string> names = list_system_directory(text("{}/{}/events", pmu_directory, name));
  std::erase_if(names, [](const std::string& file) { return file.find('.') != std::string::npos; });
  return names;
}

std::vector<std::string> Pmu::term_names() const {
  if (assumed_aliases) return {};
  return list_system_directory(text("{}/{}/format", pmu_directory, name));
}

std::optional<Pmu::Alias> Pmu::alias(std::string_view wanted) const {
  for (const std::string& file : alias_names()) {
    if (!is_same_event_name(file, wanted)) continue;
    if (assumed_aliases) return Alias{file, ""};
    Alias found{file, read_attribute(name, "events/" + file).value_or("")};
    if (found.terms.empty()) return std::nullopt;
    if (const auto scale = read_attribute(name, "events/" + file + ".scale")) {
      std::from_chars(scale->data(), scale->data() + scale->size(), found.scale);
    }
    found.unit = read_attribute(name, "events/" + file + ".unit").value_or("");
    found.is_level = read_attribute(name, "events/" + file + ".snapshot") == "1";
    return found;
  }
  return std::nullopt;
}

Pmu::TermResult Pmu::set_term(Encoding& encoding, std::string_view term, std::uint64_t value) const {
  if (assumed_aliases) {
    add_planned_term(encoding, text("{}={:#x}", term, value));
    return TermResult::set;
  }
  constexpr std::array<std::string_view, 3> fields{"config", "config1", "config2"};
  const bool is_field = std::ranges::count(fields, term) > 0;
  const std::string format =
      is_field ? text("{}:0-63", term) : read_attribute(name, text("format/{}", term)).value_or("");
  const std::vector<std::string_view> halves = split(format, ':');
  const auto* field = std::ranges::find(fields, halves.front());
  if (halves.size() != 2 || field == fields.end()) return TermResult::unknown;
  const std::optional<IdSet> bits = IdSet::from_list(halves.back(), 64);
  if (!bits) return TermResult::unknown;
  std::uint64_t& config = encoding.config.at(static_cast<std::size_t>(field - fields.begin()));
  for (const int bit : *bits) {
    config = (config & ~(std::uint64_t{1} << bit)) | (value & 1U) << bit;
    value >>= 1U;
  }
  return value == 0 ? TermResult::set : TermResult::too_large;
}

Encoding Pmu::blank_encoding() const {
  return {.pmu = name, .type = type, .cpus = cpus, .counts_kernel = !is_core};
}

const std::vector<Pmu>& PmuCatalog::all() const {
  if (pmus_) return *pmus_;
  pmus_.emplace();
  for (const std::string& name : list_system_directory(pmu_directory)) {
    if (std::optional<Pmu> pmu = read_pmu(name)) pmus_->push_back(std::move(*pmu));
  }
  std::ranges::sort(
      *pmus_, [](const Pmu& a, const Pmu& b) { return strverscmp(a.name.c_str(), b.name.c_str()) < 0; });
  return *pmus_;
}

std::vector<const Pmu*> PmuCatalog::core() const {
  std::vector<const Pmu*> found;
  for (const Pmu& pmu : all()) {
    if (pmu.is_core) found.push_back(&pmu);
  }
  return found;
}

std::vector<const Pmu*> PmuCatalog::matching(std::string_view pattern) const {
  const std::string wanted = lower(pattern);
  if (wanted == "cpu") return core();
  std::vector<const Pmu*> found;
  for (const Pmu& pmu : all()) {
    if (fnmatch(wanted.c_str(), pmu.name.c_str(), FNM_CASEFOLD) == 0 || pmu.family() == wanted) {
      found.push_back(&pmu);
    }
  }
  return found;
}

}  // namespace numawise

#include "counters/series.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

struct BaseUnit {
  std::string_view spelling;
  std::string_view name;
  double factor;
};

constexpr auto base_units = std::to_array<BaseUnit>({{"s", "seconds", 1},
                                                     {"ms", "seconds", 1e-3},
                                                     {"us", "seconds", 1e-6},
                                                     {"ns", "seconds", 1e-9},
                                                     {"Hz", "hertz", 1},
                                                     {"J", "joules", 1},
                                                     {"Joules", "joules", 1},
                                                     {"W", "watts", 1},
                                                     {"%", "ratio", 0.01},
                                                     {"B", "bytes", 1},
                                                     {"Byte", "bytes", 1},
                                                     {"Bytes", "bytes", 1},
                                                     {"KiB", "bytes", 0x1p10},
                                                     {"MiB", "bytes", 0x1p20},
                                                     {"GiB", "bytes", 0x1p30},
                                                     {"FLOP", "flops", 1},
                                                     {"OP", "operations", 1},
                                                     {"Instr", "instructions", 1},
                                                     {"UOPS", "uops", 1},
                                                     {"C", "celsius", 1},
                                                     {"1", "", 1},
                                                     {"", "", 1}});

/// One that is not known keeps its spelling and its scale.
SeriesName base_unit_of(std::string_view spelling) {
  for (const auto& [prefix, factor] : {std::pair("", 1.0), {"k", 1e3}, {"M", 1e6}, {"G", 1e9}}) {
    if (!spelling.starts_with(prefix)) continue;
    for (const BaseUnit& unit : base_units) {
      if (equal_ignoring_case(spelling.substr(std::string_view(prefix).size()), unit.spelling))
        return {std::string(unit.name), factor * unit.factor};
    }
  }
  return {std::string(spelling)};
}

/// Words that a linter would take for a unit or a type are joined to the one before.
std::string snake_case(std::string_view source) {
  constexpr auto reserved = std::to_array<std::string_view>(
      {"s", "ms", "us", "ns",   "sec",     "b",     "kb",   "mb",      "gb",    "tb",      "pb",
       "m", "h",  "d",  "bits", "minutes", "hours", "days", "counter", "gauge", "summary", "histogram"});
  std::string letters = lower(source);
  std::ranges::replace_if(
      letters, [](char c) { return !is_letter(c) && !is_digit(c); }, ' ');
  std::string name;
  for (const std::string_view word : words(letters)) {
    const bool is_reserved = std::ranges::count(reserved, word) > 0;
    name.append(name.empty() ? (is_reserved ? "x" : "") : is_reserved ? "" : "_").append(word);
  }
  return name.empty() ? "unnamed" : name;
}

SeriesName with_base_unit(const std::string& title, const std::string& unit) {
  const std::vector<std::string_view> parts = split(unit, '/');
  SeriesName series = base_unit_of(trim(parts.front()));
  std::string name = snake_case(title);
  if (!series.name.empty() && !("_" + name).ends_with("_" + series.name)) name += "_" + series.name;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const SeriesName divisor = base_unit_of(trim(parts[i]));
    name += "_per_" + divisor.name.substr(0, divisor.name.size() - (divisor.name.ends_with('s') ? 1 : 0));
    series.factor /= divisor.factor;
  }
  return {snake_case(name), series.factor};
}

std::string in_ascii(std::string source) {
  std::ranges::replace_if(
      source, [](char c) { return c < ' ' || c > '~'; }, '?');
  return source;
}

std::string with_backslashes(const std::string& source, std::string_view special) {
  std::string out;
  for (const char c : source) {
    if (special.find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

/// A collector drops the whole file if one label is not UTF-8.
std::string label_text(const Labels::value_type::second_type& value, std::string_view special) {
  if (const int* number = std::get_if<int>(&value)) return std::to_string(*number);
  const auto& label = std::get<std::string>(value);
  if (std::ranges::all_of(label, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; }))
    return label;
  return with_backslashes(printable(valid_utf8(label)), special);
}

}  // namespace

SeriesName name_for_event(const std::string& spelling, const std::string& unit) {
  SeriesName series = with_base_unit(spelling, unit);
  series.name += "_total";
  return series;
}

SeriesName name_for_metric(const std::string& title, const std::string& unit) {
  SeriesName series = with_base_unit(unit.empty() ? title : title.substr(0, title.rfind('[')), unit);
  for (const char* ending : {"_total", "_count", "_sum", "_bucket"}) {
    if (("_" + series.name).ends_with(ending)) series.name += "_value";
  }
  return series;
}

bool Snapshot::add(const std::string& name, const std::string& help, const Labels& labels, double value) {
  if (!std::isfinite(value)) return true;
  Family& family = families_[name];
  if (family.values.empty()) family.help = help;
  // Most come in their order.
  return family.values.try_emplace(family.values.end(), labels, value)->second == value;
}

std::string Snapshot::to_prometheus() const {
  std::string out;
  for (const auto& [name, family] : families_) {
    out +=
        text("# HELP numawise_{0} {1}\n# TYPE numawise_{0} {2}\n", name,
             with_backslashes(in_ascii(family.help), "\\"), name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : family.values) {
      // Appended piece by piece, since a node full of jobs has thousands of series.
      out.append("numawise_").append(name);
      char separator = '{';
      for (const auto& [label, id] : labels) {
        out += std::exchange(separator, ',');
        out.append(label).append("=\"").append(label_text(id, "\\\"")) += '"';
      }
      if (!labels.empty()) out += '}';
      out += text(" {}\n", value);
    }
  }
  return out;
}

std::string Snapshot::to_influx(const std::string& host, std::int64_t unix_nanoseconds) const {
  std::map<Labels, std::vector<std::string>> lines;
  for (const auto& [name, family] : families_) {
    for (const auto& [labels, value] : family.values) lines[labels].push_back(text("{}={}", name, value));
  }
  std::string out;
  for (const auto& [labels, fields] : lines) {
    out += "numawise,host=" + with_backslashes(in_ascii(host), ", =\\");
    for (const auto& [label, id] : labels) out += text(",{}={}", label, label_text(id, ", =\\"));
    out += text(" {} {}\n", join(fields, ","), unix_nanoseconds);
  }
  return out;
}

void add_numa_statistics(Snapshot& snapshot) {
  struct Statistic {
    const char* file;
    const char* key;
    const char* name;
    const char* help;
  };
  static constexpr auto statistics = std::to_array<Statistic>(
      {{"meminfo", "MemTotal", "memory_size_bytes", "The node's memory."},
       {"meminfo", "MemFree", "memory_free_bytes", "The node's unused memory."},
       {"meminfo", "FilePages", "memory_page_cache_bytes",
        "Page cache on the node, which can push a job's pages to other nodes."},
       {"meminfo", "AnonPages", "memory_anonymous_bytes", "Programs' own pages on the node."},
       {"numastat", "numa_hit", "numa_hit_total", "Allocations that wanted this node and got it."},
       {"numastat", "numa_miss", "numa_miss_total", "Allocations that wanted another node and got this one."},
       {"numastat", "numa_foreign", "numa_foreign_total",
        "Allocations that wanted this node and got another."},
       {"numastat", "interleave_hit", "numa_interleave_hit_total",
        "Interleaved allocations that got this node as intended."},
       {"numastat", "local_node", "numa_local_total", "Allocations on this node by its own CPUs."},
       {"numastat", "other_node", "numa_other_total", "Allocations on this node by other nodes' CPUs."}});
  for (const int node : read_system_ids("/sys/devices/system/node/online").value_or(IdSet())) {
    std::map<std::string, std::string> files;
    for (const char* file : {"meminfo", "numastat"})
      files[file] = read_system_text(text("/sys/devices/system/node/node{}/{}", node, file)).value_or("");
    for (const Statistic& statistic : statistics) {
      if (const auto value = field_number(files[statistic.file], statistic.key))
        snapshot.add(statistic.name, statistic.help, {{"node", node}}, static_cast<double>(*value));
    }
  }
}

}  // namespace numawise

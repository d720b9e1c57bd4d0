#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "counters/series.hpp"

namespace numawise {
namespace {

std::string with_backslashes(const std::string& source, std::string_view special) {
  std::string out;
  for (const char c : source) {
    if (special.find(c) != std::string_view::npos) out += '\\';
    out += c < ' ' || c > '~' ? '?' : c;
  }
  return out;
}

}  // namespace

bool Snapshot::add(const std::string& name, const std::string& help, const Labels& labels, double value) {
  if (!std::isfinite(value)) return true;
  Family& family = families_.try_emplace(name, Family{help}).first->second;
  return family.values.try_emplace(labels, value).first->second == value;
}

std::string Snapshot::to_prometheus() const {
  std::string out;
  for (const auto& [name, family] : families_) {
    out += text("# HELP numawise_{0} {1}\n# TYPE numawise_{0} {2}\n", name,
                with_backslashes(family.help, "\\"), name.ends_with("_total") ? "counter" : "gauge");
    for (const auto& [labels, value] : family.values) {
      std::vector<std::string> pairs;
      for (const auto& [label, id] : labels) pairs.push_back(text("{}=\"{}\"", label, id));
      out += text("numawise_{}{} {}\n", name, pairs.empty() ? "" : "{" + join(pairs, ",") + "}", value);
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
    out += "numawise,host=" + with_backslashes(host, ", =\\");
    for (const auto& [label, id] : labels) out += text(",{}={}", label, id);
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

#include "topo/likwid_topology.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/likwid_text.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

/// LIKWID says kB and MB for powers of 1024, with up to six digits.
Cell likwid_size(std::optional<std::uint64_t> bytes, bool may_be_small = true) {
  if (!bytes) return "n/a";
  const bool is_small = may_be_small && *bytes < 1U << 20U;
  const double amount = static_cast<double>(*bytes) / (is_small ? 0x1p10 : 0x1p20);
  return (amount < 1e5 ? text("{:g}", amount) : text("{:.0f}", amount)) + (is_small ? " kB" : " MB");
}

/// Collects the same facts as text and as CSV, which differ in more than their separators.
class LikwidSheet {
 public:
  void add_text(const std::string& lines) { text_ += lines; }

  void add_heading(const std::string& title) { text_ += to_text(Report{.blocks = {Heading{title}}}); }

  /// Announces so many rows in CSV.
  void begin(const std::string& name, std::size_t rows) { rows_.push_back({"STRUCT", name, rows}); }

  void add(const std::string& label, const Cell& value, std::size_t column = likwid_value_column) {
    text_ += likwid_lines({"", {{label, value}}}, column);
    rows_.push_back({label + ":", value});
  }

  /// In CSV each item is a field.
  void add_list(const std::string& label, const std::string& shown, const std::vector<Cell>& items) {
    add(label, shown);
    rows_.back().pop_back();
    rows_.back().insert(rows_.back().end(), items.begin(), items.end());
  }

  void add_cpus(const std::string& label, const CpuList& cpus) {
    add_list(label, in_parentheses(cpus), {cpus.begin(), cpus.end()});
  }

  void add_threads(const Topology& topology) {
    text_ += "HWThread        Thread        Core        Die        Socket        Available\n";
    rows_.push_back({"TABLE", "Topology", topology.cpus.size()});
    rows_.push_back({"HWThread", "Thread", "Core", "Die", "Socket", "Available"});
    for (const int id : topology.online_cpus()) {
      const Cpu& cpu = topology.cpu(id);
      const char* mark = cpu.allowed ? "*" : "";
      text_ +=
          text("{:<16}{:<14}{:<12}{:<11}{:<14}{:<17}\n", id, cpu.thread, cpu.core, cpu.die, cpu.socket, mark);
      rows_.push_back({id, cpu.thread, cpu.core, cpu.die, cpu.socket, mark});
    }
  }

  [[nodiscard]] const std::string& as_text() const { return text_; }

  /// Rows are filled up to the longest labelled one.
  [[nodiscard]] std::string as_csv() const {
    std::size_t width = 3;
    for (const std::vector<Cell>& row : rows_) {
      if (row.front().shown.ends_with(':')) width = std::max(width, row.size());
    }
    std::string csv;
    for (std::vector<Cell> row : rows_) {
      row.resize(std::max(width, row.size()));
      csv += to_csv_row(row);
    }
    return csv;
  }

 private:
  std::string text_;
  std::vector<std::vector<Cell>> rows_;
};

void sheet_cpu(LikwidSheet& sheet, const Topology& topology, const TopologyParts& parts, bool is_live) {
  sheet.add_text(likwid_rule());
  sheet.begin("Info", parts.clock ? 4 : 3);
  sheet.add("CPU name", topology.cpu_name, likwid_cpu_column);
  sheet.add("CPU type", topology.cpu_type, likwid_cpu_column);
  sheet.add("CPU stepping", topology.cpu_stepping, likwid_cpu_column);
  if (!parts.clock) return;
  sheet.add("CPU clock", Cell::clock(!is_live ? std::nullopt : nominal_clock_hz().value), likwid_cpu_column);
}

/// Scripts compute with the counts, so where cores or sockets differ they get the largest.
void sheet_threads(LikwidSheet& sheet, const Topology& topology) {
  const std::map<int, CpuList> sockets = topology.cpus_by(&Cpu::socket);
  std::size_t cores = 0;
  for (const auto& socket : sockets) cores = std::max(cores, topology.cores_of(CpuSet(socket.second)).size());
  sheet.add_heading("Hardware Thread Topology");
  sheet.begin("Hardware Thread Topology", 3);
  sheet.add("Sockets", sockets.size());
  sheet.add("Cores per socket", cores);
  sheet.add("Threads per core", std::ranges::max(topology.cpus, {}, &Cpu::thread).thread + 1);
  sheet.add_text(likwid_rule());
  sheet.add_threads(topology);
  sheet.add_text(likwid_rule());
  sheet.begin("Sockets", sockets.size());
  for (const auto& [socket, cpus] : sockets) sheet.add_cpus(text("Socket {}", socket), cpus);
  sheet.add_text(likwid_rule());
}

void sheet_caches(LikwidSheet& sheet, const Topology& topology, bool with_details) {
  sheet.add_heading("Cache Topology");
  for (const CacheFamily& family : cache_families(topology)) {
    const Cache& cache = *family.example;
    const Fields details = with_details ? family.details() : Fields();
    sheet.begin(text("Cache Topology L{}", cache.level), 3 + details.rows.size());
    sheet.add("Level", cache.level);
    sheet.add("Size", likwid_size(cache.size_bytes));
    for (const auto& [label, value] : details.rows) sheet.add(label, value);
    std::vector<Cell> groups;
    for (const CpuList& cpus : family.groups) groups.emplace_back(join(cpus, " "));
    sheet.add_list("Cache groups", family.groups_text(), groups);
    sheet.add_text(likwid_rule());
  }
}

void sheet_nodes(LikwidSheet& sheet, const Topology& topology) {
  sheet.add_heading("NUMA Topology");
  sheet.add("NUMA domains", topology.nodes.size());
  sheet.add_text(likwid_rule());
  for (const NumaNode& node : topology.nodes) {
    sheet.begin(text("NUMA Topology {}", node.id), 5);
    sheet.add("Domain", node.id);
    sheet.add_cpus("Processors", topology.in_compact_order(node.cpus));
    std::vector<int> distances;
    for (const auto& entry : node.distances) distances.push_back(entry.second);
    if (distances.empty()) {
      sheet.add("Distances", "n/a");
    } else {
      sheet.add_list("Distances", join(distances, " "), {distances.begin(), distances.end()});
    }
    sheet.add("Free memory", likwid_size(node.free_bytes, false));
    sheet.add("Total memory", likwid_size(node.memory_bytes, false));
    sheet.add_text(likwid_rule());
  }
}

struct LikwidBox {
  std::string label;
  std::size_t cores = 1;
};

/// The cores, and then a row for each level of cache.
std::vector<std::vector<LikwidBox>> boxes_of_socket(const Topology& topology, int socket) {
  std::vector<int> first_cpus;
  std::vector<std::vector<LikwidBox>> rows(1);
  for (const auto& [core, cpus] : topology.cpus_by(&Cpu::core)) {
    if (topology.cpu(cpus.front()).socket != socket) continue;
    first_cpus.push_back(cpus.front());
    rows.front().push_back({join(cpus, " ")});
  }
  std::map<int, std::map<int, const Cache*>> by_level_and_cpu;
  for (const Cache& cache : topology.caches) {
    if (cache.type == CacheType::instruction) continue;
    for (const int cpu : cache.cpus) by_level_and_cpu[cache.level][cpu] = &cache;
  }
  for (auto& [level, caches] : by_level_and_cpu) {
    std::vector<LikwidBox>& row = rows.emplace_back();
    for (std::size_t i = 0; i < first_cpus.size(); ++i) {
      const Cache* cache = caches[first_cpus[i]];
      if (i > 0 && cache == caches[first_cpus[i - 1]]) {
        ++row.back().cores;
      } else {
        row.push_back({cache == nullptr ? "" : likwid_size(cache->size_bytes).shown});
      }
    }
  }
  return rows;
}

std::string draw_boxes(const std::vector<std::vector<LikwidBox>>& rows) {
  std::size_t longest = 0;
  for (const std::vector<LikwidBox>& row : rows) {
    for (const LikwidBox& box : row) longest = std::max(longest, box.label.size());
  }
  const std::size_t pitch = longest + 5;  // A blank and a wall on each side, and a gap.
  const std::string frame = text("+{}+\n", std::string(rows.front().size() * pitch + 1, '-'));
  std::string drawing = frame;
  for (const std::vector<LikwidBox>& row : rows) {
    std::string edges;
    std::string labels;
    for (const LikwidBox& box : row) {
      const std::size_t inside = box.cores * pitch - 3;
      edges += text("+{}+ ", std::string(inside, '-'));
      labels += text("|{}| ", likwid_centred(box.label, inside));
    }
    drawing += text("| {0}|\n| {1}|\n| {0}|\n", edges, labels);
  }
  return drawing + frame;
}

}  // namespace

std::string likwid_topology(const Topology& topology, const TopologyParts& parts, bool is_live, bool is_csv) {
  LikwidSheet sheet;
  sheet_cpu(sheet, topology, parts, is_live);
  sheet_threads(sheet, topology);
  sheet_caches(sheet, topology, parts.cache_details);
  sheet_nodes(sheet, topology);
  if (parts.drawing) {
    sheet.add_text("\n\n");
    sheet.add_heading("Graphical Topology");
    for (const auto& socket : topology.cpus_by(&Cpu::socket))
      sheet.add_text(
          text("Socket {}:\n{}", socket.first, draw_boxes(boxes_of_socket(topology, socket.first))));
  }
  Report extras;
  add_devices_and_power(extras, topology, parts, is_live);
  return is_csv ? sheet.as_csv() + to_csv(extras, true) : sheet.as_text() + to_text(extras);
}

}  // namespace numawise

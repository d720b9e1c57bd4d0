#include "topology/machine_drawing.hpp"

#include <algorithm>
#include <functional>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/terminal.hpp"
#include "report/cell.hpp"

namespace numawise {
namespace {

using Tone = Drawing::Tone;

std::size_t terminal_width() { return terminal_columns() >= 40U ? *terminal_columns() : 80; }

std::string size_label(std::optional<std::uint64_t> bytes) { return bytes ? short_size_text(*bytes) : "n/a"; }

/// Builds the panels of all sockets together, a column for each core.
class MachinePainter {
 public:
  explicit MachinePainter(const Topology& topology)
      : topology_(topology), cores_(topology.cpus_by(&Cpu::core)) {
    for (const auto& [core, cpus] : cores_) {
      const int socket = topology.cpu(cpus.front()).socket;
      Drawing::Panel& panel =
          panels_.try_emplace(socket, Drawing::Panel{text("Socket {}:", socket)}).first->second;
      columns_[core] = panel.columns++;
    }
  }

  /// A box for each core, with a word for each of its CPUs. Two to a line keep wide SMT narrow.
  void add_cores(const std::function<std::string(const Cpu&)>& word,
                 const std::function<Tone(const CpuList&)>& tone) {
    start_rows();
    for (const auto& [core, cpus] : cores_) {
      Drawing::Box box{columns_[core], 1, {}, tone(cpus)};
      for (std::size_t i = 0; i < cpus.size(); ++i) {
        if (i % 2 == 0) box.lines.emplace_back();
        box.lines.back().append(i % 2 == 0 ? "" : " ").append(word(topology_.cpu(cpus[i])));
      }
      place(topology_.cpu(cpus.front()).socket, std::move(box));
    }
  }

  void add_caches(int lowest_level) {
    int level = 0;
    for (const Cache& cache : topology_.caches) {
      if (cache.type == CacheType::instruction || cache.level < lowest_level) continue;
      if (std::exchange(level, cache.level) != cache.level) start_rows();
      add_across(cache.cpus, text("L{} ", cache.level), size_label(cache.size_bytes), Tone::cache);
    }
  }

  void add_memory() {
    for (const bool owns_cpus : {true, false}) {
      start_rows();
      for (const NumaNode& node : topology_.nodes) {
        if (node.cpus.empty() == owns_cpus) continue;
        const std::string size = node.has_memory() ? size_label(node.memory_bytes) : "no memory";
        const std::string type = node.memory_type ? " " + *node.memory_type : "";
        const CpuSet& cpus = owns_cpus ? node.cpus : node.near_cpus;
        add_across(cpus.empty() ? topology_.online_cpus() : cpus, text("NUMA {} ", node.id), size + type,
                   node.has_memory() && node.allowed ? Tone::memory : Tone::muted);
      }
    }
  }

  /// A box across each rank's cores. Ranks that share a core get rows of their own.
  void add_ranks(const std::vector<DrawnRank>& ranks) {
    start_rows();
    for (const DrawnRank& rank : ranks) {
      for (auto& [socket, box] : boxes_across(rank.cpus, {0, 1, rank.lines, Tone::chosen}))
        place(socket, std::move(box));
    }
  }

  void add_pages(const std::map<int, std::uint64_t>& bytes_by_node) {
    start_rows();
    for (const NumaNode& node : topology_.nodes) {
      const auto bytes = bytes_by_node.find(node.id);
      const bool has_pages = bytes != bytes_by_node.end();
      if (!has_pages && node.cpus.empty()) continue;
      add_across(node.cpus.empty() ? topology_.online_cpus() : node.cpus, text("NUMA {} ", node.id),
                 has_pages ? short_size_text(bytes->second) : "-", has_pages ? Tone::memory : Tone::muted);
    }
  }

  /// Keeps the sockets that have any of these CPUs.
  Drawing finish(const CpuSet& cpus) && {
    Drawing drawing{topology_.cpu_name.value_or("Topology"), {}, {}, terminal_width()};
    IdSet sockets;
    for (const int cpu : cpus) sockets.insert(topology_.cpu(cpu).socket);
    for (const int socket : sockets) drawing.panels.push_back(std::move(panels_[socket]));
    if (topology_.allowed_cpus().size() < topology_.cpus.size())
      drawing.legend.emplace_back("(n): not allowed here");
    return drawing;
  }

 private:
  /// What follows goes below all that came before.
  void start_rows() {
    for (const auto& [socket, panel] : panels_) first_open_row_[socket] = panel.rows.size();
  }

  void place(int socket, Drawing::Box box) {
    std::vector<Drawing::Row>& rows = panels_[socket].rows;
    for (std::size_t index = first_open_row_[socket];; ++index) {
      if (index == rows.size()) rows.emplace_back();
      Drawing::Row& row = rows[index];
      const auto next = std::ranges::lower_bound(row, box.column + 1, {},
                                                 [](const Drawing::Box& b) { return b.column + b.span; });
      if (next != row.end() && next->column < box.column + box.span) continue;
      row.insert(next, std::move(box));
      return;
    }
  }

  /// A copy of the box for each run of neighbouring cores, with its socket.
  std::vector<std::pair<int, Drawing::Box>> boxes_across(const CpuSet& cpus, const Drawing::Box& box) {
    std::vector<std::pair<int, Drawing::Box>> runs;
    for (const int id : topology_.in_compact_order(cpus)) {
      const Cpu& cpu = topology_.cpu(id);
      const std::size_t column = columns_[cpu.core];
      if (runs.empty() || runs.back().first != cpu.socket ||
          column > runs.back().second.column + runs.back().second.span) {
        runs.emplace_back(cpu.socket, box).second.column = column;
      }
      runs.back().second.span = column - runs.back().second.column + 1;
    }
    return runs;
  }

  /// A cache may lose its title, since its row tells its level; a node's moves to a line of its own.
  void add_across(const CpuSet& cpus, const std::string& title, const std::string& size, Tone tone) {
    for (auto& [socket, box] : boxes_across(cpus, {0, 1, {size}, tone, title})) {
      if (tone != Tone::cache) {
        box.prefix.clear();
        box.lines = title.size() + size.size() > 6 * box.span + 2
                        ? std::vector{std::string(trim(title)), size}
                        : std::vector{title + size};
      }
      place(socket, std::move(box));
    }
  }

  const Topology& topology_;
  std::map<int, CpuList> cores_;
  std::map<int, std::size_t> columns_;  ///< By core.
  std::map<int, Drawing::Panel> panels_;
  std::map<int, std::size_t> first_open_row_;
};

void add_cpu_numbers(MachinePainter& painter, const Topology& topology) {
  painter.add_cores([](const Cpu& cpu) { return cpu.allowed ? text("{}", cpu.id) : text("({})", cpu.id); },
                    [&](const CpuList& cpus) {
                      const bool is_usable =
                          std::ranges::any_of(cpus, [&](int id) { return topology.cpu(id).allowed; });
                      return is_usable ? Tone::core : Tone::muted;
                    });
}

}  // namespace

Drawing draw_machine(const Topology& topology) {
  MachinePainter painter(topology);
  add_cpu_numbers(painter, topology);
  painter.add_caches(1);
  painter.add_memory();
  Drawing drawing = std::move(painter).finish(topology.online_cpus());
  drawing.legend.emplace_back(
      "Each column is a core: its CPUs, its caches from level 1 outwards, its memory.");
  if (!topology.offline_cpus.empty())
    drawing.legend.push_back("Offline CPUs: " + topology.offline_cpus.to_list());
  return drawing;
}

Drawing draw_pinning(const Topology& topology, const CpuList& threads) {
  std::map<int, std::string> marks;
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    const auto [mark, is_first] = marks.try_emplace(threads[thread], text("t{}", thread));
    if (!is_first && !mark->second.ends_with('+')) mark->second += '+';
  }
  MachinePainter painter(topology);
  add_cpu_numbers(painter, topology);
  painter.add_cores([&](const Cpu& cpu) { return marks.contains(cpu.id) ? marks.at(cpu.id) : "."; },
                    [&](const CpuList& cpus) {
                      return std::ranges::any_of(cpus, [&](int id) { return marks.contains(id); })
                                 ? Tone::chosen
                                 : Tone::cache;
                    });
  const std::vector<const Cache*> outermost = topology.last_level_caches();
  if (!outermost.empty()) painter.add_caches(outermost.front()->level);
  painter.add_memory();
  Drawing drawing = std::move(painter).finish(CpuSet(threads));
  drawing.legend.emplace_back("Each column is a core: its CPUs, and below them the threads that they get.");
  if (marks.size() < threads.size()) drawing.legend.emplace_back("+: further threads get the same CPU");
  return drawing;
}

Drawing draw_ranks(const Topology& topology, const std::vector<DrawnRank>& ranks,
                   const std::optional<std::map<int, std::uint64_t>>& bytes_by_node) {
  MachinePainter painter(topology);
  add_cpu_numbers(painter, topology);
  painter.add_ranks(ranks);
  bytes_by_node ? painter.add_pages(*bytes_by_node) : painter.add_memory();
  Drawing drawing = std::move(painter).finish(topology.online_cpus());
  drawing.legend.push_back(text("Each column is a core: its CPUs, the local rank on it, and {}.",
                                bytes_by_node ? "the ranks' pages" : "its memory"));
  return drawing;
}

}  // namespace numawise

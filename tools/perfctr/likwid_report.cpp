#include "perfctr/likwid_report.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/likwid_text.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

Fields likwid_cpu_fields(const Topology& topology, std::optional<double> nominal_hz) {
  return {"Info",
          {{"CPU name", topology.cpu_name},
           {"CPU type", topology.cpu_type},
           {"CPU clock", Cell::clock(nominal_hz)}}};
}

std::string likwid_banner(const Fields& cpu) {
  return likwid_rule() + likwid_lines(cpu, likwid_cpu_column) + likwid_rule();
}

bool is_on_stdout(const Job& job) { return job.tool.arguments().value("output").value_or("-") == "-"; }

void move_remarks_to_stderr(const Tool& tool, std::vector<Block>& blocks) {
  const auto holds_remarks = [](const Block& block) {
    return std::holds_alternative<Fields>(block) && std::get<Fields>(block).name.ends_with(" Notes");
  };
  std::vector<std::string> said;
  for (const Block& block : blocks) {
    if (!holds_remarks(block)) continue;
    for (const auto& [label, remark] : std::get<Fields>(block).rows) {
      const std::string line = label == "Note" ? remark.shown : text("{}: {}", label, remark.shown);
      if (std::ranges::count(said, line) > 0) continue;
      said.push_back(line);
      label.starts_with("n/a") ? tool.warn(line) : tool.note(line);
    }
  }
  std::erase_if(blocks, holds_remarks);
}

/// Scripts take the mean from the last field.
void drop_imbalance(Table& table) {
  if (table.columns.back() != "Imbalance") return;
  table.columns.pop_back();
  for (std::vector<Cell>& row : table.rows) row.pop_back();
}

std::string likwid_tables(const std::vector<Block>& blocks) {
  std::string all;
  for (const Block& block : blocks) {
    if (const auto* lines = std::get_if<Lines>(&block)) {
      for (const std::string& line : lines->lines) all += line.empty() ? "" : line + '\n';
    } else if (const auto* table = std::get_if<Table>(&block);
               table != nullptr && table->style == Table::Style::boxed) {
      all += likwid_table(*table);
    } else if (&block != &blocks.front()) {
      all += to_text(Report{.blocks = {block}});
    }
  }
  return all;
}

/// A paragraph for each socket, from the ENERGY group's values, which stand with the socket's first CPU.
std::string likwid_energy(const Job& job, const Value& document) {
  const Value& group = document["groups"].items().at(0);
  const auto amount = [&](const std::string& metric, std::size_t column) {
    for (const Value& each : group["metrics"].items()) {
      const std::optional<double> value = each["values"].items().at(column).number();
      if (value && each["name"].string() == metric) return text("{:g}", *value);
    }
    return std::string("n/a");
  };
  std::vector<std::string> sockets;
  for (std::size_t column = 0; column < job.columns.cpus.size(); ++column) {
    if (!job.columns.opens_socket(column)) continue;
    std::string& lines = sockets.emplace_back(
        text("Measure for socket {} on CPU {}\n", job.columns.socket(column), job.columns.cpus[column]));
    for (const std::string_view domain : {"PKG", "PP0", "DRAM"}) {
      const std::string part = domain == "PKG" ? "" : text("{} ", domain);
      lines += text("Domain {}:\nEnergy consumed: {} Joules\nPower consumed: {} Watt\n", domain,
                    amount(text("Energy {}[J]", part), column), amount(text("Power {}[W]", part), column));
    }
  }
  return text("Runtime: {:g} s\n{}{}", document["seconds"].number().value_or(0), join(sockets, "\n"),
              likwid_rule());
}

/// Many CPUs lack some of the domains, but without the first there is no result.
void say_missing_energy(const Tool& tool, const Value& document) {
  for (const Value& metric : document["groups"].items().at(0)["metrics"].items()) {
    const std::string name = metric["name"].shown();
    if (!name.starts_with("Energy") || metric["reason"].is_null()) continue;
    if (name == "Energy [J]" && metric["total"].is_null())
      return fail_and_go_on(
          text("no energy was measured: {}; see perfctr --doctor", metric["reason"].shown()));
    tool.note(text("n/a for {}: {}", name, metric["reason"].shown()));
  }
}

/// The kernel's flags in capitals, and those that scripts look for as LIKWID spells them.
std::string likwid_features() {
  const std::map<std::string_view, const char*> spellings{{"fpu", "FP"},        {"pni", "SSE3"},
                                                          {"ht", "HTT"},        {"sse4_1", "SSE4.1"},
                                                          {"sse4_2", "SSE4.2"}, {"avx512f", "AVX512"}};
  const std::string entry = first_cpuinfo_entry();
  std::string features;
  for (const std::string_view line : split(entry, '\n')) {
    if (!line.starts_with("flags") && !line.starts_with("Features")) continue;
    for (const std::string_view flag : words(line.substr(line.find(':') + 1)))
      features += (spellings.contains(flag) ? spellings.at(flag) : upper(flag)) + ' ';
  }
  return features;
}

}  // namespace

void write_likwid_banner(const Job& job) {
  if (is_on_stdout(job) && job.output.format() != Output::Format::json)
    job.output.write(likwid_banner(likwid_cpu_fields(job.topology, job.constants.nominal_hz.value)));
}

void write_as_likwid(const Job& job, Report report) {
  const Fields cpu = likwid_cpu_fields(job.topology, job.constants.nominal_hz.value);
  const bool is_csv = job.output.format() == Output::Format::csv;
  const std::string head = (is_on_stdout(job) ? "" : likwid_banner(cpu)) + likwid_rule();
  if (job.tool.name() == "likwid-powermeter" && !is_csv && !job.tool.arguments().has("with-clock")) {
    const Value document = to_document(report);
    job.output.write(head + likwid_energy(job, document));
    return say_missing_energy(job.tool, document);
  }
  report.blocks.front() = cpu;
  move_remarks_to_stderr(job.tool, report.blocks);
  for (Block& block : report.blocks) {
    if (auto* table = std::get_if<Table>(&block)) drop_imbalance(*table);
  }
  job.output.write(is_csv ? (is_on_stdout(job) ? head : "") + to_csv(report, true)
                          : head + likwid_tables(report.blocks));
}

std::string likwid_info(const CounterHost& host, const Topology& topology) {
  const CpuIdentity& identity = host.cpu().identity;
  utsname system{};
  uname(&system);
  Fields cpu = likwid_cpu_fields(topology, nominal_clock_hz().value);
  cpu.rows.insert(cpu.rows.end(), {{"CPU family", identity.family},
                                   {"CPU model", identity.model},
                                   {"CPU short", host.cpu().title},
                                   {"CPU stepping", identity.stepping},
                                   {"CPU features", likwid_features()},
                                   {"CPU arch", static_cast<const char*>(system.machine)}});
  return likwid_banner(cpu);
}

}  // namespace numawise

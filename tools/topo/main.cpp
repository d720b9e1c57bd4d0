#include "base/error.hpp"
#include "base/format.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"
#include "common/status_reason.hpp"
#include "topo/checks.hpp"
#include "topo/extras.hpp"
#include "topo/likwid_topology.hpp"
#include "topo/topology_report.hpp"
#include "topology/fingerprint.hpp"
#include "topology/machine_drawing.hpp"

namespace numawise {
namespace {

using Format = Output::Format;

Usage usage() {
  return {.name = "topo",
          .summary = "show sockets, cores, caches and NUMA nodes",
          .synopses = {"[-c] [-g] [-C] [--devices] [--power] [OPTION...]", "--fingerprint | --check"},
          .options = {{"c", "caches", "", "add each cache's geometry"},
                      {"g", "graphical", "", "add a drawing of each socket"},
                      {"C", "clock", "", "measure the clock of one core"},
                      {"G", "devices", "", "add GPUs and network cards with their nearest CPUs"},
                      {"", "power", "", "add clock ranges, turbo and power limits"},
                      {"", "fingerprint", "", "print only a hash that is equal on identical nodes"},
                      {"", "check", "",
                       "list only the settings that spoil measurements;\nexit with 1 if there are any"}},
          .epilogue = R"(Examples:
  topo -g                                     this machine, with a drawing
  topo --check                                is it fit for measuring?
  topo --json | jq '.numa_nodes[].cpus'       the CPUs of each NUMA node
  topo -o node.svg                            the drawing as a picture
  topo -o node.xml                            save it for --topology
  topo --topology 'package:2 core:4 pu:2'     a machine that you do not have
)"};
}

Report full_report(const Tool& tool, const Topology& topology, bool is_live, bool with_drawing) {
  const Arguments& arguments = tool.arguments();
  Report report = topology_report(topology, arguments.has("caches"));
  if (arguments.has("clock")) add_clock(report, topology, is_live);
  if (arguments.has("devices")) add_devices(report, topology);
  if (arguments.has("power")) add_power(report, topology, is_live);
  if (with_drawing)
    report.blocks.insert(report.blocks.end(), {Heading{"Graphical:"}, draw_machine(topology)});
  return report;
}

/// What LIKWID lacks follows in our own layout.
std::string sheet_as_likwid(const Arguments& arguments, const Topology& topology, bool is_csv) {
  Report extras;
  if (arguments.has("devices")) add_devices(extras, topology);
  if (arguments.has("power")) add_power(extras, topology, !arguments.has("topology"));
  return likwid_topology(topology, arguments, is_csv) + (is_csv ? to_csv(extras, true) : to_text(extras));
}

int run(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  for (const char* addition : {"caches", "graphical", "clock", "devices", "power"}) {
    tool.allow_one_of({"fingerprint", "check", addition});
  }
  const bool is_brief = arguments.has("fingerprint") || arguments.has("check");
  const Output output(tool, is_brief ? std::vector<Format>() : std::vector{Format::svg, Format::xml});
  TopologySource source = topology_source(tool);
  source.with_devices = arguments.has("devices") || output.format() == Format::xml;
  source.with_cache_details = arguments.has("caches") || output.format() == Format::xml;
  if (output.format() == Format::xml) {
    output.write(export_topology(source));
    return 0;
  }
  if (arguments.has("check") && source.description) {
    throw Error("--check reads a running machine's settings, which --topology does not have",
                "run it on that machine");
  }

  const Topology topology = load_topology(source);
  if (arguments.has("check")) {
    const std::vector<Check> checks = run_checks(topology);
    output.write(checks_report(checks, topology));
    std::vector<std::string> reasons;
    for (const Check& check : checks) {
      if (check.verdict == Check::Verdict::finding) reasons.push_back(check.text);
    }
    return status_because(tool, reasons.empty() ? 0 : status_finding, reasons);
  }
  if (arguments.has("fingerprint")) {
    const std::string hash = fingerprint(topology);
    output.write(Report{"fingerprint",
                        {{"fingerprint", hash}},
                        {Lines{{hash}}, Table{{"Info"}, {"Fingerprint"}, {{hash}}, Table::Style::csv_only}}});
  } else if (arguments.has_likwid_name &&
             (output.format() == Format::text || output.format() == Format::csv)) {
    output.write(sheet_as_likwid(arguments, topology, output.format() == Format::csv));
  } else {
    output.write(full_report(tool, topology, !source.description,
                             arguments.has("graphical") || output.format() == Format::svg));
  }
  return 0;
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  return numawise::run_tool(numawise::usage(), numawise::status_failure, argc, argv, numawise::run);
}

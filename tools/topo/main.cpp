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

CommandLine topo_command_line(const Tool& tool, TopoOptions& options) {
  CommandLine line{
      .name = "topo",
      .summary = "show sockets, cores, caches and NUMA nodes",
      .synopses = {"[-c] [-g] [-C] [--devices] [--power] [OPTION...]", "--fingerprint | --check"},
      .epilogue = R"(Examples:
  topo -g                                     this machine, with a drawing
  topo --check                                is it fit for measuring?
  topo --json | jq '.numa_nodes[].cpus'       the CPUs of each NUMA node
  topo -o node.svg                            the drawing as a picture
  topo -o node.xml                            save it for --topology
  topo --topology 'package:2 core:4 pu:2'     a machine that you do not have
)"};
  line.flag("-c,--caches", options.caches, "add each cache's geometry");
  line.flag("-g,--graphical", options.graphical, "add a drawing of each socket");
  line.flag("-C,--clock", options.clock, "measure the clock of one core");
  line.flag("-G,--devices", options.devices, "add GPUs and network cards with their nearest CPUs");
  if (!tool.likwid_name.empty()) line.flag("--gpus", options.devices, "the same as --devices");
  line.flag("--power", options.power, "add clock ranges, turbo and power limits");
  line.flag("--fingerprint", options.fingerprint, "print only a hash that is equal on identical nodes");
  line.flag("--check", options.check,
            "list only the settings that spoil measurements; exit with 1 if there are any");
  for (const char* addition : {"--caches", "--graphical", "--clock", "--devices", "--gpus", "--power"})
    line.allow_one_of({"--fingerprint", "--check", addition});
  return line;
}

Report full_report(const TopoOptions& options, const Topology& topology, bool is_live, bool with_drawing) {
  Report report = topology_report(topology, options.caches);
  if (options.clock) add_clock(report, topology, is_live);
  if (options.devices) add_devices(report, topology);
  if (options.power) add_power(report, topology, is_live);
  if (with_drawing)
    report.blocks.insert(report.blocks.end(), {Heading{"Graphical:"}, draw_machine(topology)});
  return report;
}

/// What LIKWID lacks follows in our own layout.
std::string sheet_as_likwid(const Tool& tool, const TopoOptions& options, const Topology& topology,
                            bool is_csv) {
  Report extras;
  if (options.devices) add_devices(extras, topology);
  if (options.power) add_power(extras, topology, !tool.shared.topology);
  return likwid_topology(topology, options, !tool.shared.topology, is_csv) +
         (is_csv ? to_csv(extras, true) : to_text(extras));
}

int run(const Tool& tool, const TopoOptions& options) {
  const bool is_brief = options.fingerprint || options.check;
  const Output output(tool, is_brief ? std::vector<Format>() : std::vector{Format::svg, Format::xml});
  TopologySource source = topology_source(tool);
  source.with_devices = options.devices || output.format() == Format::xml;
  source.with_cache_details = options.caches || output.format() == Format::xml;
  if (output.format() == Format::xml) {
    output.write(export_topology(source));
    return 0;
  }
  if (options.check && source.description) {
    throw Error("--check reads a running machine's settings, which --topology does not have",
                "run it on that machine");
  }

  const Topology topology = load_topology(source);
  if (options.check) {
    const std::vector<Check> checks = run_checks(topology);
    output.write(checks_report(checks, topology));
    std::vector<std::string> reasons;
    for (const Check& check : checks) {
      if (check.verdict == Check::Verdict::finding) reasons.push_back(check.text);
    }
    return status_because(tool, reasons.empty() ? 0 : status_finding, reasons);
  }
  if (options.fingerprint) {
    const std::string hash = fingerprint(topology);
    output.write(Report{"fingerprint",
                        {{"fingerprint", hash}},
                        {Lines{{hash}}, Table{{"Info"}, {"Fingerprint"}, {{hash}}, Table::Style::csv_only}}});
  } else if (!tool.likwid_name.empty() &&
             (output.format() == Format::text || output.format() == Format::csv)) {
    output.write(sheet_as_likwid(tool, options, topology, output.format() == Format::csv));
  } else {
    output.write(full_report(options, topology, !source.description,
                             options.graphical || output.format() == Format::svg));
  }
  return 0;
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  using namespace numawise;
  Tool tool(argc, argv);
  TopoOptions options;
  return tool.run(topo_command_line(tool, options), [&] { return run(tool, options); });
}

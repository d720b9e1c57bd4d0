#include "base/error.hpp"
#include "base/format.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"
#include "common/status_reason.hpp"
#include "measure/setting_checks.hpp"
#include "report/text_layout.hpp"
#include "topo/likwid_topology.hpp"

namespace numawise {
namespace {

using Format = Output::Format;

struct TopoOptions {
  TopologyParts parts;
  // These replace the usual report.
  bool fingerprint = false;
  bool check = false;
};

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
  line.flag("-c,--caches", options.parts.cache_details, "add each cache's geometry");
  line.flag("-g,--graphical", options.parts.drawing, "add a drawing of each socket");
  line.flag("-C,--clock", options.parts.clock, "measure the clock of one core");
  line.flag("-G,--devices", options.parts.devices,
            "add GPUs, network cards and disks, with their nearest cores");
  if (!tool.likwid_name.empty()) line.flag("--gpus", options.parts.devices, "the same as --devices");
  line.flag("--power", options.parts.power, "add clock ranges, turbo and power limits");
  line.flag("--fingerprint", options.fingerprint, "print only a hash that is equal on identical machines");
  line.flag("--check", options.check,
            "list only the settings that spoil measurements; exit with 1 if there are any");
  for (const char* addition : {"--caches", "--graphical", "--clock", "--devices", "--gpus", "--power"})
    line.allow_one_of({"--fingerprint", "--check", addition});
  return line;
}

int run(const Tool& tool, const TopoOptions& options) {
  const bool is_brief = options.fingerprint || options.check;
  const Output output(tool, is_brief ? std::vector<Format>() : std::vector{Format::svg, Format::xml});
  TopologySource source = topology_source(tool);
  source.with_devices = options.parts.devices || output.format() == Format::xml;
  source.with_cache_details = options.parts.cache_details || output.format() == Format::xml;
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
    const SettingChecks result = check_settings(topology);
    output.write(settings_report(result));
    std::vector<std::string> reasons;
    for (const SettingCheck& finding : result.findings()) reasons.push_back(finding.text);
    return status_because(tool, reasons.empty() ? 0 : status_finding, reasons);
  }
  if (options.fingerprint) {
    const std::string hash = fingerprint(topology);
    output.write(Report{"fingerprint",
                        {{"fingerprint", hash}},
                        {Lines{{hash}}, Table{{"Info"}, {"Fingerprint"}, {{hash}}, Table::Style::csv_only}}});
  } else if (!tool.likwid_name.empty() &&
             (output.format() == Format::text || output.format() == Format::csv)) {
    output.write(
        likwid_topology(topology, options.parts, !source.description, output.format() == Format::csv));
  } else {
    TopologyParts parts = options.parts;
    parts.drawing |= output.format() == Format::svg;
    const Report report = topology_report(topology, parts, !source.description);
    const std::optional<std::size_t> width = output.terminal_width();
    parts.devices&& width ? output.write(folded(to_text(report), *width)) : output.write(report);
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

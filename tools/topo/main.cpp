#include "common/machine.hpp"
#include "common/output.hpp"
#include "topo/topology_report.hpp"

namespace numawise {
namespace {

Usage usage() {
  return {.name = "topo",
          .summary = "show sockets, cores, caches and NUMA nodes",
          .synopses = {"[OPTION...]"},
          .options = {},
          .epilogue = R"(Examples:
  topo                                        this machine
  topo --json | jq '.numa_nodes[].cpus'       the CPUs of each NUMA node
  topo --topology 'package:2 core:4 pu:2'     a machine that you do not have
)"};
}

int run(const Tool& tool) {
  const Output output(tool);
  output.write(topology_report(load_topology(topology_source(tool))));
  return 0;
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  return numawise::run_tool(numawise::usage(), numawise::status_failure, argc, argv, numawise::run);
}

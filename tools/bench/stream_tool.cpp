#include "bench/stream_tool.hpp"

#include "affinity/domains.hpp"
#include "base/error.hpp"
#include "bench/kernel_listings.hpp"
#include "bench/likwid_layout.hpp"
#include "bench/stream_command.hpp"
#include "bench/stream_options.hpp"
#include "common/output.hpp"

namespace numawise {

Usage stream_usage() {
  Usage usage{.name = "bench",
              .summary = "measure what caches, memory and cores can do",
              .synopses = {"-t KERNEL|FILE [-c EXPR] [--size SIZE] [OPTION...]",
                           "-t KERNEL|FILE (-w WORKGROUP | -W WORKGROUP)... [OPTION...]",
                           "sweep | scale | numa | latency | sync | smt  [OPTION...]",
                           "jacobi | stencil | cg | amr  [OPTION...]",
                           "node | model | report | check | compare  [OPTION...]", "-a | -l KERNEL | -p"},
              .options = {{"t", "test", "KERNEL", "triad picks its fastest variant; triad_avx names one"},
                          {"w", "workgroup", "GROUP",
                           "DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]], as in S0:1GB:4;\npages go beside the first "
                           "thread, or with -0:S1,...\neach array to a domain",
                           true},
                          {"W", "Workgroup", "GROUP", "the same, but pages go beside each thread", true},
                          {"i", "iters", "N", "sweeps in each sample, in place of -s"},
                          {"g", "group", "GROUP", "count one of perfctr's groups during the samples", true},
                          {"a", "all", "", "list the kernels"},
                          {"l", "list", "KERNEL", "describe a kernel and list its variants"},
                          {"p", "printdomains", "", "list the domains that expressions can name"}},
              .epilogue = R"(Experiments, each with its own -h:
  sweep     bandwidth against size, through all cache levels
  scale     bandwidth against cores, and where it saturates
  numa      bandwidth and latency from each NUMA node to each
  latency   latency against size, under load, and from core to core
  sync      the cost of barriers and of false sharing
  smt       what independent chains, vectors and SMT siblings gain
  jacobi    the Jacobi solver under any blocking, placement and schedule
  stencil   red-black, multigrid, butterfly and variable stencils
  cg        conjugate gradients on a sparse matrix
  amr       an adaptive solver whose load moves, with page migration

From measurements to answers:
  node      the whole machine in one run, as a profile or a page
  model     roofline and ECM predictions, beside measurements
  report    saved results as one page
  check     is this node still what its profile says?
  compare   two runs side by side, or the outliers of a fleet

CPU expressions are those of pin; see pin -h.

Examples:
  bench -t triad                              memory bandwidth of all CPUs
  bench -t load -c 0 --size 16kB              one core, level 1 cache
  bench -t copy_mem_avx -W S0:2GB:4           256 bits, non-temporal stores
  bench -t ./mine.txt -g L2                   your own loop, with counters
  bench sweep -o sweep.svg                    a plot of all cache levels
)"};
  const std::vector<OldOption> shared =
      stream_options({"cpus", "size", "placement", "stores", "plain", "mode", "huge-pages", "samples",
                      "duration", "oversubscribe", "quiet"});
  usage.options.insert(usage.options.begin() + 1, shared.begin(), shared.end());
  return usage;
}

int run_stream_tool(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  tool.allow_one_of({"test", "all", "list", "printdomains"});
  for (const char* option : {"cpus", "size", "placement", "stores", "plain", "mode", "huge-pages", "samples",
                             "duration", "iters", "oversubscribe", "workgroup", "Workgroup", "group"}) {
    tool.require(option, arguments.has("test"), "-t KERNEL");
  }
  for (const char* workgroup : {"workgroup", "Workgroup"}) {
    for (const char* option : {"cpus", "size", "placement"}) tool.allow_one_of({workgroup, option});
  }
  const bool has_results = arguments.has("test") && !topology_source(tool).is_hypothetical();
  const Output output(tool, has_results ? std::vector{Output::Format::html} : std::vector<Output::Format>());
  if (const auto kernel = arguments.value("test")) return run_stream_command(tool, output, *kernel);
  if (const auto kernel = arguments.value("list")) {
    const bool is_likwids = arguments.has_likwid_name && output.format() == Output::Format::text;
    output.write(is_likwids ? kernel_as_likwid(find_kernel(*kernel).kernel, *kernel)
                            : kernel_description(*kernel));
  } else if (arguments.has("all")) {
    output.write(arguments.has_likwid_name ? kernels_as_likwid(kernels_listing()) : kernels_listing());
  } else if (arguments.has("printdomains")) {
    output.write(arguments.has_likwid_name
                     ? domains_as_likwid(domains_report(domains_to_print(topology_source(tool))))
                     : domains_report(domains_to_print(topology_source(tool))));
  } else {
    throw Error("no kernel to run", "write it like 'bench -t triad' or 'bench sweep', or see bench -h");
  }
  return 0;
}

}  // namespace numawise

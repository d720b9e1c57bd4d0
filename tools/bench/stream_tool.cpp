#include "bench/stream_tool.hpp"

#include "base/error.hpp"
#include "bench/kernel_listings.hpp"
#include "bench/stream_command.hpp"
#include "common/machine.hpp"
#include "common/output.hpp"

namespace numawise {

Usage stream_usage() {
  return {.name = "bench",
          .summary = "measure the bandwidth of caches and memory",
          .synopses = {"-t KERNEL [-c EXPR] [--size SIZE] [OPTION...]", "-a | -l KERNEL | -p"},
          .options = {{"t", "test", "KERNEL", "triad picks its fastest variant; triad_avx names one"},
                      {"c", "cpus", "EXPR", "one thread on each entry (default: all allowed CPUs)"},
                      {"", "size", "SIZE",
                       "total over arrays and threads, as in 32kB or 2GB\n(default: well past the caches)"},
                      {"", "placement", "POLICY",
                       "first-touch (default), serial, interleave[:NODES],\nmembind:NODES or preferred:NODE; "
                       "repeat to compare",
                       true},
                      {"", "stores", "KIND", "choose among auto (default), regular or nt stores"},
                      {"", "plain", "", "choose among variants with one address stream and\nno prefetch"},
                      {"", "samples", "N", "how many samples to take (default: 15)"},
                      {"s", "duration", "TIME", "what the samples should take in all (default: 0.3s)"},
                      {"i", "iters", "N", "sweeps in each sample, in place of -s"},
                      {"", "oversubscribe", "", "let threads share a CPU"},
                      {"a", "all", "", "list the kernels"},
                      {"l", "list", "KERNEL", "describe a kernel and list its variants"},
                      {"p", "printdomains", "", "list the domains that expressions can name"},
                      {"q", "quiet", "", "leave out notes"}},
          .epilogue = R"(CPU expressions are those of pin; see pin -h.

Examples:
  bench -t triad                              memory bandwidth of all CPUs
  bench -t load -c 0 --size 16kB              one core, level 1 cache
  bench -t copy_mem_avx -c S0:0-3 --size 2GB  256 bits, non-temporal stores
  bench -t stream -c M0 --placement first-touch --placement membind:1
                                              local against remote memory
)"};
}

int run_stream_tool(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  tool.allow_one_of({"test", "all", "list", "printdomains"});
  for (const char* option :
       {"cpus", "size", "placement", "stores", "plain", "samples", "duration", "iters", "oversubscribe"}) {
    tool.require(option, arguments.has("test"), "-t KERNEL");
  }
  const Output output(tool);
  if (const auto kernel = arguments.value("test")) return run_stream_command(tool, output, *kernel);
  if (const auto kernel = arguments.value("list")) {
    output.write(kernel_description(*kernel));
  } else if (arguments.has("all")) {
    output.write(kernels_listing());
  } else if (arguments.has("printdomains")) {
    output.write(domains_report(tool));
  } else {
    throw Error("no kernel to run", "write it like 'bench -t triad', or see bench -h");
  }
  return 0;
}

}  // namespace numawise

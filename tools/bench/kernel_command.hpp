#pragma once

#include "bench/command.hpp"
#include "measure/kernel_run.hpp"

// bench without a subcommand: -t, -a, -l and -p. This is also likwid-bench.
namespace numawise {

struct KernelCommandOptions {
  KernelRunOptions run;
  BenchOptions shared;
  bool lists_kernels = false;
  bool lists_domains = false;
  std::optional<std::string> kernel_to_describe;
};

/// What likwid-bench adds to any of bench's command lines.
void declare_likwid_options(CommandLine& line);
void declare_kernel_command(CommandLine& line, KernelCommandOptions& options, const Tool& tool);
/// Returns the exit status.
int run_kernel_command(const Tool& tool, KernelCommandOptions options);

}  // namespace numawise

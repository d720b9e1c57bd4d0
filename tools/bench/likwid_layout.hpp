#pragma once

#include "affinity/domains.hpp"
#include "measure/kernel_run.hpp"

// What bench prints as likwid-bench. Its JSON stays the same.
namespace numawise {

/// bench's lines that LIKWID lacks come first, so that the rest is as scripts know it.
Report run_as_likwid(Report report, const StreamPlan& plan, const KernelPoint& point, bool is_text);

/// -a lists each plain variant that runs here, and a bare name is the scalar one.
Report kernels_as_likwid(Report report);

/// The text of -l.
Report kernel_as_likwid(const Kernel& kernel, const std::string& name);

/// -p.
Report domains_as_likwid(const std::vector<Domain>& domains);

}  // namespace numawise

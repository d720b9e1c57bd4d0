#pragma once

#include "perfctr/job.hpp"

// What perfctr prints as likwid-perfctr and likwid-powermeter. Its JSON stays the same.
namespace numawise {

/// The lines about the CPU, which come before the command's output. Nothing if the report is no text or CSV
/// on stdout.
void write_likwid_banner(const Job& job);

/// A report that began as Job::report_head(). Its remarks go to stderr, where a grep for a metric misses
/// them.
void write_as_likwid(const Job& job, Report report);

/// The text of -i.
std::string likwid_info(const CounterHost& host, const Topology& topology);

}  // namespace numawise

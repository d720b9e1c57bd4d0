#pragma once

#include "counters/count.hpp"
#include "counters/host.hpp"
#include "report/report.hpp"

// What this machine offers for counting, and what stands in the way.
namespace numawise {

/// -i: the CPU and its PMUs.
Report info_report(const CounterHost& host, const Topology& topology, bool is_csv);

/// --doctor: each thing that counting needs, tried out, with the remedy where it fails.
Report doctor_report(const CounterHost& host, const Topology& topology);

/// --dump-pmus: the files that decide what events and groups mean. Written below a directory, they make a
/// NUMAWISE_SYSROOT.
Report pmu_dump(const CounterHost& host, const Topology& topology);

}  // namespace numawise

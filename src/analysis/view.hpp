#pragma once

#include "analysis/analysis.hpp"
#include "report/report.hpp"

// What people see of an analysis. It is made from the struct alone, so a saved one looks like a fresh one.
namespace numawise {

/// One screen of text, the tables for CSV, and the data for JSON.
Report analysis_report(const Analysis& analysis);

/// For HTML. It has no data.
Report analysis_page(const Analysis& analysis);

}  // namespace numawise

#pragma once

#include "bench/sample_counters.hpp"
#include "measure/stream.hpp"
#include "report/report.hpp"

namespace numawise {

// OLD
/// "pages", "page_size_bytes", "remote_share" and "reason".
Value::Object locality_members(const PageCensus& pages, const Reading& remote_share);

}  // namespace numawise

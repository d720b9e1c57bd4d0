#include "bench/stream_report.hpp"

namespace numawise {

Value::Object locality_members(const PageCensus& pages, const Reading& remote_share) {
  return {{"pages", pages.reason.empty() ? Value(pages.pages) : Value()},
          {"page_size_bytes", page_size_bytes()},
          {"remote_share", remote_share.value},
          {"reason", text_or_null(pages.reason)}};
}

}  // namespace numawise

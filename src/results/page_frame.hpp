#pragma once

#include "report/report.hpp"

namespace numawise {

/// A page that describes the document's machine, and then has all of the view's blocks and figures. It has no
/// data. A tool that shows only one kind of result can use this without linking every view.
Report framed_page(const Report& view, const Value& document);

}  // namespace numawise

#pragma once

#include <string>

#include "report/report.hpp"

namespace numawise {

Report kernels_listing();
/// `name` may be that of a variant too.
Report kernel_description(const std::string& name);

}  // namespace numawise

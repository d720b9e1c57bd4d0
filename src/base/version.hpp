#pragma once

namespace numawise {

constexpr const char* version = "0.1.0";

}  // namespace numawise

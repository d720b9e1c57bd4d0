#pragma once

#include <cstdint>
#include <string_view>

namespace numawise {

/// "32kB", "32KiB", "1.5GB", "1e9", in any letter case. kB is 1000 bytes and KiB 1024. At least one byte.
std::uint64_t parse_size_bytes(std::string_view size);

/// A size with or without "/s" behind it.
double parse_bytes_per_s(std::string_view rate);

/// "147GF/s", "1.2TFlop/s", "800MFLOPS".
double parse_flops_per_s(std::string_view rate);

/// "2.7GHz", "2700MHz".
double parse_hertz(std::string_view clock);

/// A number above zero, without a unit. `what` names it in the error.
double parse_positive(std::string_view number, std::string_view what);

/// "25" or "25%" as a share. It is above 0 and below 1.
double parse_tolerance(std::string_view percent);

/// "10s", "50ms", "200us", "2m", "1h"; a bare number means seconds. Above zero.
double parse_seconds(std::string_view time);

/// A whole number from 1 to `most`. `what` names it in the error, as in "--samples".
std::uint64_t parse_count(std::string_view count, std::uint64_t most, std::string_view what);

}  // namespace numawise

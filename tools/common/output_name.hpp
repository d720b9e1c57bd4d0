#pragma once

#include <string>
#include <string_view>

// The name of a result's file, as a user has typed it.
namespace numawise {

/// Puts in %h, %p, %j and %r. One that has no value is an error, or X for LIKWID's scripts.
std::string expand_file_name(const std::string& pattern, bool is_for_likwid);

/// A URL, a host with a port, or a port alone: what other programs take in order to serve or send results.
bool could_be_address(std::string_view name);

/// Throws if the value of `option` is the next option, or can only be an address. run:1 passes for a file.
void refuse_option_or_address(std::string_view option, const std::string& name);

/// As in -o json, which elsewhere chooses the format.
bool is_name_of_format(std::string_view name);

}  // namespace numawise

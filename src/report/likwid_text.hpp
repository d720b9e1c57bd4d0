#pragma once

#include "report/report.hpp"

// The pieces of LIKWID's text, down to the tabs, since scripts cut it up. Each ends with a newline.
namespace numawise {

/// 80 dashes.
std::string likwid_rule();

/// "Label:", tabs as far as `column`, and the value.
std::string likwid_lines(const Fields& fields, std::size_t column);
/// The columns of the lines about the CPU, and of all others.
constexpr std::size_t likwid_cpu_column = 16;
constexpr std::size_t likwid_value_column = 24;

/// Without a newline. A spare blank goes to the left.
std::string likwid_centred(const std::string& shown, std::size_t width);

/// Boxed, with text centred and numbers to the right, and followed by a blank line. A preface comes first.
std::string likwid_table(const Table& table);

}  // namespace numawise

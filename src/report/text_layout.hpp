#pragma once

#include "report/report.hpp"

// For a view that must fit on one screen, and so lays out its own Lines. Users' text comes out printable.
namespace numawise {

constexpr std::size_t screen_columns = 80;

/// `lead` begins the first line, and `indent` the others.
Lines wrapped_lines(const std::string& sentences, const std::string& lead = "",
                    const std::string& indent = "");

/// At most `width` characters: "..." replaces the middle of a longer text.
std::string cut_in_middle(const std::string& whole, std::size_t width);
/// The same, but a C++ name first loses its parameters, and then its template arguments.
std::string shortened(const std::string& name, std::size_t width);

/// The titles and the first rows, without rules. The widest columns of text are shortened to fit the screen.
Lines narrow_table(const Table& table, std::size_t most_rows, std::size_t width = screen_columns);

/// Breaks the lines that are wider than a terminal, at a blank if there is one. A rule is cut instead.
std::string folded(const std::string& lines, std::size_t width);

}  // namespace numawise

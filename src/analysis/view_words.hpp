#pragma once

#include "analysis/analysis.hpp"
#include "report/report.hpp"

// The sentences and names that the screen, the page and the comparison of two analyses share.
namespace numawise {

/// "app.c:20", without the directory. Empty if the file is not known.
std::string source_place(const std::optional<std::string>& file, std::optional<int> line);

/// Such as "I/O and sleep".
std::string time_label(TimeKind kind);
/// The kinds of time in their order, for a plot.
std::vector<PlotPart> time_parts();

/// The program's own functions, and then one row for all in the runtimes of threads and MPI. Those mostly
/// spin, and the breakdown of time says why.
std::vector<FunctionShare> with_runtimes_as_one(const std::vector<FunctionShare>& functions);

/// The command, in at most `width` characters.
std::string command_text(const Analysis& analysis, std::size_t width);
/// "2.31 s, 2 threads on node7".
std::string run_description(const Analysis& analysis);

bool is_too_short_to_judge(const Analysis& analysis);
/// Empty unless the program crashed, was killed or failed.
std::string bad_ending(const Analysis& analysis);
/// Empty if the program had ended. It had not under --pid, or if it outlived a SIGTERM.
std::string open_ending(const Analysis& analysis);
/// Why the figures may be wrong or incomplete, a sentence each.
std::vector<std::string> analysis_doubts(const Analysis& analysis);
/// A sentence or two.
std::string analysis_verdict(const Analysis& analysis);

/// `number` is its place among the findings, from 1.
Advice finding_advice(const Finding& finding, std::size_t number, double wall_seconds);

// Each of these is a short paragraph, or empty if there is nothing to say.
std::string ranks_sentence(const Analysis& analysis);
std::string accesses_sentence(const Analysis& analysis);
std::string placement_sentence(const Analysis& analysis);
std::string hardware_sentence(const Analysis& analysis);
std::string sampling_sentence(const Analysis& analysis);

}  // namespace numawise

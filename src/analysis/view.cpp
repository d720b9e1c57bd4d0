#include "analysis/view.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/view_tables.hpp"
#include "analysis/view_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/json_members.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

/// The text form. It leaves out what is small, so that an ordinary program takes about 40 lines.
class AnalysisScreen {
 public:
  explicit AnalysisScreen(const Analysis& analysis) : analysis_(analysis) {}

  std::vector<Block> blocks() && {
    add_opening();
    add_breakdown();
    add_ranks();
    add_functions();
    add_table(
        region_table(analysis_, Room::screen),
        large_rows(analysis_.time.regions, &ParallelRegion::seconds, least_row_share * analysis_.seconds, 3));
    add_allocations();
    add_findings();
    add_blank_line();
    add_sentences(placement_sentence(analysis_));
    if (!analysis_.memory_accesses.resolved_share) add_sentences(accesses_sentence(analysis_));
    for (const std::string& note : analysis_.notes) add_sentences(note, "Note: ");
    add_sentences(hardware_sentence(analysis_));
    add_sentences(sampling_sentence(analysis_));
    return std::move(blocks_);
  }

 private:
  static constexpr double least_row_share = 0.01;

  /// How many of the first items, at most `most`, reach `least`.
  template <typename Item>
  static std::size_t large_rows(const std::vector<Item>& items, double Item::*size, double least,
                                std::size_t most) {
    std::size_t count = 0;
    while (count < std::min(items.size(), most) && items[count].*size >= least) ++count;
    return count;
  }

  void add_blank_line() { blocks_.emplace_back(Lines{{""}}); }

  void add_sentences(const std::string& sentences, const std::string& lead = "") {
    if (!sentences.empty())
      blocks_.emplace_back(wrapped_lines(sentences, lead, std::string(lead.size(), ' ')));
  }

  void add_table(const Table& table, std::size_t rows) {
    if (rows == 0) return;
    add_blank_line();
    blocks_.emplace_back(narrow_table(table, rows));
  }

  void add_opening() {
    constexpr std::size_t longest_command = 56;
    add_sentences(
        text("Analysis of {}: {}", command_text(analysis_, longest_command), run_description(analysis_)));
    blocks_.emplace_back(Lines{{std::string(screen_columns, '-')}});
    add_sentences(bad_ending(analysis_), "Warning: ");
    for (const std::string& doubt : analysis_doubts(analysis_)) add_sentences(doubt, "Warning: ");
    add_sentences(open_ending(analysis_));
    add_sentences(analysis_verdict(analysis_));
  }

  void add_breakdown() {
    if (!analysis_.time.shares) return;
    constexpr double least_share = 0.005;
    constexpr double full_bar = 50;
    Lines bars{{"", "Where the threads' time went"}};
    for (const TimeKind kind : time_kinds) {
      const double share = (*analysis_.time.shares)[kind];
      if (share < least_share && kind != TimeKind::work) continue;
      const auto length =
          static_cast<std::size_t>(share > 0 ? std::round(std::min(share, 1.0) * full_bar) : 0);
      bars.lines.push_back(text("  {:<16} {:>6}{}{}", time_label(kind), Cell::percent(share).shown,
                                length > 0 ? "  " : "", std::string(length, '#')));
    }
    blocks_.emplace_back(std::move(bars));
  }

  void add_ranks() {
    const std::string sentence = ranks_sentence(analysis_);
    if (sentence.empty()) return;
    add_blank_line();
    add_sentences(sentence);
    if (!analysis_.job) return;
    Table table = rank_table(analysis_.job->comparable_ranks());
    constexpr std::ptrdiff_t slowest_shown = 3;
    if (std::ssize(table.rows) > slowest_shown + 2) {
      table.rows.erase(table.rows.begin() + slowest_shown + 1, table.rows.end() - 1);
      table.rows[slowest_shown] = {"..."};
    }
    blocks_.emplace_back(narrow_table(table, table.rows.size()));
  }

  void add_functions() {
    constexpr std::size_t most_own = 5;
    std::vector<FunctionShare> shown;
    for (const FunctionShare& function : with_runtimes_as_one(analysis_.profile.functions)) {
      if (function.share >= least_row_share && (shown.size() < most_own || function.is_runtime()))
        shown.push_back(function);
    }
    add_table(function_table(shown, Room::screen), shown.size());
  }

  /// A program that computes in its registers, or on its stack, gets no table.
  void add_allocations() {
    constexpr double least_share = 0.05;
    constexpr double least_share_of_samples = 0.05;
    const std::vector<Allocation>& all = analysis_.allocations;
    const std::size_t rows = large_rows(all, &Allocation::access_share, least_share, 4);
    const bool has_data =
        std::any_of(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(rows), [](const Allocation& each) {
          return each.kind != Allocation::Kind::stack && each.kind != Allocation::Kind::file;
        });
    if (!has_data || analysis_.memory_accesses.share_of_samples.value_or(1) < least_share_of_samples) return;
    add_table(allocation_table(analysis_, Room::screen), rows);
    add_sentences(accesses_sentence(analysis_));
  }

  void add_findings() {
    constexpr std::size_t most_in_full = 5;
    const std::vector<Finding>& findings = analysis_.findings;
    blocks_.emplace_back(
        Lines{{"", findings.empty() ? "Findings: none" : "Findings, the largest gain first"}});
    for (std::size_t i = 0; i < findings.size(); ++i) {
      const Advice advice = finding_advice(findings[i], i + 1, analysis_.seconds);
      if (i == most_in_full) add_sentences("The page that -o run.html writes also explains these:");
      blocks_.push_back(i < most_in_full ? Block(advice) : Block(wrapped_lines(advice.title, "", "   ")));
    }
  }

  const Analysis& analysis_;
  std::vector<Block> blocks_;
};

}  // namespace

Report analysis_report(const Analysis& analysis) {
  Report report{"analysis", json_members(analysis), AnalysisScreen(analysis).blocks()};
  std::ranges::move(analysis_csv_blocks(analysis), std::back_inserter(report.blocks));
  return report;
}

}  // namespace numawise

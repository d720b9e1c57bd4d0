#include "common/analysis_output.hpp"

#include "analysis/view.hpp"
#include "report/utf8.hpp"

namespace numawise {

Output analysis_output(const Tool& tool) {
  return Output(tool, {Output::Format::html, Output::Format::folded});
}

void write_analysis(const Output& output, const Analysis& analysis) {
  if (output.format() == Output::Format::folded)
    return output.write(valid_utf8(folded_stacks(analysis.profile.stacks)));
  output.write(output.format() == Output::Format::html ? analysis_page(analysis) : analysis_report(analysis));
}

}  // namespace numawise

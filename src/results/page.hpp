#pragma once

#include "report/report.hpp"
#include "results/saved_file.hpp"

// A page is made from the JSON alone, so a fresh run and a saved file look the same.
namespace numawise {

/// The machine, the view of the document's kind, and notes on what is missing or doubtful. It has no data.
/// Throws if the document is too damaged to be shown.
Report page_of(const Value& document);

enum class ReportForm {
  text,  ///< Or CSV or JSON.
  page,
  picture,  ///< Only the plots will be seen, so their titles must tell of a busy machine.
};

/// The pages of the files, one after the other, and the files that have none.
std::pair<Report, std::vector<SkippedFile>> report_of_files(const std::vector<std::string>& files,
                                                            ReportForm form);

/// Lists them in the data and, if `is_shown`, in the blocks.
void add_skipped_files(Report& report, const std::vector<SkippedFile>& files, bool is_shown);

}  // namespace numawise

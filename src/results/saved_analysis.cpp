#include "results/saved_analysis.hpp"

#include <sys/stat.h>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/input_file.hpp"
#include "base/strings.hpp"

namespace numawise {

bool are_analyses(std::span<const std::string> files) {
  constexpr std::size_t largest_analysis_bytes = 32'000'000;
  constexpr std::string_view any_schema = "\"numawise.";
  for (const std::string& path : files) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const std::string bytes = try_read_input(path, largest_analysis_bytes, {}).value_or("");
    if (const std::size_t schema = bytes.find(any_schema); schema != std::string::npos)
      return std::string_view(bytes).substr(schema + any_schema.size()).starts_with("analysis/");
  }
  return false;
}

Analysis analysis_from(const Value& document) {
  auto analysis = from_value<Analysis>(document);
  if (summable(analysis.seconds) != analysis.seconds) throw Error("it has no wall time, so it is damaged");
  if (!std::holds_alternative<Value::Array>(document["findings"].content()))
    throw Error("it has no list of findings, so it is damaged");
  // The mapping would give a finding of an unknown kind the first kind's name.
  const Value::Array& saved = document["findings"].items();
  for (std::size_t i = saved.size(); i-- > 0;) {
    if (try_from_value<Finding::Kind>(saved[i]["kind"])) continue;
    analysis.notes.push_back(text("The file has a finding of the unknown kind {}. {} {}",
                                  quote(saved[i]["kind"].shown()), analysis.findings[i].text,
                                  analysis.findings[i].remedy));
    analysis.findings.erase(analysis.findings.begin() + static_cast<std::ptrdiff_t>(i));
  }
  return analysis;
}

double summable(double figure) {
  constexpr double absurd = 1e18;
  return figure > 0 && figure < absurd ? figure : 0;
}

}  // namespace numawise

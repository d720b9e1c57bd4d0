#include "perfctr/validate.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/machine.hpp"
#include "common/progress_bar.hpp"
#include "common/status_reason.hpp"
#include "counters/group_catalog.hpp"
#include "measure/known_work.hpp"

namespace numawise {
namespace {

struct Verdict {
  const char* word;
  std::string reason{};
};

Verdict verdict_on(const std::vector<KnownAnswer>& answers) {
  if (answers.empty()) return {"untested", "there is no work with a known count of its events"};
  const auto is_wrong = [](const KnownAnswer& answer) { return answer.counted.value && !answer.agrees(); };
  if (std::ranges::any_of(answers, is_wrong)) return {"disagrees"};
  const auto missing =
      std::ranges::find_if(answers, [](const KnownAnswer& answer) { return !answer.counted.value; });
  if (missing == answers.end()) return {"agrees"};
  return {std::ranges::any_of(answers, &KnownAnswer::agrees) ? "agrees" : "n/a",
          text("{}: {}", missing->name, missing->counted.reason)};
}

/// Most groups count instructions for their CPI, and a right count of those says nothing about the rest.
std::vector<std::string> names_to_skip(const Group& group) {
  const bool has_nothing_else = group.name == "CLOCK" || group.counters.size() == 1;
  return has_nothing_else ? std::vector<std::string>() : std::vector<std::string>{"INSTRUCTIONS"};
}

Value answer_value(const KnownAnswer& answer) {
  const bool has_run = !answer.work.empty();
  return Value::Object{{"name", answer.name},
                       {"work", text_or_null(answer.work)},
                       {"least", has_run ? Value(answer.least) : Value()},
                       {"most", has_run ? Value(answer.most) : Value()},
                       {"counted", answer.counted.value},
                       {"agrees", answer.counted.value ? Value(answer.agrees()) : Value()},
                       {"reason", text_or_null(answer.counted.reason)}};
}

}  // namespace

int validate_groups(const Job& job) {
  std::vector<Group> groups = job.groups;
  if (!job.tool.arguments().has("group")) {
    groups.clear();
    for (const std::string& path : shipped_group_paths()) groups.push_back(load_group(path, job.host));
  }
  const int cpu = job.columns.cpus.front();
  Table counts{{"Counts"}, {"Group", "Name", "Work", "Counted", "Right from", "To", "Agrees"}};
  Table verdicts{{"Verdicts"}, {"Group", "Verdict", "Remark"}};
  Value::Array data;
  std::vector<std::string> disagreements;
  ProgressBar progress(job.tool, groups.size());
  for (const Group& group : groups) {
    progress.show(data.size(), group.name);
    const std::vector<KnownAnswer> answers = count_known_work(group, job.topology, cpu, names_to_skip(group));
    Value::Array checks;
    for (const KnownAnswer& answer : answers) {
      checks.push_back(answer_value(answer));
      if (!answer.counted.value) continue;
      counts.rows.push_back({group.name, answer.name, answer.work, Cell::number(answer.counted.value),
                             Cell::fixed(answer.least, answer.least < 10 ? 2 : 0),
                             Cell::fixed(answer.most, 0), answer.agrees() ? "yes" : "no"});
    }
    const Verdict verdict = verdict_on(answers);
    if (std::string_view(verdict.word) == "disagrees")
      disagreements.push_back(text("the counts of {} disagree with known work", group.name));
    verdicts.rows.push_back({group.name, verdict.word, verdict.reason});
    data.emplace_back(Value::Object{{"name", group.name},
                                    {"verdict", verdict.word},
                                    {"reason", text_or_null(verdict.reason)},
                                    {"checks", checks}});
  }
  progress.clear();
  Report report{
      "validation", {{"machine", machine_value(job.topology)}, {"cpu", cpu}, {"groups", data}}, {verdicts}};
  if (!counts.rows.empty()) report.blocks.emplace_back(counts);
  job.output.write(report);
  return status_because(job.tool, disagreements.empty() ? 0 : status_finding, disagreements);
}

}  // namespace numawise

#include "bench/jacobi_study.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "schedule/openmp.hpp"

namespace numawise {
namespace {

struct StudyEntry {
  std::string panel;  ///< Empty for the lines that the figure draws across all bars.
  std::string name;
  RunPolicy policy;

  [[nodiscard]] std::string label() const { return (panel.empty() ? "static" : panel) + ", " + name; }
};

std::vector<StudyEntry> study_entries(const Tool& tool, const ChosenCpus& chosen) {
  std::vector<StudyEntry> entries;
  const auto add = [&](std::string panel, std::string name, Runtime runtime, Schedule schedule,
                       const char* placement = "first-touch") -> RunPolicy& {
    RunPolicy& policy = entries
                            .emplace_back(StudyEntry{std::move(panel), std::move(name),
                                                     policy_placing(tool, chosen, placement)})
                            .policy;
    policy.runtime = runtime;
    policy.schedule = schedule;
    policy.steal = runtime == Runtime::native ? Steal::nearest : Steal::cyclic;  // As in the paper.
    return policy;
  };
  const Runtime baseline = OpenMpTeam::obstacle().empty() ? Runtime::openmp : Runtime::native;
  for (const char* placement : {"serial", "interleave", "first-touch"})
    add("", placement, baseline, Schedule::fixed, placement);
  for (const Runtime runtime : {Runtime::openmp, Runtime::tbb}) {
    for (const Schedule schedule : {Schedule::tasks, Schedule::queues}) {
      const std::string panel = text("{} {}", runtime == Runtime::tbb ? "TBB" : "OpenMP",
                                     schedule == Schedule::tasks ? "tasks" : "queues");
      for (const auto& [first, second] :
           {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
        if (runtime == Runtime::openmp) {
          RunPolicy& policy = add(panel, text("{} {}", first ? "static,1" : "static", second ? "kji" : "ijk"),
                                  runtime, schedule);
          std::tie(policy.has_cyclic_init, policy.submits_slowest_innermost) = std::pair(first, second);
        } else {
          RunPolicy& policy =
              add(panel, text("{} {}", first ? "unpinned" : "pinned", second ? "affinity" : "auto"), runtime,
                  schedule);
          std::tie(policy.is_pinned, policy.has_affinity_partitioner) = std::pair(!first, second);
        }
      }
    }
  }
  for (const Schedule schedule : {Schedule::fixed, Schedule::dynamic, Schedule::queues, Schedule::pattern})
    add("native", schedule_names.at(static_cast<std::size_t>(schedule)), Runtime::native, schedule);
  return entries;
}

void draw_study(const std::vector<StudyEntry>& entries, const SolverSteps& steps, Report& report) {
  BarChart rates{"Jacobi under every policy; the lines are static work sharing", steps.unit()};
  BarChart remote{"Bytes on another node than the thread", "%"};
  for (const SolverSteps::Run& run : steps.runs()) {
    const StudyEntry& entry = *std::ranges::find(entries, run.label, &StudyEntry::label);
    const std::optional<double> share = run.result.remote_share.value;
    const std::optional<double> percent = share ? std::optional(*share * 100) : share;
    if (entry.panel.empty()) {
      rates.marks.push_back({run.rate.median, entry.name});
      if (percent) remote.marks.push_back({*percent, entry.name});
      continue;
    }
    for (BarChart* chart : {&rates, &remote}) {
      if (chart->groups.empty() || chart->groups.back().name != entry.panel)
        chart->groups.push_back({entry.panel});
    }
    rates.groups.back().bars.push_back({entry.name, run.rate.median, std::pair(run.rate.p05, run.rate.p95)});
    remote.groups.back().bars.push_back({entry.name, percent});
  }
  report.blocks.emplace_back(rates);
  if (std::ranges::any_of(steps.runs(),
                          [](const SolverSteps::Run& run) { return run.result.remote_share.value > 0; }))
    report.blocks.emplace_back(remote);
}

}  // namespace

Experiment jacobi_study(const Tool& tool, const ChosenCpus& chosen, const std::shared_ptr<SolverSteps>& steps,
                        const SolverCase& its_case) {
  const std::vector<StudyEntry> entries = study_entries(tool, chosen);
  std::vector<RunPolicy> policies;
  std::vector<std::string> labels;
  for (const StudyEntry& entry : entries) {
    policies.push_back(entry.policy);
    labels.push_back(entry.label());
  }
  note_what_cannot_differ(tool, chosen, policies);
  Experiment experiment = SolverSteps::experiment(steps, "jacobi", {its_case}, policies, labels);
  experiment.present = [entries, steps](Report& report) {
    steps->present(report);
    draw_study(entries, *steps, report);
  };
  return experiment;
}

}  // namespace numawise

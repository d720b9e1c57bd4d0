#pragma once

#include "bench/experiment.hpp"
#include "solvers/policy.hpp"

// The options that say who runs a solver's blocks, and where its pages go.
namespace numawise {

/// A subcommand's usage with its own options and then all of those.
Usage solver_usage(std::string_view summary, std::string_view synopsis, std::vector<OldOption> own,
                   std::string_view examples);

/// The positions in `names` of the words given to a repeatable option; none if it is absent.
std::vector<std::size_t> chosen_positions(const Tool& tool, std::string_view option,
                                          std::span<const char* const> names);

template <typename Choice, std::size_t Count>
std::vector<Choice> choices_of(const Tool& tool, std::string_view option,
                               const std::array<const char*, Count>& names, std::vector<Choice> fallback) {
  std::vector<Choice> choices;
  for (const std::size_t position : chosen_positions(tool, option, names))
    choices.push_back(static_cast<Choice>(position));
  return choices.empty() ? fallback : choices;
}

/// A policy with the placement that one word of --placement names, and with --huge-pages.
RunPolicy policy_placing(const Tool& tool, const ChosenCpus& chosen, std::string_view word);

/// Every combination of the options' values. Throws if none of them goes together.
std::vector<RunPolicy> requested_policies(const Tool& tool, const ChosenCpus& chosen);

/// Throws if an option that --study decides is given with it.
void refuse_policy_options_with_study(const Tool& tool);

/// For each policy, the words in which it differs from some other one.
std::vector<std::string> distinguishing_labels(const std::vector<RunPolicy>& policies);

/// All that applies: "first-touch, queues, native, steal nearest, ijk".
std::string describe(const RunPolicy& policy);
Value::Object policy_members(const RunPolicy& policy);

/// Says what this machine cannot show.
void note_what_cannot_differ(const Tool& tool, const ChosenCpus& chosen,
                             const std::vector<RunPolicy>& policies);

}  // namespace numawise

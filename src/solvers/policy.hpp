#pragma once

#include <algorithm>
#include <array>

#include "include/numawise/domains.hpp"
#include "measure/experiment.hpp"
#include "memory/mapping.hpp"

namespace numawise {

enum class Schedule { fixed, weighted, dynamic, guided, tasks, queues, pattern };
enum class Runtime { native, openmp, tbb };
/// In which order blocks are submitted: with the slowest index outermost, or innermost.
enum class BlockOrder { ijk, kji };
/// Who touches a block first: each thread one stretch of blocks, or the threads in turn (OpenMP's static,1).
enum class Init { fixed, cyclic };
enum class Partitioner { automatic, affinity };
enum class Balancing { off, system };

constexpr auto names_of(Schedule /*any*/) {
  return std::array{"static", "weighted", "dynamic", "guided", "tasks", "queues", "pattern"};
}
constexpr auto names_of(Runtime /*any*/) { return std::array{"native", "openmp", "tbb"}; }
constexpr auto names_of(Steal /*any*/) { return std::array{"nearest", "farthest", "cyclic", "off"}; }
constexpr auto names_of(BlockOrder /*any*/) { return std::array{"ijk", "kji"}; }
constexpr auto names_of(Init /*any*/) { return std::array{"static", "cyclic"}; }
constexpr auto names_of(Partitioner /*any*/) { return std::array{"auto", "affinity"}; }
constexpr auto names_of(Balancing /*any*/) { return std::array{"off", "system"}; }

/// An enum's value as users spell it.
template <typename Choice>
const char* word_for(Choice choice) {
  return names_of(choice).at(static_cast<std::size_t>(choice));
}

/// Declares an option that may be repeated, and takes the words of an enum. Each is stored once.
template <typename Choice>
Option& declare_choices(CommandLine& line, std::string_view name, std::string_view value_name,
                        std::vector<Choice>& chosen, std::string_view help) {
  Option& option = line.action(name, value_name, help, [name, &chosen](const std::string& word) {
    const auto names = names_of(Choice());
    const auto choice = static_cast<Choice>(position_among(word, {names.begin(), names.end()}, name));
    if (std::ranges::count(chosen, choice) == 0) chosen.push_back(choice);
  });
  option.repeats = true;
  return option;
}

/// Which thread runs which block of a solver, and where its pages go.
struct RunPolicy {
  std::string placement_name = "first-touch";
  Schedule schedule = Schedule::fixed;
  Runtime runtime = Runtime::native;
  Steal steal = Steal::nearest;
  BlockOrder order = BlockOrder::ijk;
  Init init = Init::fixed;
  Partitioner partitioner = Partitioner::automatic;
  bool is_pinned = true;
  Balancing balancing = Balancing::off;
  HugePages huge_pages = HugePages::automatic;
  Placement placement{};  ///< What placement_name means on this machine.
  std::string label{};    ///< Tells it from the other policies of an experiment.

  /// One thread makes all pages, and each then moves to the thread that touches it next.
  [[nodiscard]] bool uses_next_touch() const { return placement_name == "next-touch"; }
  [[nodiscard]] bool can_steal() const {
    return schedule == Schedule::queues || schedule == Schedule::pattern;
  }
  /// Whether blocks are handed out one by one in an order that can be chosen.
  [[nodiscard]] bool has_order() const;
  [[nodiscard]] bool has_partitioner() const;
  /// Why these choices do not go together, or this installation cannot run them; empty if it can.
  [[nodiscard]] std::string obstacle() const;
  /// "first-touch, queues, native, steal nearest, ijk"
  [[nodiscard]] std::string description() const;

  static void map_json(auto& json, auto& self) {
    const auto null_unless = [&](bool applies, const char* key, auto& choice) {
      applies ? json(key, choice) : json.derived(key, [] { return Value(); });
    };
    json("placement", self.placement_name);
    json("schedule", self.schedule);
    json("runtime", self.runtime);
    null_unless(self.can_steal(), "steal", self.steal);
    null_unless(self.has_order(), "order", self.order);
    json("init", self.init);
    null_unless(self.has_partitioner(), "partitioner", self.partitioner);
    json("pinned", self.is_pinned);
    json("numa_balancing", self.balancing);
    json.derived("huge_pages", [&] { return std::string(name_of(self.huge_pages)); });
  }
};

/// The options that choose policies. Each list is empty if its option was not given.
struct PolicyOptions {
  std::vector<std::string> placements{};
  std::vector<Schedule> schedules{};
  std::vector<Runtime> runtimes{};
  std::vector<Steal> steals{};
  std::vector<BlockOrder> orders{};
  std::vector<Init> inits{};
  std::vector<Partitioner> partitioners{};
  std::vector<Balancing> balancings{};
  bool is_unpinned = false;
  bool is_study = false;
  HugePages huge_pages = HugePages::automatic;
};

void declare_huge_pages(CommandLine& line, HugePages& huge_pages);
/// From --placement to --huge-pages. All but the last exclude --study.
void declare_policy_options(CommandLine& line, PolicyOptions& options);

/// A policy for every combination of the options' values, or under --study those of `study`. Each is labelled
/// by how it differs from the others, unless the study has labels. Throws if no policy's choices go together,
/// and gives a note if this machine cannot show their difference.
std::vector<RunPolicy> choose_policies(const PolicyOptions& options, const BenchSetup& setup,
                                       std::vector<RunPolicy> (*study)() = nullptr);

}  // namespace numawise

#pragma once

#include "affinity/launch.hpp"
#include "report/comparison.hpp"
#include "topology/topology.hpp"

namespace numawise {

/// One way to launch the command, and what its runs have shown.
struct Candidate {
  std::string label{};
  CpuList cpus{};  ///< An entry for each thread, rank by rank.
  std::size_t cores = 0;
  std::size_t numa_domains = 0;
  bool is_pinned = true;
  std::string mem = "first-touch";
  Environment env{};
  std::optional<std::size_t> ranks{};
  std::string command_line{};

  std::size_t runs = 0;
  std::optional<double> value{};
  std::optional<std::vector<double>> ci95{};
  std::string failure{};
  bool was_stopped = false;  ///< Its failure is that it took too long.

  // These two are not saved.
  Command words{};  ///< What `command_line` spells.
  /// Its choice for each factor of the SearchSpace.
  std::vector<std::size_t> levels{};

  static void map_json(auto& json, auto& self) {
    json("label", self.label);
    json("cpus", self.cpus);
    json("cores", self.cores);
    json("numa_domains", self.numa_domains);
    json("pinned", self.is_pinned);
    json("mem", self.mem);
    json("env", self.env);
    json("ranks", self.ranks);
    json("command_line", self.command_line);
    json("runs", self.runs);
    json("value", self.value);
    json("ci95", self.ci95);
    json.or_null("failure", self.failure);
    json("stopped", self.was_stopped);
  }
};

/// The position of the user's own launch among SearchSpace::launches.
constexpr std::size_t baseline_launch = 0;

/// A factor is something that can be chosen, and its levels are the choices. Factor 0 is the placement: the
/// CPUs together with the memory policy, since neither can be judged without the other. Its levels have more
/// and more CPUs. The user's variables follow, and then the switches, whose level 0 changes nothing.
struct SearchSpace {
  /// The baseline, and then a candidate for each combination of levels that makes sense.
  std::vector<Candidate> launches{};
  std::size_t varied_factors = 0;
};

struct VariedVariable {
  std::string name;
  std::vector<std::string> values{};
};

/// Reads NAME=A,B. A backslash keeps a comma in a value.
VariedVariable parse_varied_variable(const std::string& source);
/// Its words, of which one must hold {ranks}.
Command parse_launcher(const std::string& source);

/// How a program can be made to use huge pages differently than it does by itself.
enum class HugePageSwitch { none, ask_in_malloc, turn_off };

struct CandidateRequest {
  Command command{};
  std::string pin_program = "pin";
  std::optional<std::string> cpu_expression{};  ///< The user's -c.
  CpuList cpus{};                               ///< What that selects, or else all allowed CPUs.
  Command launcher{};
  std::vector<VariedVariable> varied{};
  std::optional<std::string> input{};
  bool is_scaling_study = false;

  Environment environment{};
  bool has_numa_balancing = true;
  HugePageSwitch huge_pages = HugePageSwitch::ask_in_malloc;
};

SearchSpace plan_candidates(const CandidateRequest& request, const Topology& topology);

}  // namespace numawise

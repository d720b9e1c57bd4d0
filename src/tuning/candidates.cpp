#include "tuning/candidates.hpp"

#include <algorithm>
#include <set>

#include "affinity/shell_words.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "tuning/layouts.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_candidates = 20'000;
constexpr const char* wait_policy_variable = "OMP_WAIT_POLICY";
constexpr const char* tunables_variable = "GLIBC_TUNABLES";

/// A level of any factor but the placement. The one that changes nothing is empty.
struct LaunchSetting {
  std::string label{};
  Environment env{};
  Command pin_options{};
  bool needs_team = false;
  bool needs_first_touch = false;
};
using LaunchFactor = std::vector<LaunchSetting>;

LaunchSetting variable_setting(const std::string& name, const std::string& value) {
  return {text("{}={}", name, value), {{name, value}}};
}

std::string with_number(std::string word, std::string_view placeholder, std::size_t number) {
  for (std::size_t at = word.find(placeholder); at != std::string::npos; at = word.find(placeholder))
    word.replace(at, placeholder.size(), std::to_string(number));
  return word;
}

/// Memory without CPUs, such as HBM, that is faster for these CPUs than their own.
NodeSet fast_nodes_for(const Topology& topology, const CpuSet& cpus) {
  NodeSet fast;
  for (const int id : topology.usable_nodes()) {
    const NumaNode& node = *topology.node(id);
    const CpuSet served = node.near_cpus & cpus;
    if (!node.cpus.empty() || served.empty()) continue;
    const NumaNode* own = topology.node(topology.cpu(*served.begin()).numa);
    const bool is_declared = own != nullptr && own->declared_bytes_per_s && node.declared_bytes_per_s;
    if (is_declared ? node.declared_bytes_per_s > own->declared_bytes_per_s
                    : node.memory_type == "HBM" || node.memory_type == "MCDRAM")
      fast.insert(id);
  }
  return fast;
}

class CandidatePlanner {
 public:
  CandidatePlanner(const CandidateRequest& request, const Topology& topology)
      : request_(request), topology_(topology), bounds_(request.cpus) {
    for (const VariedVariable& variable : request.varied) {
      if (std::ranges::count(request.varied, variable.name, &VariedVariable::name) > 1)
        throw Error(text("--vary names {} twice", variable.name), "give all its values in one list");
      LaunchFactor& factor = factors_.emplace_back();
      for (const std::string& value : variable.values)
        factor.push_back(variable_setting(variable.name, value));
      inherit(variable.name);
    }
    inherit(wait_policy_variable);
    inherit(tunables_variable);
    if (!request.is_scaling_study) add_switches();
  }

  SearchSpace plan() && {
    add_baseline();
    std::size_t placement = 0;
    for (const Layout& layout : layouts()) {
      const Command cpu_options = options_for(layout);
      for (const std::string& policy : policies_for(layout)) {
        Candidate candidate = candidate_on(layout);
        Command options = cpu_options;
        if (policy != candidate.mem) {
          candidate.mem = policy;
          candidate.label += text(", {}", policy);
          options.insert(options.end(), {"--mem", policy});
        }
        candidate.levels = {placement++};
        add_combinations(candidate, options);
      }
    }
    return {std::move(launches_), request_.varied.size()};
  }

 private:
  /// The lines repeat the user's value of a variable that is tuned, since the next shell may not have it.
  void inherit(const std::string& name) {
    if (const auto value = variable_in(request_.environment, name)) inherited_[name] = *value;
  }

  [[nodiscard]] bool is_varied(const char* name) const {
    return std::ranges::count(request_.varied, name, &VariedVariable::name) > 0;
  }

  void add_switches() {
    if (request_.has_numa_balancing && topology_.usable_nodes().size() > 1)
      factors_.push_back({{},
                          {.label = "no NUMA balancing",
                           .pin_options = {"--no-numa-balancing"},
                           .needs_first_touch = true}});

    const std::string tunables = variable_in(inherited_, tunables_variable).value_or("");
    if (request_.huge_pages == HugePageSwitch::turn_off) {
      factors_.push_back({{}, {.label = "no huge pages", .pin_options = {"--no-huge-pages"}}});
    } else if (request_.huge_pages == HugePageSwitch::ask_in_malloc && !is_varied(tunables_variable) &&
               tunables.find("malloc.hugetlb") == std::string::npos) {
      const std::string value = text("{}{}glibc.malloc.hugetlb=1", tunables, tunables.empty() ? "" : ":");
      factors_.push_back({{}, {"huge pages", {{tunables_variable, value}}}});
    }

    if (is_varied(wait_policy_variable)) return;
    LaunchFactor& waiting = factors_.emplace_back(1);
    for (const char* policy : {"active", "passive"}) {
      if (equal_ignoring_case(variable_in(inherited_, wait_policy_variable).value_or(""), policy)) continue;
      waiting.push_back(
          {.label = text("{} waiting", policy), .env = {{wait_policy_variable, policy}}, .needs_team = true});
    }
  }

  [[nodiscard]] bool has_ranks() const { return !request_.launcher.empty(); }

  [[nodiscard]] std::vector<Layout> layouts() const {
    if (request_.is_scaling_study) return scaling_layouts(topology_, bounds_, has_ranks());
    return has_ranks() ? rank_layouts(topology_, bounds_) : thread_layouts(topology_, bounds_);
  }

  [[nodiscard]] Command options_for(const Layout& layout) const {
    if (has_ranks()) return {"--ranks", rank_expression_for(layout, topology_)};
    return {"-c", cpu_expression_for(layout.lists.front(), topology_)};
  }

  [[nodiscard]] std::vector<std::string> policies_for(const Layout& layout) const {
    std::vector<std::string> policies{"first-touch"};
    if (request_.is_scaling_study) return policies;
    if (memory_near(topology_, CpuSet(layout.lists.front())).size() > 1) policies.emplace_back("interleave");
    const NodeSet fast = fast_nodes_for(topology_, CpuSet(layout.cpus()));
    // Only one node can be preferred. Among several bound ones, Linux takes the nearest.
    if (!fast.empty())
      policies.push_back(text("{}:{}", fast.size() == 1 ? "preferred" : "membind", fast.to_list()));
    return policies;
  }

  [[nodiscard]] Candidate candidate_on(const Layout& layout) const {
    const std::size_t threads = layout.lists.front().size();
    Candidate candidate{.label = count_of(threads, "thread"), .cpus = layout.cpus(), .env = inherited_};
    const CpuSet cpus(candidate.cpus);
    candidate.cores = topology_.cores_of(cpus).size();
    candidate.numa_domains = std::max<std::size_t>(topology_.nodes_of(cpus).size(), 1);
    candidate.env["OMP_NUM_THREADS"] = std::to_string(threads);
    if (has_ranks()) {
      candidate.ranks = layout.lists.size();
      candidate.label = text("{} x {}", count_of(layout.lists.size(), "rank"), candidate.label);
    }
    if (!layout.manner.empty()) candidate.label += text(", {}", layout.manner);
    return candidate;
  }

  /// The command as it would run without --tune. A launcher gets ranks for all cores.
  void add_baseline() {
    const std::string thread_counts = users_thread_counts(request_.environment);
    const std::size_t threads = std::min<std::size_t>(openmp_threads(thread_counts), max_cpus);
    Layout layout{{{}}};
    if (has_ranks()) {
      const std::size_t each = std::max<std::size_t>(threads, 1);
      const std::size_t ranks = std::max<std::size_t>(topology_.cores_of(bounds_).size() / each, 1);
      layout = rank_layout(topology_, bounds_, ranks, each);
    } else {
      for (std::size_t i = 0; i < (threads > 0 ? threads : request_.cpus.size()); ++i)
        layout.lists.front().push_back(request_.cpus[i % request_.cpus.size()]);
    }
    Candidate baseline = candidate_on(layout);
    baseline.label = has_ranks() ? text("your launch ({})", baseline.label) : "your launch";
    baseline.is_pinned = request_.cpu_expression.has_value();
    if (!has_ranks()) baseline.env.erase("OMP_NUM_THREADS");
    if (!thread_counts.empty()) baseline.env["OMP_NUM_THREADS"] = thread_counts;
    Command options;
    if (baseline.is_pinned)
      options = has_ranks() ? options_for(layout) : Command{"-c", *request_.cpu_expression};
    add_launch(std::move(baseline), options);
  }

  void add_combinations(const Candidate& chosen, const Command& options) {
    const std::size_t factor = chosen.levels.size() - 1;
    if (factor == factors_.size()) return add_launch(chosen, options);
    for (std::size_t level = 0; level < factors_[factor].size(); ++level) {
      const LaunchSetting& setting = factors_[factor][level];
      if (setting.needs_team && chosen.cpus.size() == chosen.ranks.value_or(1)) continue;
      if (setting.needs_first_touch && chosen.mem != "first-touch") continue;
      Candidate candidate = chosen;
      candidate.levels.push_back(level);
      if (!setting.label.empty()) candidate.label += text(", {}", setting.label);
      for (const auto& [name, value] : setting.env) candidate.env[name] = value;
      Command more = options;
      more.insert(more.end(), setting.pin_options.begin(), setting.pin_options.end());
      add_combinations(candidate, more);
    }
  }

  void add_launch(Candidate launch, const Command& pin_options) {
    if (launches_.size() > most_candidates)
      throw Error(text("there are more candidates than the limit of {}", most_candidates),
                  "give --vary fewer values, or tune the variables one after the other");
    Command& line = launch.words;
    const std::size_t ranks = launch.ranks.value_or(1);
    for (const std::string& word : request_.launcher)
      line.push_back(
          with_number(with_number(word, "{ranks}", ranks), "{threads}", launch.cpus.size() / ranks));
    // Behind the launcher, since not every one passes its environment on to other hosts.
    if (!launch.env.empty()) line.emplace_back("env");
    for (const auto& [name, value] : launch.env) line.push_back(text("{}={}", name, value));
    const std::string& program = launch.is_pinned ? request_.pin_program : request_.command.front();
    // env would take such a name for a setting or an option.
    if (!launch.env.empty() && (program.find('=') != std::string::npos || program.starts_with('-')))
      line.insert(line.end(), {"sh", "-c", "exec \"$@\"", "sh"});
    if (launch.is_pinned) {
      line.push_back(request_.pin_program);
      line.insert(line.end(), pin_options.begin(), pin_options.end());
      if (request_.command.front().starts_with('-')) line.emplace_back("--");
    }
    line.insert(line.end(), request_.command.begin(), request_.command.end());
    launch.command_line = shell_line(line);
    if (request_.input) launch.command_line += text(" < {}", shell_word(*request_.input));
    launches_.push_back(std::move(launch));
  }

  const CandidateRequest& request_;
  const Topology& topology_;
  CpuSet bounds_;
  Environment inherited_;
  std::vector<LaunchFactor> factors_;  ///< From factor 1 on.
  std::vector<Candidate> launches_;
};

}  // namespace

VariedVariable parse_varied_variable(const std::string& source) {
  const std::size_t equals = source.find('=');
  VariedVariable variable{source.substr(0, equals), {""}};
  const std::string& name = variable.name;
  if (equals == std::string::npos || equals + 1 == source.size() || name.empty() || is_digit(name.front()) ||
      !std::ranges::all_of(name, [](char c) { return is_letter(c) || is_digit(c) || c == '_'; }))
    throw Error(text("bad value {} for --vary", quote(source)), "write it like OMP_SCHEDULE=static,guided");
  if (name == "OMP_NUM_THREADS" || name == "OMP_PLACES" || name == "OMP_PROC_BIND")
    throw Error(text("each candidate sets {} itself", name),
                "leave it out; -c bounds the CPUs that are tried");
  for (std::size_t i = equals + 1; i < source.size(); ++i) {
    if (source[i] == ',') {
      variable.values.emplace_back();
      continue;
    }
    if (source.compare(i, 2, "\\,") == 0) ++i;
    variable.values.back() += source[i];
  }
  if (std::set(variable.values.begin(), variable.values.end()).size() < variable.values.size())
    throw Error(text("--vary gives {} the same value twice", name),
                "if a value holds a comma, write it like 'OMP_SCHEDULE=static\\,8,dynamic\\,8'");
  return variable;
}

Command parse_launcher(const std::string& source) {
  if (source.find("{ranks}") == std::string::npos)
    throw Error("--launcher has no {ranks}", "write it like --launcher 'mpirun --bind-to none -np {ranks}'");
  return split_at_blanks(source, "--launcher");
}

SearchSpace plan_candidates(const CandidateRequest& request, const Topology& topology) {
  return CandidatePlanner(request, topology).plan();
}

}  // namespace numawise

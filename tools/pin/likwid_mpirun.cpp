#include "pin/likwid_mpirun.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "affinity/child.hpp"
#include "affinity/domains.hpp"
#include "affinity/rank_layout.hpp"
#include "affinity/shell_words.hpp"
#include "affinity/site_launcher.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"
#include "common/job_report.hpp"
#include "common/machine.hpp"

namespace numawise {
namespace {

void append(Command& line, const Command& more) { line.insert(line.end(), more.begin(), more.end()); }

struct MpirunOptions {
  LaunchRequest launch;
  std::optional<std::string> per_domain;
  std::optional<std::string> pin;
  std::optional<std::size_t> threads;
  std::vector<std::string> variables;
  std::optional<std::string> skip_mask;
  std::vector<std::string> groups;
  bool marker = false;
  bool dry_run = false;
  bool debug = false;
  bool has_verbose_ranks = false;

  [[nodiscard]] bool measures() const { return marker || !groups.empty(); }
};

std::size_t parse_threads(const std::string& given) {
  const std::size_t colon = given.find(':');
  if (colon != std::string::npos && lower(given.substr(colon + 1)) != "close")
    throw Error(text("-t {} is not supported", quote(given)),
                "a rank's threads are neighbours, unless -pin gives them other CPUs");
  return parse_count(given.substr(0, colon), max_cpus, "-t");
}

std::string checked_variable(const std::string& variable) {
  if (variable.find('=') == std::string::npos || !(is_letter(variable.front()) || variable.front() == '_'))
    throw Error("bad variable " + quote(variable), "write -e NAME=VALUE");
  return variable;
}

CommandLine mpirun_command_line(MpirunOptions& options) {
  CommandLine line{.name = "likwid-mpirun",
                   .summary = "run an MPI job with its ranks pinned, and measure it",
                   .synopses = {"[-np N] [-nperdomain X:R[:T] | -pin EXPR_EXPR...] [-g GROUP] COMMAND..."},
                   .epilogue = R"(Examples:
  likwid-mpirun -np 32 ./app                      a core or more for each rank
  likwid-mpirun -nperdomain S:1:8 -g MEM ./app    8 threads on each socket
)",
                   .operands = CommandLine::Operands::command,
                   .failure_status = status_wrapper_failure,
                   .unlisted = {"--dist"}};
  LaunchRequest& launch = options.launch;
  line.value("-n,--np", "N", launch.ranks, "ranks (default: what the layout puts on the hosts)",
             count_up_to("-np", 100'000'000));
  line.value("--nperdomain", "X:R[:T]", options.per_domain, "R ranks of T threads in each domain of kind X");
  line.value("--pin", "EXPRS", options.pin, "a CPU expression for each rank on a host")
      .excludes({"--nperdomain"});
  line.value("-t,--tpp", "N", options.threads, "threads of each rank (default: OMP_NUM_THREADS, or 1)",
             parse_threads);
  line.values("-g,--group", "GROUP", options.groups, "measure it, and merge the ranks' results").as_input();
  line.flag("-m,--marker", options.marker, "measure in marked regions");
  line.action("--stats", "", "accepted; each figure's spread over the ranks is always shown",
              [](const std::string&) {})
      .needs("-g or -m, for a result to write", [&] { return options.measures(); });
  line.value("-s,--skip", "MASK", options.skip_mask, "as in pin");
  line.value("--mpi", "NAME", launch.mpi,
             "slurm, openmpi, intelmpi, mvapich2 or mpich (default: slurm in its jobs, else that of the "
             "mpirun on PATH)");
  line.value("--hostfile", "FILE", launch.hostfile, "the hosts (default: those of the batch job)");
  line.value("--mpiopts", "WORDS", launch.options, "more options for the launcher",
             [](const std::string& given) { return split_at_blanks(given, "--mpiopts"); });
  line.values("-e,--env", "NAME=VALUE", options.variables, "a variable for the ranks", checked_variable);
  line.action("--omp", "NAME", "gnu or intel; both are always pinned", one_word_of("-omp", {"gnu", "intel"}));
  line.flag("-f,--force", launch.oversubscribe, "allow more ranks or threads than there are CPUs");
  line.action("--dist", "D", "refused", [](const std::string&) {
    throw Error("--dist is not supported", "give each rank its CPUs with -pin, as in -pin 0_4_8");
  });
  line.flag("--dry-run", options.dry_run, "print the launcher's command line, and run nothing");
  line.flag("-d,--debug", options.debug, "show that line on stderr, and run it");
  line.flag("--ld", options.has_verbose_ranks, "let each rank say how it is pinned");
  return line;
}

void check_mpirun_options(const Tool& tool, const MpirunOptions& options) {
  if (tool.command().empty())
    throw Error("no command", "write it like 'likwid-mpirun -np 4 -nperdomain S:1 ./app'");
  if (std::ranges::count(tool.command(), ":") > 0)
    throw Error("a lone ':' would make the launcher start a second program, unpinned",
                "run mpirun yourself, with pin --ranks auto before each program");
  if (!options.launch.ranks && !options.pin && !options.per_domain)
    throw Error("the number of ranks is not given", "add -np N, -nperdomain or -pin");
  const SharedOptions& shared = tool.shared;
  if ((shared.csv || shared.json || shared.output) && !options.measures())
    throw Error(text("{} needs -g or -m, for a result to write", shared.csv    ? "--csv"
                                                                 : shared.json ? "--json"
                                                                               : "--output"),
                "see likwid-mpirun -h");
  if (shared.only_plans() && !options.dry_run)
    throw Error(text("{} needs --dry-run", shared.topology ? "--topology" : "--allowed"),
                "see likwid-mpirun -h");
  parse_skip_mask(options.skip_mask.value_or("0"));
}

struct RankShape {
  std::string layout = "auto";  ///< For --ranks.
  std::optional<std::size_t> ranks_per_node{};
  std::optional<std::string> thread_counts{};  ///< For OMP_NUM_THREADS.
};

/// As in LIKWID, a rank has one thread unless something says otherwise, and the hosts are taken to be like
/// this one.
RankShape rank_shape(const Tool& tool, const MpirunOptions& options) {
  const std::optional<std::size_t> threads = options.threads;
  std::optional<std::string> counts = environment_value("OMP_NUM_THREADS");
  for (const std::string& variable : options.variables) {
    if (variable.starts_with("OMP_NUM_THREADS=")) counts = variable.substr(variable.find('=') + 1);
  }
  if (threads) counts = std::to_string(*threads);
  if (const auto& list = options.pin) {
    const std::string layout = list->find('_') == std::string::npos ? *list + "_" : *list;
    return {layout, std::get<std::vector<CpuExpression>>(RankLayout::parse(layout).form).size(), counts};
  }
  const std::optional<std::string>& source = options.per_domain;
  if (!source) return {.thread_counts = counts.value_or("1")};
  const RankLayout layout = RankLayout::parse(*source);
  const auto* form = std::get_if<RankLayout::PerDomain>(&layout.form);
  if (form == nullptr) throw Error("bad value " + quote(*source) + " for -nperdomain", "write it like S:2");
  if (form->threads && threads && form->threads != threads)
    throw Error("-nperdomain and -t give different numbers of threads", "keep one");
  if (form->threads) counts = std::to_string(*form->threads);
  const std::size_t cpus = std::max<std::size_t>(openmp_threads(counts.value_or("1")), 1);
  const auto domains = std::ranges::count_if(
      list_domains(load_topology(topology_source(tool))),
      [&](const Domain& domain) { return domain.letter == form->letter && !domain.compact.empty(); });
  return {text("{}:{}:{}", form->letter, form->ranks, cpus), form->ranks * static_cast<std::size_t>(domains),
          counts};
}

/// This program is pin, and the other tools stand beside it with the same prefix.
std::string installed_tool(std::string_view tool) {
  const std::string own = real_path("/proc/self/exe").value_or("");
  std::string path = own.ends_with("pin") ? text("{}{}", own.substr(0, own.size() - 3), tool)
                                          : installed_path(text("bin/{}", tool));
  if (access(path.c_str(), X_OK) != 0) throw errno_error("cannot run " + quote(path), "install it again");
  return path;
}

/// `results` is the -o of each rank's perfctr.
Command job_command(const Tool& tool, const MpirunOptions& options, const std::string& results) {
  const RankShape shape = rank_shape(tool, options);
  LaunchRequest request = options.launch;
  request.ranks_per_node = shape.ranks_per_node;
  Command line = launcher_command(request);
  Command variables = options.variables;
  if (shape.thread_counts) variables.push_back("OMP_NUM_THREADS=" + *shape.thread_counts);
  if (!variables.empty()) line.emplace_back("env");
  append(line, variables);
  append(line,
         {installed_tool(options.measures() ? "perfctr" : "pin"), "--ranks", shape.layout, "--main", "now"});
  if (request.oversubscribe) line.emplace_back("--oversubscribe");
  if (options.has_verbose_ranks) append(line, {"-V", "1"});
  if (options.skip_mask) append(line, {"-s", *options.skip_mask});
  for (const std::string& group : options.groups) append(line, {"-g", group});
  if (options.marker) line.emplace_back("-m");
  if (options.measures()) append(line, {"-o", results});
  if (tool.command().front().starts_with('-')) line.emplace_back("--");
  append(line, tool.command());
  if (options.debug || tool.shared.is_verbose) tool.note("the job is " + shell_line(line));
  return line;
}

/// A line that can be run as it is, and so leaves the ranks' files for the user.
std::string dry_run_line(const Tool& tool, const MpirunOptions& options) {
  const std::string job = shell_line(job_command(tool, options, "counters.%r.json"));
  if (!options.measures()) return job + "\n";
  Command report{installed_tool("perfctr"), "--report"};
  if (tool.shared.csv) report.emplace_back("-O");
  if (tool.shared.json) report.emplace_back("--json");
  if (tool.shared.output) append(report, {"-o", *tool.shared.output});
  return text("{} && {} counters.*.json\n", job, shell_line(report));
}

/// Where the ranks leave their results for a moment. All hosts must see it, so it is in the working
/// directory, or else at home.
class RankResults {
 public:
  RankResults() {
    for (const std::string& parent : {std::string("."), environment_value("HOME").value_or(".")}) {
      const std::optional<std::string> real = real_path(parent);
      if (!real || access(real->c_str(), W_OK | X_OK) != 0) continue;
      path_ = text("{}/.likwid-mpirun.{}", *real, random_word());
      return;
    }
    throw Error("there is no place for the ranks' results",
                "start in a directory that all hosts share, and that you may write to");
  }
  RankResults(const RankResults&) = delete;
  RankResults& operator=(const RankResults&) = delete;
  ~RankResults() {
    for (const std::string& name : list_directory(path_)) unlink((path_ + "/" + name).c_str());
    rmdir(path_.c_str());
  }

  void create() const {
    if (mkdir(path_.c_str(), 0700) != 0) throw errno_error("cannot make " + quote(path_));
  }

  [[nodiscard]] std::string pattern() const {
    std::string escaped;
    for (const char c : path_) escaped.append(c == '%' ? 2 : 1, c);
    return escaped + "/%r.json";
  }

  [[nodiscard]] std::vector<std::string> files() const {
    std::vector<std::string> paths;
    for (const std::string& name : list_directory(path_)) {
      if (name.ends_with(".json")) paths.push_back(path_ + "/" + name);
    }
    return paths;
  }

 private:
  std::string path_;
};

/// Returns a status as wait() gives it, so that a signal is raised only after the files are gone.
int measure_job(const Tool& tool, const MpirunOptions& options) {
  const Output output(tool);
  const RankResults results;
  Child launcher(job_command(tool, options, results.pattern()), std::nullopt);
  results.create();  // From here on, no signal that can be caught ends this process.
  launcher.start();
  const int ended = launcher.wait().wait_status;
  const std::vector<std::string> files = results.files();
  if (ended == 0 && files.empty())
    throw Error("no rank has left a result", "start in a directory that all hosts share");
  if (ended == 0) return W_EXITCODE(report_job(tool, output, files), 0);
  try {
    if (!files.empty()) report_job(tool, output, files);
  } catch (const Error& error) {
    tool.warn(error.what());
  }
  return ended;
}

}  // namespace

int run_likwid_mpirun(Tool& tool) {
  MpirunOptions options;
  options.launch.oversubscribe = environment_value("LIKWID_FORCE").has_value();
  return tool.run(mpirun_command_line(options), [&] {
    check_mpirun_options(tool, options);
    if (options.dry_run) {
      write_all(STDOUT_FILENO, dry_run_line(tool, options), "to standard output");
      return 0;
    }
    if (options.measures()) return mirror_exit(measure_job(tool, options));
    const Command line = job_command(tool, options, "");
    throw exec_error(line, exec_command(line));
  });
}

}  // namespace numawise

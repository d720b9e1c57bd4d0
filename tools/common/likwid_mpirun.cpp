#include "common/likwid_mpirun.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "affinity/child.hpp"
#include "affinity/domains.hpp"
#include "affinity/rank_layout.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"
#include "common/job_report.hpp"
#include "common/machine.hpp"
#include "common/site_launcher.hpp"

namespace numawise {
namespace {

void append(Command& line, const Command& more) { line.insert(line.end(), more.begin(), more.end()); }

std::string for_a_shell(Command line) {
  const auto is_plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("_-+=:,./@%").find(c) != std::string_view::npos;
  };
  for (std::string& word : line) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) continue;
    std::string quoted = "'";
    for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    word = quoted + "'";
  }
  return join(line, " ");
}

/// Blanks divide them, except within quotes. Nothing is expanded.
Command launcher_options(const std::string& source) {
  Command options;
  char open_quote = 0;
  bool is_in_word = false;
  for (const char c : source) {
    if (open_quote == 0 && is_blank(c)) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) options.emplace_back();
    if (open_quote == 0 ? c == '\'' || c == '"' : c == open_quote) {
      open_quote = open_quote == 0 ? c : '\0';
    } else {
      options.back() += c;
    }
  }
  if (open_quote != 0) throw Error("--mpiopts has an open quote", "close it");
  return options;
}

bool measures_ranks(const Arguments& arguments) { return arguments.has("group") || arguments.has("marker"); }

void check_mpirun_options(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  if (arguments.command.empty())
    throw Error("no command", "write it like 'likwid-mpirun -np 4 -nperdomain S:1 ./app'");
  if (std::ranges::count(arguments.command, ":") > 0)
    throw Error("a lone ':' would make the launcher start a second program, unpinned",
                "run mpirun yourself, with pin --ranks auto before each program");
  tool.allow_one_of({"pin", "nperdomain"});
  if (!arguments.has("np") && !arguments.has("pin") && !arguments.has("nperdomain"))
    throw Error("the number of ranks is not given", "add -np N, -nperdomain or -pin");
  if (arguments.has("dist"))
    throw Error("--dist is not supported", "give each rank its CPUs with -pin, as in -pin 0_4_8");
  for (const char* option : {"csv", "json", "output", "stats"})
    tool.require(option, measures_ranks(arguments), "-g or -m, for a result to write");
  for (const char* option : {"topology", "allowed"})
    tool.require(option, arguments.has("dry-run"), "--dry-run");
  if (const std::string runtime = lower(arguments.value("omp").value_or("gnu"));
      runtime != "gnu" && runtime != "intel")
    throw Error("unknown OpenMP runtime " + quote(runtime), "use gnu or intel, or leave out -omp");
  for (const std::string& variable : arguments.values("env")) {
    if (variable.find('=') == std::string::npos || !(is_letter(variable.front()) || variable.front() == '_'))
      throw Error("bad variable " + quote(variable), "write -e NAME=VALUE");
  }
  parse_skip_mask(arguments.value("skip").value_or("0"));
}

std::optional<std::size_t> threads_option(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.value("tpp");
  if (!given) return std::nullopt;
  const std::size_t colon = given->find(':');
  if (colon != std::string::npos && lower(given->substr(colon + 1)) != "close")
    throw Error(text("-t {} is not supported", quote(*given)),
                "a rank's threads are neighbours, unless -pin gives them other CPUs");
  return parse_count(given->substr(0, colon), max_cpus, "-t");
}

struct RankShape {
  std::string layout = "auto";  ///< For --ranks.
  std::optional<std::size_t> ranks_per_node{};
  std::optional<std::string> thread_counts{};  ///< For OMP_NUM_THREADS.
};

/// As in LIKWID, a rank has one thread unless something says otherwise, and the nodes are taken to be like
/// this one.
RankShape rank_shape(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  const std::optional<std::size_t> threads = threads_option(arguments);
  std::optional<std::string> counts = environment_value("OMP_NUM_THREADS");
  for (const std::string& variable : arguments.values("env")) {
    if (variable.starts_with("OMP_NUM_THREADS=")) counts = variable.substr(variable.find('=') + 1);
  }
  if (threads) counts = std::to_string(*threads);
  if (const auto list = arguments.value("pin")) {
    const std::string layout = list->find('_') == std::string::npos ? *list + "_" : *list;
    return {layout, std::get<std::vector<CpuExpression>>(RankLayout::parse(layout).form).size(), counts};
  }
  const std::optional<std::string> source = arguments.value("nperdomain");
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
Command job_command(const Tool& tool, const std::string& results) {
  const Arguments& arguments = tool.arguments();
  const RankShape shape = rank_shape(tool);
  const bool forces = arguments.has("force") || environment_value("LIKWID_FORCE");
  LaunchRequest request{.mpi = arguments.value("mpi"),
                        .ranks_per_node = shape.ranks_per_node,
                        .hostfile = arguments.value("hostfile"),
                        .oversubscribe = forces,
                        .options = launcher_options(arguments.value("mpiopts").value_or(""))};
  if (const auto ranks = arguments.value("np")) request.ranks = parse_count(*ranks, 100'000'000, "-np");
  Command line = launcher_command(request);
  Command variables = arguments.values("env");
  if (shape.thread_counts) variables.push_back("OMP_NUM_THREADS=" + *shape.thread_counts);
  if (!variables.empty()) line.emplace_back("env");
  append(line, variables);
  append(line, {installed_tool(measures_ranks(arguments) ? "perfctr" : "pin"), "--ranks", shape.layout,
                "--main", "now"});
  if (forces) line.emplace_back("--oversubscribe");
  if (arguments.has("ld")) append(line, {"-V", "1"});
  if (const auto mask = arguments.value("skip")) append(line, {"-s", *mask});
  for (const std::string& group : arguments.values("group")) append(line, {"-g", group});
  if (arguments.has("marker")) line.emplace_back("-m");
  if (measures_ranks(arguments)) append(line, {"-o", results});
  if (arguments.command.front().starts_with('-')) line.emplace_back("--");
  append(line, arguments.command);
  if (arguments.has("debug") || arguments.value("verbose").value_or("0") != "0")
    tool.note("the job is " + for_a_shell(line));
  return line;
}

/// A line that can be run as it is, and so leaves the ranks' files for the user.
std::string dry_run_line(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  const std::string job = for_a_shell(job_command(tool, "counters.%r.json"));
  if (!measures_ranks(arguments)) return job + "\n";
  Command report{installed_tool("perfctr"), "--report"};
  if (arguments.has("csv")) report.emplace_back("-O");
  if (arguments.has("json")) report.emplace_back("--json");
  if (const auto file = arguments.value("output")) append(report, {"-o", *file});
  return text("{} && {} counters.*.json\n", job, for_a_shell(report));
}

/// Where the ranks leave their results for a moment. All nodes must see it, so it is in the working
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
                "start in a directory that all nodes share, and that you may write to");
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
int measure_job(const Tool& tool) {
  const Output output(tool);
  const RankResults results;
  Child launcher(job_command(tool, results.pattern()), std::nullopt);
  results.create();  // From here on, no signal that can be caught ends this process.
  launcher.start();
  const int ended = launcher.wait().wait_status;
  const std::vector<std::string> files = results.files();
  if (ended == 0 && files.empty())
    throw Error("no rank has left a result", "start in a directory that all nodes share");
  if (ended == 0) return W_EXITCODE(report_job(tool, output, files), 0);
  try {
    if (!files.empty()) report_job(tool, output, files);
  } catch (const Error& error) {
    tool.warn(error.what());
  }
  return ended;
}

}  // namespace

void use_mpirun_options(Usage& usage) {
  usage = {.name = "likwid-mpirun",
           .summary = "run an MPI job with its ranks pinned, and measure it",
           .synopses = {"[-np N] [-nperdomain X:R[:T] | -pin EXPR_EXPR...] [-g GROUP] COMMAND..."},
           .options = {{"n", "np", "N", "ranks (default: what the layout puts on the hosts)"},
                       {"", "nperdomain", "X:R[:T]", "R ranks of T threads in each domain of kind X"},
                       {"", "pin", "EXPRS", "a CPU expression for each rank on a node"},
                       {"t", "tpp", "N", "threads of each rank (default: OMP_NUM_THREADS, or 1)"},
                       {"g", "group", "GROUP", "measure it, and merge the ranks' results", true},
                       {"m", "marker", "", "in marked regions"},
                       {"", "stats", "", "with each figure's spread over the ranks, as always"},
                       {"s", "skip", "MASK", "as in pin"},
                       {"", "mpi", "NAME",
                        "slurm, openmpi, intelmpi, mvapich2 or mpich (default:\nslurm in its jobs, else that "
                        "of the mpirun on PATH)"},
                       {"", "hostfile", "FILE", "the hosts (default: those of the batch job)"},
                       {"", "mpiopts", "WORDS", "more options for the launcher"},
                       {"e", "env", "NAME=VALUE", "a variable for the ranks", true},
                       {"", "omp", "NAME", "gnu or intel; both are always pinned"},
                       {"f", "force", "", "allow more ranks or threads than there are CPUs"},
                       {"", "dist", "D", "refused"},
                       {"", "dry-run", "", "print the launcher's line, and run nothing"},
                       {"d", "debug", "", "show that line on stderr, and run it"},
                       {"", "ld", "", "let each rank say how it is pinned"}},
           .epilogue = R"(Examples:
  likwid-mpirun -np 32 ./app                      a core or more for each rank
  likwid-mpirun -nperdomain S:1:8 -g MEM ./app    8 threads on each socket
)",
           .takes_command = true,
           .unlisted = {"dist"}};
}

int run_mpirun(const Tool& tool) {
  check_mpirun_options(tool);
  if (tool.arguments().has("dry-run")) {
    write_all(STDOUT_FILENO, dry_run_line(tool), "to standard output");
    return 0;
  }
  if (measures_ranks(tool.arguments())) return mirror_exit(measure_job(tool));
  const Command line = job_command(tool, "");
  throw exec_error(line, exec_command(line));
}

}  // namespace numawise

#include "perfctr/options.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"
#include "common/pinning.hpp"

namespace numawise {
namespace {

using Action = PerfctrOptions::Action;

constexpr const char* epilogue = R"(CPU expressions are those of pin; see pin -h.

Examples:
  perfctr --analyze ./app                      why is it slow?
  perfctr -C 0-3 ./app                         CPU time and page faults
  perfctr -C S0:0-3 -g FLOPS_DP ./app          a group; -a lists them
  perfctr -C 0 -g page-faults,cycles ./app     events of your choice
  perfctr -C 0-3 -g L2 -m -o run.json ./app    marked regions, to a file
  perfctr -C 0-3 -m --roofline r.svg ./app     what limits each region?
  perfctr -g MEM -t 100ms -o mem.svg ./app     a plot over time
  perfctr -g CLOCK -S 10s --pid 4711           ten seconds of a running job
  perfctr --jobs                               whose job wastes this node?
  perfctr --top                                the same, live
)";

auto time_parser(std::string_view option) {
  return [option](const std::string& word) {
    constexpr double shortest_seconds = 1e-3;
    const double seconds = parse_seconds(word);
    if (seconds < shortest_seconds)
      throw Error(text("{} is too short for {}", word, option), "use 1ms or more");
    return seconds;
  };
}

void declare_counting(CommandLine& line, const Tool& tool, PerfctrOptions& options) {
  CounterRequest& request = options.request;
  line.action("-C,--pin", "EXPR", "pin the program to these CPUs and count there",
              [&](const std::string& word) {
                request.cpus.expression = word;
                request.pins_to_cpus = true;
              });
  line.value("-c,--cpus", "EXPR", request.cpus.expression,
             "count on these CPUs without pinning (default: all allowed CPUs)")
      .excludes({"--pin"});
  line.values("-g,--group", "GROUP", request.groups,
              "a group's name or file, or events joined by commas (default: SOFTWARE)")
      .as_input();
  line.flag("-m,--marker", options.counts_regions, "report the regions that the program marks")
      .excludes({"--stethoscope", "--timeline", "--interval"});
  line.value("--roofline", "FILE", options.roofline,
             "with -m: plot the regions under this machine's ceilings, as SVG")
      .needs("-m", [&] { return options.counts_regions; });
  line.value("--profile", "FILE", options.profile,
             "from bench node (default: the cached one, which --roofline measures if there is none)")
      .as_input()
      .needs("--roofline or --analyze",
             [&] { return options.roofline || options.action == Action::analyze; });
  line.value("-S,--stethoscope", "TIME", request.duration_seconds, "count for this long, without a command",
             time_parser("--stethoscope"))
      .without_command()
      .needs("--prometheus or --influx if -t is given too",
             [&] { return !request.interval_seconds || options.monitors(); });
  line.value("-t,--timeline", "TIME", request.interval_seconds, "report at this interval; -o x.svg plots",
             time_parser("--timeline"));
  line.value("-T,--turn", "TIME", request.turn_seconds,
             "let several groups take turns of this length (default: 2s, for those with hardware events)",
             time_parser("--turn"));
  line.value("--pid", "PID", request.process, "count this running process");
  line.value("--prometheus", "FILE", options.prometheus,
             "keep a textfile for node_exporter, at the interval of -t");
  line.flag("--influx", options.influx, "or stream InfluxDB's line protocol");
  for (const char* monitoring : {"--prometheus", "--influx"}) {
    line[monitoring]
        .excludes({"--influx", "--marker", "--turn", "--pin", "--output", "--json", "--csv"})
        .without_command()
        .needs("-t TIME, or -S TIME for one sample",
               [&] { return request.interval_seconds || request.duration_seconds; });
  }
  line.flag("--totals", request.counts_only_totals,
            "no figures for single CPUs, so that threads start quickly on a large machine")
      .excludes({"--marker", "--analyze", "--timeline", "--interval", "--report", "--lint"})
      .needs("a command", [&] { return !tool.command().empty(); });
  line.value("--counters-for", "CPUS", request.counters_for,
             "with -C: a new thread gets counters for all-cpus, or only for its own-cpus (default: own-cpus "
             "on a large machine)",
             one_of<CountersFor>("--counters-for",
                                 {{"all-cpus", CountersFor::all_cpus}, {"own-cpus", CountersFor::own_cpus}}))
      .excludes({"--marker", "--analyze", "--totals", "--report", "--lint"})
      .needs("-C or --ranks, and a command", [&] { return request.pins() && !tool.command().empty(); });
  line.flag("--stats", options.always_with_stats,
            "print the full tables even on a terminal, and the STAT tables even for a single CPU");
}

/// pin's options for placing pages and checking the placement.
void declare_placement(CommandLine& line, const Tool& tool, PerfctrOptions& options) {
  declare_memory_options(line, options.request.memory);
  line.flag("--verify", options.request.verifies, "also report where threads and pages were, as pin does");
  line.flag("--strict", options.strict, "exit with 1 if --verify, --analyze or --jobs has a finding");
  for (const char* name : {"--mem", "--no-numa-balancing"})
    line[name].excludes({"--report", "--lint"}).needs("a command", [&] { return !tool.command().empty(); });
  for (const char* name : {"--verify", "--strict"}) {
    line[name].excludes({"--report", "--lint"}).needs("a command", [&] {
      return !tool.command().empty() || options.action == Action::analyze || options.lists_jobs;
    });
  }
}

void declare_analysis(CommandLine& line, const Tool& tool, PerfctrOptions& options) {
  const CounterRequest& request = options.request;
  line.action("--analyze", "", "say why the program is slow, and what would help; see perfctr-analyze(1)",
              [&options](const auto&) { options.action = Action::analyze; })
      .excludes({"--cpus", "--group", "--marker", "--timeline", "--interval", "--turn", "--prometheus",
                 "--influx", "--stats", "--roofline"})
      .needs("this machine, so leave out --topology and --allowed; --predict replays a run on another",
             [&] { return !tool.shared.only_plans(); })
      .needs("a command, or --pid PID with -S TIME",
             [&] { return !tool.command().empty() || (request.process && request.duration_seconds); });
  line.value("--predict", "MACHINE", options.predicted_machine,
             "with --analyze: which arrays would be remote there; an XML file or a description, as for "
             "--topology")
      .as_input()
      .needs("--analyze");
}

void declare_jobs(CommandLine& line, const Tool& tool, PerfctrOptions& options) {
  line.flag("--jobs", options.lists_jobs,
            "say what each job on this node holds, uses and wastes; see perfctr-jobs(1)")
      .needs("one sample for --strict, so leave out -t, --prometheus and --influx",
             [&] { return !options.strict || (!options.request.interval_seconds && !options.monitors()); });
  line.action("--top", "", "show the cores, the memory and the jobs, live",
              [&options](const auto&) { options.action = Action::top; })
      .excludes({"--jobs", "--group", "--stethoscope", "--prometheus", "--influx", "--output", "--json",
                 "--csv", "--strict"});
  for (const char* name : {"--jobs", "--top"}) {
    line[name]
        .excludes({"--analyze", "--report", "--groups",   "--events", "--search",    "--explain",
                   "--info",    "--doctor", "--validate", "--lint",   "--dump-pmus", "--cpus",
                   "--pin",     "--marker", "--turn",     "--pid",    "--perfpid",   "--ranks",
                   "--stats",   "--verify", "--interval"})
        .without_command()
        .needs("this machine, so leave out --topology and --allowed",
               [&] { return !tool.shared.only_plans(); });
  }
  line.values("--job-cgroups", "PATTERN", options.jobs.patterns,
              "these cgroups are jobs too, as in 'system.slice/docker-*.scope'", parse_cgroup_pattern)
      .needs("--jobs or --top", [&] { return options.lists_jobs || options.action == Action::top; });
  line.value("--summaries", "DIR", options.jobs.summary_directory,
             "keep a summary of each job there, for an epilogue")
      .needs("--jobs, and --prometheus or --influx",
             [&] { return options.lists_jobs && options.monitors(); });
}

/// The options that do something else than count.
void declare_actions(CommandLine& line, const Tool& tool, PerfctrOptions& options) {
  const auto declare = [&](std::string_view names, Action action, std::string_view help) -> Option& {
    Option& option =
        line.action(names, "", help, [&options, action](const auto&) { options.action = action; });
    if (action != Action::explain)
      option.needs("this machine, so leave out --topology and --allowed",
                   [&] { return !tool.shared.only_plans(); });
    if (action != Action::lint && action != Action::report) option.without_command();
    return option.excludes({"--analyze", "--report", "--groups", "--events", "--search", "--explain",
                            "--info", "--doctor", "--validate", "--lint", "--dump-pmus", "--marker",
                            "--stethoscope", "--timeline", "--interval", "--turn", "--pid", "--perfpid",
                            "--ranks"});
  };
  const auto has_files = [&tool] { return !tool.command().empty(); };
  declare("--report", Action::report, "merge the JSON files of a job's ranks, or show a saved analysis")
      .with_files()
      .needs("the files to merge", has_files)
      .excludes({"--group", "--cpus", "--pin"});
  line.flag("--diff", options.compares_runs, "with --report: show what changed between two analyses")
      .needs("--report")
      .needs("two analyses, each a file or the directory of a job's ranks",
             [&tool] { return tool.command().size() == 2; });
  declare("-a,--groups", Action::list_groups, "list the groups, and whether they work here");
  declare("-e,--events", Action::list_events, "list the events, and whether they work here");
  Option& search = declare("-E,--search", Action::list_events, "list the events whose name holds this text");
  search.value_name = "TEXT";
  search.store = [&options](const std::string& word) {
    options.action = Action::list_events;
    options.search = word;
  };
  declare("-H,--explain", Action::explain, "explain the group given with -g");
  declare("-i,--info", Action::info, "describe the CPU and its PMUs");
  declare("--doctor", Action::doctor, "say what stands in the way of counting, and the remedy");
  declare("--validate", Action::validate, "count known work, and say which groups are right");
  declare("--lint", Action::lint, "check group files").with_files().needs("the files to check", has_files);
  declare("--dump-pmus", Action::dump_pmus, "write what a bug report needs");
}

/// Either way of access comes to the same, since counters come through perf_event.
void check_access_mode(const std::string& mode) {
  if (mode != "0" && mode != "1")
    throw Error("bad value " + quote(mode) + " for -M", "give 0 or 1, or leave it out");
}

/// On Intel's CPUs, LIKWID adds the fixed counters to a list of events that names counters.
std::string with_fixed_counters(std::string events) {
#if defined(__x86_64__)
  const auto holds = [&](std::string_view part) { return events.find(part) != std::string::npos; };
  if (!static_cast<bool>(__builtin_cpu_is("intel")) || (!holds(":PMC") && !holds(":FIXC"))) return events;
  for (const std::string_view fixed :
       {"INSTR_RETIRED_ANY:FIXC0", "CPU_CLK_UNHALTED_CORE:FIXC1", "CPU_CLK_UNHALTED_REF:FIXC2"}) {
    if (!holds(fixed.substr(fixed.find(':')))) events += text(",{}", fixed);
  }
#endif
  return events;
}

void adapt_to_likwid_perfctr(CommandLine& line, const Tool& tool, PerfctrOptions& options) {
  CounterRequest& request = options.request;
  line.action("-d,--interval", "TIME", "the old -t, whose rows go to stdout", [&](const std::string& word) {
    options.has_timeline_on_stdout = true;
    if (!request.interval_seconds) request.interval_seconds = time_parser("--interval")(word);
  });
  // LIKWID passes over these without a word.
  line["--stats"].excludes(
      {"--timeline", "--interval", "--groups", "--events", "--search", "--explain", "--info"});
  line["--group"].excludes({"--events", "--search", "--info"});
  line["--group"].store = [&](const std::string& word) {
    request.groups.push_back(with_fixed_counters(word));
  };
  line["--msr-access"].store = check_access_mode;
  // Values are stored in the order of the declarations, so --main still has the last word.
  line["--pin"].store = [&request, store = line["--pin"].store](const std::string& word) {
    request.pinning.main_now = true;
    store(word);
  };
  line["--skip"].store = [&tool, store = line["--skip"].store](const std::string& word) {
    if (tool.command().empty())
      throw Error("-s is the skip mask today", text("to count for a time, write -S {}s", word));
    store(word);
  };
}

std::string sockets_as_expression(const std::string& list) {
  const std::optional<IdSet> sockets = IdSet::from_list(list);
  if (!sockets || sockets->empty()) throw Error("bad list of sockets " + quote(list), "write it like 0,2-3");
  std::vector<std::string> domains;
  for (const int socket : *sockets) domains.push_back(text("S{}", socket));
  return join(domains, "@");
}

CommandLine powermeter_command_line(PerfctrOptions& options) {
  CommandLine line{.name = "likwid-powermeter",
                   .summary = "measure each socket's energy",
                   .synopses = {"[-c SOCKETS] [-s TIME | COMMAND...]"},
                   .epilogue = "It is perfctr -g ENERGY.\n",
                   .operands = CommandLine::Operands::command,
                   .failure_status = status_wrapper_failure};
  options.request.groups = {"ENERGY"};
  options.shows_only_energy = true;
  line.value("-c,--sockets", "SOCKETS", options.request.cpus.expression, "as in 0-1 (default: all)",
             sockets_as_expression);
  line.value("-s,--stethoscope", "TIME", options.request.duration_seconds, "without a command (default: 2s)",
             time_parser("--stethoscope"))
      .without_command();
  const auto point_to_topo = [](const auto&) {
    throw Error("clocks and power limits have moved", "run topo --power");
  };
  line.action("-i,--limits", "", "see topo --power", point_to_topo);
  line.action("--info", "", "likewise", point_to_topo);
  line.action("-t,-f,--temperatures", "", "see sensors(1)", [](const auto&) {
    throw Error("temperatures are not measured", "run sensors, from lm-sensors");
  });
  line.action("-p,--with-clock", "", "print perfctr's tables, with the clock and CPI",
              [&](const auto&) { options.shows_only_energy = false; });
  line.action("-M,--msr-access", "MODE", "accepted; does nothing", check_access_mode);
  return line;
}

}  // namespace

CommandLine perfctr_command_line(Tool& tool, PerfctrOptions& options) {
  if (tool.likwid_name == "likwid-powermeter") return powermeter_command_line(options);
  CommandLine line{
      .name = "perfctr",
      .summary = "count what a program does on each CPU",
      .synopses = {"--analyze [-C EXPR | --ranks LAYOUT] COMMAND [ARG...]", "--analyze --pid PID -S TIME",
                   "[-C EXPR | -c EXPR] [-g GROUP]... [-m | -t TIME] COMMAND [ARG...]",
                   "[-c EXPR] [-g GROUP]... [-S TIME | -t TIME] [--pid PID]",
                   "[-g GROUP]... -t TIME (--prometheus FILE | --influx)",
                   "--jobs [-g GROUP]... [-S TIME | -t TIME] [--prometheus FILE]", "--top [-t TIME]",
                   "--ranks LAYOUT [-g GROUP]... [-m] -o 'run/%h.%r.json' COMMAND...",
                   "--report FILE... | --report BEFORE AFTER --diff",
                   "-a | -e | -E TEXT | -H -g GROUP | -i | --lint FILE...",
                   "--doctor | --validate [-g GROUP]... | --dump-pmus"},
      .epilogue = epilogue,
      .operands = CommandLine::Operands::command,
      .failure_status = status_wrapper_failure,
      .remedies = {
          {"--explain", "name the group with -g, as in -H -g MEM"},
          {"--events", "it lists events; to count one, write -g cycles"},
          {"--influx",
           "it sends nothing itself, and writes to standard output; let Telegraf's execd input run it"}}};
  CounterRequest& request = options.request;
  declare_analysis(line, tool, options);
  declare_counting(line, tool, options);
  declare_placement(line, tool, options);
  declare_jobs(line, tool, options);
  declare_actions(line, tool, options);
  tool.declare_quiet(line);
  line.value("--perfpid", "PID", request.process, "LIKWID's name for --pid");
  line.action("--execpid", "", "accepted for LIKWID's scripts; does nothing", [](const auto&) {});
  line.action("-f,--force", "", "likewise", [](const auto&) {});
  line.action("-M,--msr-access", "MODE", "likewise", [](const auto&) {});
  for (const char* attaching : {"--pid", "--perfpid"}) {
    line[attaching]
        .excludes({"--pid", "--marker"})
        .without_command()
        .needs("-c in place of -C; pin --pid moves a running process", [&] { return !request.pins_to_cpus; })
        .needs("this machine, so leave out --topology", [&] { return !tool.shared.topology; });
  }
  declare_rank_options(line, request.ranks, [&] {
    return request.verifies || options.strict || options.action == Action::analyze;
  });
  line["--ranks"].needs("a command", [&] { return !tool.command().empty(); });
  line.flag("--oversubscribe", request.ranks.oversubscribe,
            "with --ranks: let ranks share CPUs if there are too few")
      .needs("--ranks", [&] { return request.ranks.layout.has_value(); });
  declare_pinning_options(line, request.pinning, {"-C, which pins", [&] { return request.pins(); }});
  if (!tool.likwid_name.empty()) adapt_to_likwid_perfctr(line, tool, options);
  return line;
}

void complete_request(const Tool& tool, PerfctrOptions& options) {
  refuse_command_when_planning(tool);
  CounterRequest& request = options.request;
  request.command = tool.command();
  request.is_for_roofline = options.roofline.has_value();
  request.cpus = cpu_request(tool, request.cpus.expression);
  request.verifies |= options.strict && !options.lists_jobs;
  options.jobs.has_groups = !request.groups.empty();
  request.cpus.source.is_for_placing_only = options.action == Action::count && !tool.shared.topology &&
                                            !options.lists_jobs && !request.verifies &&
                                            request.memory == MemoryRequest();
  if (tool.likwid_name == "likwid-powermeter" && request.command.empty() && !request.duration_seconds)
    request.duration_seconds = 2;
}

}  // namespace numawise

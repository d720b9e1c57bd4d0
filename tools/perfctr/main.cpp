#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "common/group_report.hpp"
#include "common/job_report.hpp"
#include "common/machine.hpp"
#include "common/pinning.hpp"
#include "common/profiles.hpp"
#include "common/status_reason.hpp"
#include "perfctr/diagnosis.hpp"
#include "perfctr/likwid_listings.hpp"
#include "perfctr/likwid_report.hpp"
#include "perfctr/listings.hpp"
#include "perfctr/plan.hpp"
#include "perfctr/validate.hpp"

namespace numawise {
namespace {

constexpr const char* epilogue = R"(CPU expressions are those of pin; see pin -h.

Examples:
  perfctr -C 0-3 ./app                         CPU time and page faults
  perfctr -C S0:0-3 -g FLOPS_DP ./app          a group; -a lists them
  perfctr -C 0 -g page-faults,cycles ./app     events of your choice
  perfctr -C 0-3 -g L2 -m -o run.json ./app    marked regions, to a file
  perfctr -C 0-3 -m --roofline r.svg ./app     what limits each region?
  perfctr -g MEM -t 100ms -o mem.svg ./app     a plot over time
  perfctr -g CLOCK -S 10s --pid 4711           ten seconds of a running job
)";

Usage usage() {
  Usage usage{
      .name = "perfctr",
      .summary = "count what a program does on each CPU",
      .synopses = {"[-C EXPR | -c EXPR] [-g GROUP]... [-m | -t TIME] COMMAND [ARG...]",
                   "[-c EXPR] [-g GROUP]... [-S TIME | -t TIME] [--pid PID]",
                   "[-g GROUP]... -t TIME (--prometheus FILE | --influx)",
                   "--ranks LAYOUT [-g GROUP]... [-m] -o 'run/%h.%r.json' COMMAND...", "--report FILE...",
                   "-a | -e | -E TEXT | -H -g GROUP | -i | --lint FILE...",
                   "--doctor | --validate [-g GROUP]... | --dump-pmus"},
      .options =
          {{"C", "pin", "EXPR", "pin the program to these CPUs and count there"},
           {"c", "cpus", "EXPR", "count on these CPUs without pinning (default: all\nallowed CPUs)"},
           {"g", "group", "GROUP", "a group's name or file, or events joined by commas\n(default: SOFTWARE)",
            true},
           {"m", "marker", "", "report the regions that the program marks"},
           {"", "roofline", "FILE", "with -m: plot the regions under this machine's\nceilings, as SVG"},
           profile_option,
           {"S", "stethoscope", "TIME", "count for so long, without a command"},
           {"t", "timeline", "TIME", "report at this interval; -o x.svg plots"},
           {"T", "turn", "TIME",
            "let several groups take turns of this length\n(default: 2s, for those with hardware events)"},
           {"", "pid", "PID", "count this running process"},
           {"", "prometheus", "FILE", "keep a textfile for node_exporter, at the interval\nof -t"},
           {"", "influx", "", "or stream InfluxDB's line protocol"},
           {"", "report", "", "merge the JSON files of a job's ranks"},
           {"", "stats", "", "print the STAT tables for a single CPU too"},
           {"a", "groups", "", "list the groups, and whether they work here"},
           {"e", "events", "", "list the events, and whether they work here"},
           {"E", "search", "TEXT", "list the events whose name holds this text"},
           {"H", "explain", "", "explain the group given with -g"},
           {"i", "info", "", "describe the CPU and its PMUs"},
           {"", "doctor", "", "say what stands in the way of counting, and the remedy"},
           {"", "validate", "", "count known work, and say which groups are right"},
           {"", "lint", "", "check group files"},
           {"", "dump-pmus", "", "write what a bug report needs"},
           {"q", "quiet", "", "leave out notes"},
           {"", "perfpid", "PID", "LIKWID's name for --pid"},
           {"", "execpid", "", "accepted for LIKWID's scripts; does nothing"},
           {"f", "force", "", "likewise"},
           {"M", "msr-access", "MODE", "likewise"}},
      .epilogue = epilogue,
      .takes_command = true,
      .file_options = {"lint", "report"},
      .remedies = {
          {"--explain", "name the group with -g, as in -H -g MEM"},
          {"--events", "it lists events; to count one, write -g cycles"},
          {"--influx",
           "it sends nothing itself, and writes to standard output; let Telegraf's execd input run it"},
          {"--verify", "that is an option of pin"}}};
  declare_rank_options(usage.typed, rank_options);
  declare_pinning_options(usage.typed, pinning_options, {"-C, which pins", [] { return true; }});
  return usage;
}

constexpr auto inquiries = std::to_array<std::string_view>(
    {"groups", "events", "search", "explain", "info", "doctor", "validate", "dump-pmus", "lint", "report"});

bool monitors(const Tool& tool) {
  return tool.arguments().has("prometheus") || tool.arguments().has("influx");
}

void check_monitoring_options(const Tool& tool) {
  for (const char* option : {"marker", "turn", "pin", "output", "json", "csv"})
    tool.allow_one_of({"prometheus", "influx", option});
  for (const char* option : {"prometheus", "influx"}) {
    tool.refuse_command_with(option);
    tool.require(option, tool.arguments().has("timeline") || tool.arguments().has("stethoscope"),
                 "-t TIME, or -S TIME for one sample");
  }
}

void check_options(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  tool.allow_one_of({"pin", "cpus"});
  tool.allow_one_of({"pid", "perfpid", "marker"});
  tool.require("ranks", !arguments.command.empty(), "a command");
  tool.require("report", !arguments.command.empty(), "the files to merge");
  for (const char* option : {"group", "cpus", "pin"}) tool.allow_one_of({"report", option});
  if (monitors(tool)) {
    check_monitoring_options(tool);
  } else {
    tool.allow_one_of({"marker", "stethoscope", "timeline"});
  }
  tool.allow_one_of(
      {"groups", "events", "search", "explain", "info", "doctor", "validate", "dump-pmus", "lint", "report"});
  for (const std::string_view inquiry : inquiries) {
    if (inquiry != "lint" && inquiry != "report") tool.refuse_command_with(inquiry);
    for (const char* mode : {"marker", "stethoscope", "timeline", "turn", "pid", "perfpid", "ranks"})
      tool.allow_one_of({inquiry, mode});
    if (inquiry != "explain")
      tool.require(inquiry, !topology_source(tool).is_hypothetical(),
                   "this machine, so leave out --topology and --allowed");
  }
  for (const char* mode : {"stethoscope", "pid", "perfpid"}) tool.refuse_command_with(mode);
  for (const char* attach : {"pid", "perfpid"})
    tool.require(attach, !arguments.has("pin"), "-c in place of -C; pin --pid moves a running process");
  tool.require("roofline", arguments.has("marker"), "-m");
  tool.require("profile", arguments.has("roofline"), "--roofline");
  tool.require("lint", !arguments.command.empty(), "the files to check");
  refuse_command_when_planning(tool);
  for (const char* option : {"main", "worker", "helper", "skip"})
    tool.require(option, arguments.has("pin") || arguments.has("ranks"), "-C, which pins");
}

Report inquire(const Tool& tool, const CounterHost& host, const Output& output) {
  const Arguments& arguments = tool.arguments();
  if (arguments.has("explain")) return groups_explanation(requested_groups(tool, host));
  const ChosenCpus chosen = choose_cpus(tool, arguments.value(arguments.has("pin") ? "pin" : "cpus"));
  if (arguments.has("info") && arguments.has_likwid_name && output.format() == Output::Format::text)
    return {.blocks = {Lines{{std::string(trim(likwid_info(host, chosen.topology)))}}}};
  if (arguments.has("info")) return info_report(host, chosen.topology, output);
  if (arguments.has("doctor")) return doctor_report(host, chosen.topology);
  if (arguments.has("dump-pmus")) return pmu_dump(host, chosen.topology);
  const Columns columns(chosen.cpus, chosen.topology);
  if (arguments.has("groups")) return groups_listing(tool, host, columns);
  return events_listing(host, columns, arguments.value("search").value_or(""));
}

Output output_for(const Tool& tool) {
  if (tool.arguments().has("timeline")) return Output(tool, {Output::Format::svg});
  return tool.arguments().has("dump-pmus") ? Output::json_only(tool) : Output(tool);
}

int run(const Tool& tool) {
  const Arguments& arguments = tool.arguments();
  check_options(tool);
  const Output output = output_for(tool);
  if (arguments.has("report")) return report_job(tool, output, arguments.command);
  if (topology_source(tool).description) {
    output.write(plan_for_other_machine(tool));
    return 0;
  }
  const CounterHost host(arguments.has_likwid_name);
  if (const std::optional<std::string> listing = likwid_listing(tool, output, host)) {
    output.write(*listing);
    return 0;
  }
  if (arguments.has("lint")) {
    bool is_clean = false;
    const Report report = lint_report(tool, arguments.command, host, is_clean);
    output.write(report);
    return status_because(tool, is_clean ? 0 : status_finding, std::get<Lines>(report.blocks.front()).lines);
  }
  if (arguments.has("validate")) return validate_groups(make_job(tool, output, host));
  if (std::ranges::any_of(inquiries, [&](std::string_view inquiry) { return arguments.has(inquiry); })) {
    output.write(inquire(tool, host, output));
    return 0;
  }
  const Job job = make_job(tool, output, host);
  if (topology_source(tool).is_hypothetical()) {
    output.write(plan_listing(job.groups, job.columns.cpus));
    return 0;
  }
  if (arguments.command.empty() && !job.process && !arguments.has("stethoscope") &&
      !arguments.has("timeline")) {
    throw Error("no command to run", "write it like 'perfctr -C 0-3 -g CLOCK ./app', or see perfctr -h");
  }
  if (monitors(tool)) return monitor_node(job);
  if (arguments.has_likwid_name) write_likwid_banner(job);
  return arguments.has("marker") ? measure_regions(job) : measure_groups(job);
}

}  // namespace
}  // namespace numawise

int main(int argc, char** argv) {
  return numawise::run_tool(numawise::usage(), numawise::status_wrapper_failure, argc, argv, numawise::run);
}

#include "common/likwid_aliases.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/id_set.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

void set_default(Arguments& arguments, const char* option, const std::string& value) {
  arguments.options.try_emplace(option, std::vector{value});
}

std::optional<std::string> take_option(Arguments& arguments, const char* option) {
  std::optional<std::string> value = arguments.value(option);
  arguments.options.erase(option);
  return value;
}

void rename_option(Arguments& arguments, const char* from, const char* to) {
  if (const auto value = take_option(arguments, from)) set_default(arguments, to, *value);
}

bool is_intel() {
#if defined(__x86_64__)
  return static_cast<bool>(__builtin_cpu_is("intel"));
#else
  return false;
#endif
}

/// LIKWID passes over such an option without a word.
void refuse_idle_option(const Arguments& arguments, const char* option,
                        std::initializer_list<const char*> modes) {
  for (const char* mode : modes) {
    if (arguments.has(option) && arguments.has(mode))
      throw Error(text("--{} has no effect with --{}", option, mode), "leave it out");
  }
}

/// Either way of access comes to the same, since counters come through perf_event.
void check_access_mode(const Arguments& arguments) {
  const std::string mode = arguments.value("msr-access").value_or("0");
  if (mode != "0" && mode != "1")
    throw Error("bad value " + quote(mode) + " for -M", "give 0 or 1, or leave it out");
}

void adapt_perfctr(Arguments& arguments) {
  check_access_mode(arguments);
  refuse_idle_option(arguments, "stats",
                     {"timeline", "interval", "groups", "events", "search", "explain", "info"});
  refuse_idle_option(arguments, "group", {"events", "search", "info"});
  // It stays, since the timeline goes elsewhere under the old name.
  if (const auto interval = arguments.value("interval")) set_default(arguments, "timeline", *interval);
  if (arguments.has("skip") && arguments.command.empty())
    throw Error("-s is the skip mask today",
                text("to count for a time, write -S {}s", *arguments.value("skip")));
  if (arguments.has("pin") && !arguments.command.empty()) set_default(arguments, "main", "now");
  if (!arguments.has("group") || !is_intel()) return;
  for (std::string& events : arguments.options["group"]) {
    if (events.find(":PMC") == std::string::npos && events.find(":FIXC") == std::string::npos) continue;
    for (const std::string_view fixed :
         {"INSTR_RETIRED_ANY:FIXC0", "CPU_CLK_UNHALTED_CORE:FIXC1", "CPU_CLK_UNHALTED_REF:FIXC2"}) {
      if (events.find(fixed.substr(fixed.find(':'))) == std::string::npos) events += text(",{}", fixed);
    }
  }
}

void adapt_bench(Arguments& arguments) {
  rename_option(arguments, "runtime", "duration");
  if (const auto directory = take_option(arguments, "tempdir")) setenv("TMPDIR", directory->c_str(), 1);
  const std::string file = lower(arguments.value("output").value_or("-"));
  const auto is_suffix = [&](const char* suffix) { return file.ends_with(suffix); };
  if (file != "-" && !arguments.has("csv") && !arguments.has("json") &&
      std::ranges::none_of(std::array{".txt", ".csv", ".json", ".html", ".svg"}, is_suffix)) {
    throw Error("LIKWID's -o saves a kernel's assembly, and these kernels have none",
                "leave it out, or for the results end the name in .txt, .csv or .json");
  }
  const std::string kernel = lower(arguments.value("test").value_or("."));
  const auto holds = [&](const char* part) { return kernel.find(part) != std::string::npos; };
  if (std::ranges::none_of(std::array{".", "/", "_scalar", "_sse", "_avx", "_neon", "_sve"}, holds))
    arguments.options["test"] = {kernel + "_scalar"};
}

void use_powermeter_options(Usage& usage) {
  usage = {.name = "likwid-powermeter",
           .summary = "measure each socket's energy",
           .synopses = {"[-c SOCKETS] [-s TIME | COMMAND...]"},
           .options = {{"c", "sockets", "SOCKETS", "as in 0-1 (default: all)"},
                       {"s", "stethoscope", "TIME", "without a command (default: 2s)"},
                       {"i", "limits", "", "see topo --power"},
                       {"", "info", "", "likewise"},
                       {"tf", "temperatures", "", "see sensors(1)"},
                       {"p", "with-clock", "", "print perfctr's tables, with the clock and CPI"},
                       {"M", "msr-access", "MODE", "accepted; does nothing"}},
           .epilogue = "It is perfctr -g ENERGY.\n",
           .takes_command = true};
}

void adapt_powermeter(Arguments& arguments) {
  check_access_mode(arguments);
  if (arguments.has("limits") || arguments.has("info"))
    throw Error("clocks and power limits have moved", "run topo --power");
  if (arguments.has("temperatures"))
    throw Error("temperatures are not measured", "run sensors, from lm-sensors");
  if (const auto list = take_option(arguments, "sockets")) {
    const std::optional<IdSet> sockets = IdSet::from_list(*list);
    if (!sockets || sockets->empty())
      throw Error("bad list of sockets " + quote(*list), "write it like 0,2-3");
    std::vector<std::string> domains;
    for (const int socket : *sockets) domains.push_back(text("S{}", socket));
    set_default(arguments, "cpus", join(domains, "@"));
  }
  set_default(arguments, "group", "ENERGY");
  if (arguments.command.empty()) set_default(arguments, "stethoscope", "2s");
}

constexpr auto likwid_aliases = std::to_array<LikwidAlias>(
    {{"likwid-perfctr",
      [](Usage& usage) {
        usage.options.push_back({"d", "interval", "TIME", "the old -t, whose rows go to stdout"});
      },
      adapt_perfctr},
     {"likwid-bench",
      [](Usage& usage) {
        usage.options.insert(usage.options.end(), {{"", "runtime", "TIME", "the same as -s"},
                                                   {"f", "tempdir", "DIR", "the same as setting TMPDIR"}});
      },
      adapt_bench},
     {"likwid-powermeter", use_powermeter_options, adapt_powermeter}});

}  // namespace

const LikwidAlias* likwid_alias(std::string_view program_path) {
  const auto* found = std::ranges::find(likwid_aliases, base_name(program_path), &LikwidAlias::name);
  return found == likwid_aliases.end() ? nullptr : found;
}

}  // namespace numawise

#include "affinity/pin_plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "channel/counter_requests.h"
#include "channel/layout.h"
#include "channel/preloading.h"
#include "shim/protocol.h"

namespace numawise {
namespace {

/// Each of these makes some runtime ignore the places, unless it only asks to be told about them.
constexpr std::array overriding_variables{"KMP_AFFINITY", "KMP_HW_SUBSET", "KMP_PLACE_THREADS",
                                          "GOMP_CPU_AFFINITY"};

std::optional<std::string> unless_empty(const std::string& value) {
  return value.empty() ? std::nullopt : std::optional(value);
}

/// With more threads than places, a runtime puts neighbouring threads on one place. Repeating the list
/// makes them go round it instead, as other threads do.
CpuList repeat_for_team(const CpuList& cpus, std::size_t threads) {
  CpuList places = cpus;
  while (places.size() < threads && threads <= NUMAWISE_PIN_MAX_ENTRIES)
    places.push_back(cpus[places.size() % cpus.size()]);
  return places;
}

void plan_openmp(PinPlan& plan, const CpuList& cpus, const Environment& environment) {
  const std::string thread_counts = users_thread_counts(environment);
  plan.variables[NUMAWISE_PIN_THREADS] = std::nullopt;
  if (thread_counts.empty())
    plan.variables[NUMAWISE_PIN_THREADS] = plan.variables["OMP_NUM_THREADS"] = std::to_string(cpus.size());
  const std::size_t threads = openmp_threads(thread_counts);
  CpuList places = repeat_for_team(cpus, threads);
  // Under close, each inner team would start at its parent's place. Spread divides the places among them.
  const bool nests = threads > openmp_threads(split(thread_counts, ',').front());
  if (nests) places.resize(std::min(places.size(), threads));
  plan.variables["OMP_PLACES"] = openmp_places(places);
  plan.variables["OMP_PROC_BIND"] = nests ? "spread" : "close";
  for (const char* name : overriding_variables) {
    if (variable_in(environment, name) != "verbose") plan.variables[name] = std::nullopt;
  }
}

std::optional<std::string> library_list(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (!name.empty() && name.find_first_of(":/") == std::string::npos) continue;
    throw Error("bad library name " + quote(name), "give the start of its file name, as in libopenblas");
  }
  return unless_empty(join(names, ":"));
}

void plan_preload(PinPlan& plan, const Environment& environment, const std::string& shim_path) {
  // Last, because sanitizer runtimes in the user's list must come first.
  const std::string preload = variable_in(environment, "LD_PRELOAD").value_or("");
  if (preload.find(shim_path) == std::string::npos) {
    plan.variables["LD_PRELOAD"] = preload.empty() ? shim_path : preload + ":" + shim_path;
  }
  // AddressSanitizer otherwise refuses to start behind a preloaded library.
  const std::string sanitizer = variable_in(environment, "ASAN_OPTIONS").value_or("");
  if (!sanitizer.ends_with(NUMAWISE_ASAN_OPTION))
    plan.variables["ASAN_OPTIONS"] = (sanitizer.empty() ? "" : sanitizer + ":") + NUMAWISE_ASAN_OPTION;
}

}  // namespace

std::string users_thread_counts(const Environment& environment) {
  const std::string counts(trim(variable_in(environment, "OMP_NUM_THREADS").value_or("")));
  return counts == variable_in(environment, NUMAWISE_PIN_THREADS).value_or("") ? "" : counts;
}

std::vector<std::string> users_binding_variables(const Environment& environment) {
  const auto value = [&](const char* name) { return variable_in(environment, name).value_or(""); };
  const std::string outer_list = value(NUMAWISE_PIN_CPUS);
  // An outer pin has repeated or cut its list to fit the team.
  const std::vector<std::string_view> entries = split(outer_list, ',');
  const std::string outer_places =
      text("{{{}}}", join(std::vector<std::string>(entries.begin(), entries.end()), "},{"));
  const std::string places = value("OMP_PLACES");
  const std::string binding = value("OMP_PROC_BIND");
  std::vector<std::string> names;
  if (!places.starts_with(outer_places) && !outer_places.starts_with(places))
    names.emplace_back("OMP_PLACES");
  if (!binding.empty() && (outer_list.empty() || (binding != "close" && binding != "spread")))
    names.emplace_back("OMP_PROC_BIND");
  for (const char* name : overriding_variables) {
    if (!value(name).empty() && value(name) != "verbose") names.emplace_back(name);
  }
  return names;
}

std::size_t openmp_threads(std::string_view thread_counts) {
  constexpr std::uint64_t most = UINT32_MAX;
  std::uint64_t threads = 1;
  for (const std::string_view level : split(thread_counts, ','))
    threads = std::min(most, threads * std::min(most, to_unsigned(trim(level)).value_or(0)));
  return threads;
}

std::optional<std::string> variable_in(const Environment& environment, std::string_view name) {
  const auto found = environment.find(std::string(name));
  return found == environment.end() ? std::nullopt : std::optional(found->second);
}

Environment current_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos) continue;
    environment.emplace(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return environment;
}

PinPlan plan_pinning(const PinRequest& request, const Environment& environment,
                     const std::string& shim_path) {
  PinPlan plan{CpuSet(request.cpus)};
  plan_openmp(plan, request.cpus, environment);
  // All of the shim's variables are set or removed, since an outer pin may have left its own.
  plan.variables[NUMAWISE_PIN_CPUS] = join(request.cpus, ",");
  plan.variables[NUMAWISE_PIN_MAIN] = request.main_now ? "now" : "lazy";
  plan.variables[NUMAWISE_PIN_SKIP] =
      unless_empty(request.skip_mask == 0 ? "" : text("{:x}", request.skip_mask));
  plan.variables[NUMAWISE_PIN_WORKERS] = library_list(request.worker_libraries);
  plan.variables[NUMAWISE_PIN_HELPERS] = library_list(request.helper_libraries);
  plan.variables[NUMAWISE_PIN_THREAD_FILE] = request.thread_file;
  plan.variables[NUMAWISE_PIN_COUNTER_FILE] = request.counter_file;
  // On one CPU, inheriting the mask is all that threads need.
  if (request.can_preload && (plan.cpus.size() > 1 || request.thread_file))
    plan_preload(plan, environment, shim_path);
  return plan;
}

std::uint64_t parse_skip_mask(std::string_view mask) {
  const std::string digits = lower(trim(mask));
  const std::optional<std::uint64_t> bits = to_unsigned(digits.substr(digits.starts_with("0x") ? 2 : 0), 16);
  if (!bits) throw Error("bad skip mask " + quote(mask), "give up to 16 hexadecimal digits, as in 0x1");
  return *bits;
}

std::string openmp_places(const CpuList& cpus) { return text("{{{}}}", join(cpus, "},{")); }

}  // namespace numawise

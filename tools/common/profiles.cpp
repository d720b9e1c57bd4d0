#include "common/profiles.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/result_file.hpp"
#include "base/strings.hpp"
#include "common/progress_bar.hpp"
#include "measure/troubles.hpp"
#include "model/health.hpp"
#include "model/profile_plan.hpp"
#include "results/figures.hpp"
#include "results/saved_file.hpp"
#include "topology/fingerprint.hpp"
#include "topology/topology_json.hpp"

namespace numawise {
namespace {

std::optional<std::string> profile_cache_path(const std::string& its_fingerprint, const CpuSet& cpus) {
  const std::optional<std::string> directory = private_cache_directory("numawise-profiles");
  if (!directory) return std::nullopt;
  // A ragged list can be longer than a file's name may be.
  const std::string list = cpus.to_list();
  return text("{}/{}-{}.json", *directory, its_fingerprint,
              list.size() <= 64 ? list : text("{:016x}", fnv1a(list)));
}

Value measure_profile(const Tool& tool, const ChosenCpus& chosen) {
  const std::vector<ProfileStep> steps = plan_profile({chosen.topology, chosen.cpus});
  double seconds = 0;
  for (const ProfileStep& step : steps) seconds += step.estimated_seconds;
  tool.note(
      text("these CPUs have no profile yet; measuring one takes about {} s", Cell::fixed(seconds, 0).shown));
  check_profile_fits(steps);
  ProgressBar progress(tool, steps.size());
  Value::Array results;
  for (const ProfileStep& step : steps) {
    Value::Object members = step.plan;
    progress.show(results.size(), Value(members)["label"].shown());
    std::ranges::copy(step.obstacle.empty() ? step.measure() : unmeasured_members(step.obstacle),
                      std::back_inserter(members));
    if (!is_usable(results.emplace_back(std::move(members))))
      throw Error(label_of(results.back()) + " failed its check", "see whether bench node fails too");
  }
  progress.clear();
  Report report{"profile", profile_head(chosen)};
  report.data.insert(report.data.end(), {{"experiment", "node"}, {"complete", true}, {"results", results}});
  return to_document(report);
}

std::optional<Value> read_cached_profile(const std::string& its_fingerprint, const CpuSet& cpus) {
  const std::optional<std::string> path = profile_cache_path(its_fingerprint, cpus);
  if (!path) return std::nullopt;
  try {
    Value profile = read_saved_file(*path, {"profile"});
    const bool fits = profile["fingerprint"] == its_fingerprint && CpuSet(profile["cpus"].ids()) == cpus;
    return fits && profile["complete"] == true ? std::optional(std::move(profile)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Value find_or_measure_profile(const Tool& tool, const ChosenCpus& chosen) {
  if (const auto path = tool.arguments().value("profile")) return read_saved_file(*path, {"profile"});
  if (std::optional<Value> cached = cached_profile(chosen)) {
    tool.note(text("using the profile that {} measured at {}; bench node renews it",
                   quote((*cached)["machine"]["host"].shown()), (*cached)["time"].shown()));
    return *std::move(cached);
  }
  if (topology_source(tool).is_hypothetical())
    throw Error("that machine has no profile here", "give one with --profile");
  Value profile = measure_profile(tool, chosen);
  cache_profile(tool, profile);
  return profile;
}

}  // namespace

Value::Object profile_head(const ChosenCpus& chosen) {
  return {{"machine", machine_value(chosen.topology)},
          {"fingerprint", fingerprint(chosen.topology)},
          {"time", Cell::time_of_day(static_cast<double>(std::time(nullptr))).shown},
          {"cpus", CpuSet(chosen.cpus)},
          {"settings", clock_settings(chosen.topology, chosen.cpus)},
          {"topology", topology_data(chosen.topology)}};
}

void cache_profile(const Tool& tool, const Value& profile) {
  const std::optional<std::string> path =
      profile_cache_path(profile["fingerprint"].shown(), CpuSet(profile["cpus"].ids()));
  if (!path)
    return tool.note(
        "the profile is not cached, for want of a directory that only you can change; set XDG_CACHE_HOME");
  if (disturbance_of(profile)) {
    const std::optional<Value> earlier =
        read_cached_profile(profile["fingerprint"].shown(), CpuSet(profile["cpus"].ids()));
    if (earlier && !disturbance_of(*earlier))
      return tool.note(text("the machine was busy, so the cache keeps the undisturbed profile from {}",
                            (*earlier)["time"].shown()));
  }
  try {
    replace_file(*path, to_json(profile));
    tool.detail("cached as " + *path);
  } catch (const Error& error) {
    tool.note(text("the profile is not cached: {}", error.what()));
  }
}

std::optional<Value> cached_profile(const ChosenCpus& chosen) {
  return read_cached_profile(fingerprint(chosen.topology), CpuSet(chosen.cpus));
}

void warn_if_disturbed(const Tool& tool, const Value& profile) {
  if (const std::optional<std::string> disturbance = disturbance_of(profile))
    tool.warn(
        text("the profile was {}, so its ceilings may be too low; run bench node when the machine is idle",
             *disturbance));
}

void mark_plots_as_disturbed(Report& report) {
  for (std::vector<Block>* blocks : {&report.blocks, &report.figures}) {
    for (Block& block : *blocks) {
      if (auto* plot = std::get_if<LinePlot>(&block)) plot->title += " (profile of a busy machine)";
    }
  }
}

Value requested_profile(const Tool& tool, const ChosenCpus& chosen) {
  Value profile = find_or_measure_profile(tool, chosen);
  warn_if_disturbed(tool, profile);
  return profile;
}

}  // namespace numawise

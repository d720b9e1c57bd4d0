#include "results/profile_cache.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/result_file.hpp"
#include "results/saved_file.hpp"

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

std::optional<Profile> read_cached_profile(const std::string& its_fingerprint, const CpuSet& cpus) {
  const std::optional<std::string> path = profile_cache_path(its_fingerprint, cpus);
  try {
    const Profile profile = path ? read_profile(*path) : Profile();
    const bool fits = profile.fingerprint == its_fingerprint && profile.cpus == cpus && profile.is_complete;
    return fits ? std::optional(profile) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

Profile cached_or_new_profile(BenchSetup setup) {
  if (const std::optional<Profile> cached = cached_profile(setup.topology, setup.cpus)) {
    setup.messages.note(text("using the profile that {} measured at {}; bench node renews it",
                             quote(cached->machine.host), cached->time.value_or("n/a")));
    return *cached;
  }
  if (setup.is_hypothetical) throw Error("that machine has no profile here", "give one with --profile");
  setup.sampling = profile_sampling();
  const BenchPlan plan = plan_profile(setup, std::nullopt);
  double seconds = 0;
  for (const PlannedPoint& point : plan.points) seconds += point.estimated_seconds.value_or(0);
  setup.messages.note(text("these CPUs have no profile yet; measuring one takes about {:.0f} s", seconds));
  const BenchResults results = run_plan(plan, setup);
  if (!results.failed.empty())
    throw Error(results.failed.front() + " failed its check", "see whether bench node fails too");
  Profile profile = make_profile(setup.topology, CpuSet(setup.cpus), results);
  cache_profile(profile, setup.messages);
  return profile;
}

}  // namespace

Profile read_profile(const std::string& path) {
  return from_value<Profile>(read_saved_file(path, {"profile"}));
}

void cache_profile(const Profile& profile, const Messages& messages) {
  const std::optional<std::string> path = profile_cache_path(*profile.fingerprint, profile.cpus);
  if (!path)
    return messages.note(
        "the profile is not cached: that needs a directory that only you can change; set XDG_CACHE_HOME");
  if (profile.disturbance()) {
    const std::optional<Profile> earlier = read_cached_profile(*profile.fingerprint, profile.cpus);
    if (earlier && !earlier->disturbance())
      return messages.note(text("the machine was busy, so the cache keeps the undisturbed profile from {}",
                                earlier->time.value_or("n/a")));
  }
  try {
    replace_file(*path, to_json(profile_document(profile)));
    messages.detail("cached as " + *path);
  } catch (const Error& error) {
    messages.note(text("the profile is not cached: {}", error.what()));
  }
}

std::optional<Profile> cached_profile(const Topology& topology, const CpuList& cpus) {
  return read_cached_profile(fingerprint(topology), CpuSet(cpus));
}

void warn_if_disturbed(const Profile& profile, const Messages& messages) {
  if (const std::optional<std::string> disturbance = profile.disturbance())
    messages.warn(
        text("the profile was {}, so its ceilings may be too low; run bench node when the machine is idle",
             *disturbance));
}

Profile find_profile(const std::optional<std::string>& path, const BenchSetup& setup) {
  Profile profile = path ? read_profile(*path) : cached_or_new_profile(setup);
  warn_if_disturbed(profile, setup.messages);
  return profile;
}

}  // namespace numawise

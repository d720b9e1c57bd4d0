#pragma once

#include "model/profile.hpp"

// Where a node's profile comes from: a file, the cache, or a measurement.
namespace numawise {

/// Throws an error that names the file, unless it holds a profile.
Profile read_profile(const std::string& path);

/// Keeps a complete profile under the machine's fingerprint and its CPUs. Writers need no lock: each replaces
/// the file whole, so a reader finds one node's profile or another's. A failure is only a note. One that was
/// measured on a busy machine does not replace one that was not.
void cache_profile(const Profile& profile, const Messages& messages);

/// Null if there is none, or if it is damaged.
std::optional<Profile> cached_profile(const Topology& topology, const CpuList& cpus);

/// Says so if the profile was measured on a busy machine.
void warn_if_disturbed(const Profile& profile, const Messages& messages);

/// For --profile: that file, or else the cached profile of the setup's CPUs, or else a new one, which is
/// measured with the usual samples. Warns if it is disturbed.
Profile find_profile(const std::optional<std::string>& path, const BenchSetup& setup);

}  // namespace numawise

#pragma once

#include "common/machine.hpp"

// Where a node's profile comes from: a file, the cache, or a measurement.
namespace numawise {

constexpr OldOption profile_option{
    "", "profile", "FILE", "from bench node (default: the cached one, which is\nmeasured if there is none)"};

/// A profile's members before its results. `chosen` must be of this machine.
Value::Object profile_head(const ChosenCpus& chosen);

/// Keeps a complete profile under the machine's fingerprint and its CPUs. Writers need no lock: each replaces
/// the file whole, so a reader finds one node's profile or another's. A failure is only a note. One that was
/// measured on a busy machine does not replace one that was not.
void cache_profile(const Tool& tool, const Value& profile);

/// Null if there is none, or if it is damaged.
std::optional<Value> cached_profile(const ChosenCpus& chosen);

/// Says so if the profile was measured on a busy machine.
void warn_if_disturbed(const Tool& tool, const Value& profile);

/// For plots that rest on such a profile, since a picture is passed on without the warnings.
void mark_plots_as_disturbed(Report& report);

/// That of --profile, or else the cached one, or else a new one. Warns if it is disturbed.
Value requested_profile(const Tool& tool, const ChosenCpus& chosen);

}  // namespace numawise

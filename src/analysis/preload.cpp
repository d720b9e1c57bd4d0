#include "analysis/preload.hpp"

#include <algorithm>

#include "affinity/launch.hpp"
#include "affinity/program_check.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "channel/recording.h"

namespace numawise {

std::string with_recorder(std::string_view preload, const std::string& recorder) {
  std::string blank_separated(preload);
  std::ranges::replace(blank_separated, ':', ' ');
  std::vector<std::string> sanitizers;
  std::vector<std::string> shims;
  std::vector<std::string> others{recorder};
  for (const std::string_view library : words(blank_separated)) {
    const std::string_view name = base_name(library);
    if (name.starts_with("libnumawise-record")) continue;  // An outer perfctr's.
    const bool is_sanitizer = name.starts_with("libclang_rt.") || name.find("san.so") != std::string::npos;
    (is_sanitizer ? sanitizers : name.starts_with("libnumawise-pin") ? shims : others).emplace_back(library);
  }
  for (const auto* part : {&shims, &others}) sanitizers.insert(sanitizers.end(), part->begin(), part->end());
  return join(sanitizers, ":");
}

bool preload_recorder(const std::string& program, const Channel& channel, std::optional<PinPlan>& pinning) {
  const std::optional<WhyNotPinnable> obstacle = why_not_pinnable(program);
  if (obstacle && !obstacle->tolerates_preload) return false;
  std::string preload = environment_value("LD_PRELOAD").value_or("");
  if (pinning) {
    if (auto planned = pinning->variables.extract("LD_PRELOAD")) preload = planned.mapped().value_or("");
  }
  preload = with_recorder(preload, preloadable_path("libnumawise-record"));
  if (setenv("LD_PRELOAD", preload.c_str(), 1) != 0 ||
      setenv(NUMAWISE_RECORD_FILE, channel.path().c_str(), 1) != 0)
    throw errno_error("cannot set LD_PRELOAD");
  return true;
}

}  // namespace numawise

#include "experiments/openmp.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <exception>
#include <functional>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/thread_affinity.hpp"
#include "experiments/openmp_module.h"

namespace numawise {
namespace {

struct OpenMpModule {
  const NumawiseOpenMp* calls = nullptr;
  std::string obstacle{};
};

OpenMpModule load_openmp_module() {
  const std::string path = installed_path("lib/numawise/openmp-barrier.so");
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return {nullptr, text("the OpenMP module cannot be loaded: {}", dlerror())};
  const auto* calls = static_cast<const NumawiseOpenMp*>(dlsym(handle, NUMAWISE_OPENMP_SYMBOL));
  if (calls == nullptr) return {nullptr, "numawise was built with a compiler that has no OpenMP"};
  // LLVM's runtime reads the environment only at its first region.
  calls->parallel(
      1, [](void*, int) {}, nullptr);
  return {calls};
}

OpenMpModule load_without_placement_variables() {
  std::map<const char*, std::string> set_aside;
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT",
                           "OMP_DYNAMIC", "OMP_MAX_ACTIVE_LEVELS", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
                           "KMP_HW_SUBSET", "KMP_ALL_THREADS", "KMP_DEVICE_THREAD_LIMIT"}) {
    if (const auto value = environment_value(name)) set_aside[name] = *value;
    unsetenv(name);
  }
  OpenMpModule loaded = load_openmp_module();
  for (const auto& [name, value] : set_aside) setenv(name, value.c_str(), 1);
  return loaded;
}

const OpenMpModule& openmp_module() {
  static const OpenMpModule loaded = load_without_placement_variables();
  return loaded;
}

}  // namespace

OpenMpTeam::OpenMpTeam(CpuList cpus) : cpus_(std::move(cpus)) {
  if (!obstacle().empty()) throw Error(obstacle(), "use --runtime native");
}

OpenMpTeam::~OpenMpTeam() { openmp_module().calls->dismiss_threads(); }

std::string OpenMpTeam::obstacle() { return openmp_module().obstacle; }

std::string OpenMpTeam::runtime_name() {
  const char* library = obstacle().empty() ? openmp_module().calls->library() : nullptr;
  return library != nullptr ? std::string(base_name(library)) : "openmp";
}

double OpenMpTeam::time_barriers(std::size_t count, const std::function<void(std::size_t)>& afterwards) {
  const NumawiseOpenMp& runtime = *openmp_module().calls;
  std::vector<std::exception_ptr> failures(cpus_.size());
  double seconds = 0;
  std::function body = [&](std::size_t thread) {
    // A thread that fails must still meet the others, and no exception may pass through the runtime.
    try {
      bind_thread(0, {cpus_[thread]});
    } catch (...) {
      failures[thread] = std::current_exception();
    }
    runtime.barriers(2);  // The second finds all threads awake.
    const double start = monotonic_seconds();
    runtime.barriers(count);
    if (thread == 0) seconds = monotonic_seconds() - start;
    if (afterwards) afterwards(thread);
  };
  const auto call_body = [](void* context, int thread) {
    (*static_cast<decltype(body)*>(context))(static_cast<std::size_t>(thread));
  };
  const CpuSet before = own_affinity();
  const int given = runtime.parallel(static_cast<int>(cpus_.size()), call_body, &body);
  bind_thread(0, before);
  if (static_cast<std::size_t>(given) != cpus_.size()) {
    throw Error(text("the OpenMP runtime gave {} threads, not {}", given, cpus_.size()),
                "lift its limit, or use --runtime native");
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  return seconds;
}

}  // namespace numawise

#include "schedule/openmp.hpp"

#include <cstdlib>
#include <exception>
#include <map>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/thread_affinity.hpp"
#include "schedule/module.hpp"

namespace numawise {
namespace {

using OpenMpModule = Module<NumawiseOpenMp>;

OpenMpModule load_without_placement_variables() {
  std::map<std::string, std::string> set_aside;
  for (const std::string name :
       {"OMP_PROC_BIND", "OMP_PLACES", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OMP_DYNAMIC",
        "OMP_MAX_ACTIVE_LEVELS", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET", "KMP_PLACE_THREADS",
        "KMP_ALL_THREADS", "KMP_DEVICE_THREAD_LIMIT"}) {
    // libgomp 13 falls back on the form for all devices.
    for (const std::string& form : {name, name + "_ALL"}) {
      if (const auto value = environment_value(form.c_str())) set_aside[form] = *value;
      unsetenv(form.c_str());
    }
  }
  OpenMpModule loaded = OpenMpModule::load("openmp.so", "numawise_openmp", "OpenMP");
  // LLVM's runtime reads the environment only at its first region.
  const auto nothing = [](void*, std::size_t) {};
  if (loaded.calls != nullptr) loaded.calls->parallel(1, nothing, nullptr);
  for (const auto& [name, value] : set_aside) setenv(name.c_str(), value.c_str(), 1);
  return loaded;
}

const OpenMpModule& openmp_module() {
  static const OpenMpModule loaded = load_without_placement_variables();
  return loaded;
}

}  // namespace

OpenMpTeam::OpenMpTeam(CpuList cpus, bool is_pinned) : cpus_(std::move(cpus)), is_pinned_(is_pinned) {
  if (!obstacle().empty()) throw Error(obstacle(), "use --runtime native");
}

// NOLINTNEXTLINE(bugprone-exception-escape): only loading the module can throw, and the constructor did that.
OpenMpTeam::~OpenMpTeam() { openmp_module().calls->dismiss_threads(); }

std::string OpenMpTeam::obstacle() { return openmp_module().obstacle; }

std::string OpenMpTeam::runtime_name() {
  const char* library = obstacle().empty() ? openmp_module().calls->library() : nullptr;
  return library != nullptr ? std::string(base_name(library)) : "openmp";
}

void OpenMpTeam::run(const Job& job) {
  std::vector<std::exception_ptr> failures(cpus_.size());
  Job body = [&](std::size_t thread) {
    // A thread that fails must still reach the barriers, and no exception may pass through the runtime.
    try {
      bind_thread(0, is_pinned_ ? CpuSet{cpus_[thread]} : CpuSet(cpus_));
    } catch (...) {
      failures[thread] = std::current_exception();
    }
    job(thread);
  };
  const CpuSet before = own_affinity();
  const int given = openmp_module().calls->parallel(static_cast<int>(cpus_.size()), call_back<Job>, &body);
  bind_thread(0, before);
  if (static_cast<std::size_t>(given) != cpus_.size()) {
    throw Error(text("the OpenMP runtime gave {} threads, not {}", given, cpus_.size()),
                "lift its limit, or use --runtime native");
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void OpenMpTeam::barriers(std::size_t count) { openmp_module().calls->barriers(count); }

void OpenMpTeam::loop(NumawiseOpenMpSchedule schedule, std::size_t count, Job body) {
  openmp_module().calls->loop(schedule, count, call_back<Job>, &body);
}

void OpenMpTeam::tasks(std::size_t count, Job before, std::function<void(std::size_t, std::size_t)> task) {
  openmp_module().calls->tasks(count, call_back<Job>, &before, call_back<decltype(task)>, &task);
}

double OpenMpTeam::time_barriers(std::size_t count, const Job& afterwards) {
  double seconds = 0;
  run([&](std::size_t thread) {
    barriers(2);  // After the first, all threads are awake.
    const double start = monotonic_seconds();
    barriers(count);
    if (thread == 0) seconds = monotonic_seconds() - start;
    if (afterwards) afterwards(thread);
  });
  return seconds;
}

}  // namespace numawise

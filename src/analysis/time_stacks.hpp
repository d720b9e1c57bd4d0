#pragma once

#include <unordered_map>

#include "analysis/time_thread.hpp"
#include "recording/observer.hpp"

// Telling waiting from work by where a thread is, for the waits that the recorder cannot time.
namespace numawise {

struct StackReading {
  Occupation occupation = Occupation::work;
  bool is_inside_runtime = false;  ///< Below a parallel call of OpenMP, TBB or OpenBLAS.
  bool is_yielding = false;        ///< It spins on a system call.
  bool is_inside_openmp = false;
};

class StackJudge {
 public:
  explicit StackJudge(Symbols& symbols) : symbols_(symbols) {}

  /// If the recorder times the thread's waits in OpenMP, the rest of its time in that runtime is overhead.
  StackReading of_running(const RecordedThread& thread, std::span<const CodeAddress> frames, bool is_in_team);
  /// Asks the kernel. Null if the thread is running, or the kernel does not say.
  std::optional<Occupation> of_sleeping(const RecordedThread& thread);

 private:
  enum class Role : std::uint8_t {
    program,
    passing,  ///< The C library and the like, whose caller decides.
    yield,
    poll,
    pause,
    lock,
    openmp,
    tbb,
    blas_call,
    blas_wait,
    mpi
  };

  Role role_of(CodeAddress address);
  Role find_role(CodeAddress address);
  [[nodiscard]] bool is_blas(ObjectId object) const;

  Symbols& symbols_;
  std::unordered_map<std::uint64_t, Role> roles_;
};

/// The call stack of a thread that is not running. Only the innermost frame if its memory cannot be read.
std::vector<CodeAddress> stack_of_waiting(const RecordedThread& thread, const NumawiseCaller& place);

}  // namespace numawise

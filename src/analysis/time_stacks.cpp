#include "analysis/time_stacks.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

#if defined(__aarch64__)
constexpr int frame_pointer_register = 29;
/// yield, isb and wfe.
constexpr std::array<std::string_view, 3> spin_hints{"\x3f\x20\x03\xd5", "\xdf\x3f\x03\xd5",
                                                     "\x5f\x20\x03\xd5"};
#else
constexpr int frame_pointer_register = 6;
constexpr std::array<std::string_view, 1> spin_hints{"\xf3\x90"};
#endif

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

/// A sample in a spin loop mostly lands just after its hint to the CPU.
bool follows_spin_hint(Symbols& symbols, CodeAddress address) {
  const std::size_t size = spin_hints[0].size();
  const std::span<const std::uint8_t> code = symbols.code_at({address.object, address.offset - size});
  if (code.size() < size) return false;
  const std::string_view bytes(reinterpret_cast<const char*>(code.data()), size);
  return std::ranges::find(spin_hints, bytes) != spin_hints.end();
}

std::optional<std::string> task_file(const RecordedThread& thread, const char* name) {
  return try_read_file(text("/proc/{}/task/{}/{}", thread.process->pid, thread.tid, name), 4096);
}

/// For a process that we may not trace.
std::optional<Occupation> cause_by_kernel_function(const RecordedThread& thread) {
  const std::string function = task_file(thread, "wchan").value_or("");
  if (function.size() < 2) return std::nullopt;
  if (function.find("futex") != std::string::npos) return Occupation::other_threads;
  return function == "do_wait" ? Occupation::children : Occupation::blocked;
}

}  // namespace

std::vector<CodeAddress> stack_of_waiting(const RecordedThread& thread, const NumawiseCaller& place) {
  constexpr std::size_t part_bytes = 1024;
  std::array<std::uint8_t, 4 * part_bytes> stack{};
  // In parts, since the stack may end before the last.
  std::array<iovec, 4> parts{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    parts[i] = {reinterpret_cast<void*>(place.stack_pointer + i * part_bytes), part_bytes};
  }
  const iovec target{stack.data(), stack.size()};
  const ssize_t bytes = process_vm_readv(thread.tid, &target, 1, parts.data(), parts.size(), 0);

  Registers registers{.instruction = place.return_address, .known = 1U << stack_pointer_register};
  registers.values[stack_pointer_register] = place.stack_pointer;
  registers.values[frame_pointer_register] = place.frame_pointer;
  if (place.frame_pointer != 0) registers.known |= 1U << frame_pointer_register;
  std::vector<CodeAddress> frames;
  thread.process->space->unwind(registers, std::span(stack).first(std::max<ssize_t>(bytes, 0)), frames);
  return frames;
}

bool StackJudge::is_blas(ObjectId object) const {
  return object != no_object && symbols_.file_name_of(object).find("blas") != std::string::npos;
}

/// By name as well as by library, for programs that are linked statically.
StackJudge::Role StackJudge::find_role(CodeAddress address) {
  if (address.object == no_object) return Role::program;
  const Library library = symbols_.library_of(address.object);
  if (library == Library::mpi) return Role::mpi;
  if (library == Library::recorder) return Role::passing;
  const Symbol* function = symbols_.function_at(address);
  const std::string_view name = function != nullptr ? std::string_view(function->name) : "";
  if (starts_with_any(name, {"GOMP_critical", "GOMP_atomic", "GOMP_ordered", "gomp_mutex_lock",
                             "omp_set_lock", "omp_set_nest_lock", "gomp_set_lock", "__kmpc_critical",
                             "__kmpc_set_lock", "pthread_spin_lock", "__pthread_spin_lock", "__lll_lock_wait",
                             "pthread_mutex_lock", "__pthread_mutex_lock", "___pthread_mutex_lock"}))
    return Role::lock;
  if (name == "sched_yield" || name == "__sched_yield") return Role::yield;
  if (name == "poll" || name == "__poll" || name.starts_with("epoll_")) return Role::poll;
  if (library == Library::openmp || starts_with_any(name, {"GOMP_", "gomp_"}) ||
      name.find("__kmp") != std::string_view::npos)
    return Role::openmp;
  if (library == Library::threads) return Role::tbb;
  if (name == "exec_blas") return Role::blas_call;
  if (name == "exec_blas_async_wait" || name == "blas_thread_server") return Role::blas_wait;
  if (starts_with_any(name, {"PMPI_", "MPIR_", "MPID", "ompi_", "opal_progress"})) return Role::mpi;
  if (library == Library::c_library) return Role::passing;
  return follows_spin_hint(symbols_, address) ? Role::pause : Role::program;
}

StackJudge::Role StackJudge::role_of(CodeAddress address) {
  constexpr std::size_t most_remembered = 1U << 16U;
  if (roles_.size() >= most_remembered) roles_.clear();
  const auto [place, is_new] = roles_.try_emplace(address.offset ^ std::uint64_t{address.object} << 48U);
  if (is_new) place->second = find_role(address);
  return place->second;
}

StackReading StackJudge::of_running(const RecordedThread& thread, std::span<const CodeAddress> frames,
                                    bool is_in_team) {
  StackReading reading;
  bool is_decided = false;
  for (const CodeAddress& frame : frames) {
    const Role role = role_of(frame);
    if (role == Role::mpi)
      return {Occupation::mpi, reading.is_inside_runtime,
              reading.is_yielding || role_of(frames.front()) == Role::poll};
    reading.is_inside_runtime |= role == Role::openmp || role == Role::tbb || role == Role::blas_call;
    reading.is_inside_openmp |= role == Role::openmp;
    reading.is_yielding |= role == Role::yield;
    // The runtimes' spin loops are below their lock functions.
    if (role == Role::lock && (!is_decided || reading.occupation != Occupation::work)) {
      // Where the recorder times contended locks, this one is free.
      reading.occupation = thread.slot ? Occupation::runtime : Occupation::lock;
      is_decided = true;
    }
    if (is_decided || role == Role::passing || role == Role::yield || role == Role::poll) continue;
    is_decided = true;
    // OpenBLAS's workers spin in their start routine, which has no name in a stripped library.
    const bool is_idle_in_pool = is_blas(frame.object) && frame.object == thread.start_routine.object &&
                                 symbols_.function_at(frame) == symbols_.function_at(thread.start_routine) &&
                                 &frame == frames.data();
    if (role == Role::openmp && is_in_team) {
      reading.occupation = Occupation::runtime;
    } else if (reading.is_yielding || is_idle_in_pool || role == Role::openmp || role == Role::tbb ||
               role == Role::blas_wait || (role == Role::pause && &frame == frames.data())) {
      reading.occupation = Occupation::other_threads;
    }
  }
  if (!is_decided && reading.is_yielding) reading.occupation = Occupation::other_threads;
  return reading;
}

std::optional<Occupation> StackJudge::of_sleeping(const RecordedThread& thread) {
  // The call's number, its six arguments, the stack pointer and the address; or "running".
  const std::optional<std::string> line = task_file(thread, "syscall");
  if (!line) return cause_by_kernel_function(thread);
  const std::vector<std::string_view> fields = words(*line);
  if (fields.size() < 3) return std::nullopt;
  const std::optional<std::uint64_t> call = to_unsigned(fields[0]);
  if (!call) return Occupation::blocked;  // A page fault.
  if (*call == SYS_wait4 || *call == SYS_waitid) return Occupation::children;

  const auto address = [&](std::size_t from_end) {
    const std::string_view field = fields[fields.size() - from_end];
    return to_unsigned(field.substr(std::min<std::size_t>(2, field.size())), 16).value_or(0);
  };
  bool is_lock = false;
  for (const CodeAddress& frame : stack_of_waiting(thread, {address(1), address(2), 0})) {
    const Role role = role_of(frame);
    if (role == Role::mpi) return Occupation::mpi;
    is_lock |= role == Role::lock;
  }
  if (*call != SYS_futex) return Occupation::blocked;
  return is_lock ? Occupation::lock : Occupation::other_threads;
}

}  // namespace numawise

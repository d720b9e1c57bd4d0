#include "kernels/user_kernel.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/deferred_signals.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/result_file.hpp"
#include "base/strings.hpp"
#include "kernels/emit.hpp"

namespace numawise {
namespace {

constexpr std::size_t support_limit_bytes = 1'000'000;

std::string support_file(const char* name) {
  const std::string path = installed_path(text("share/numawise/kernels/{}", name));
  if (const auto bytes = try_read_file(path, support_limit_bytes)) return *bytes;
  throw errno_error("cannot read " + quote(path), "build or install numawise again");
}

/// A private directory for one compilation, removed with all that is in it, even after a signal.
class ScratchDirectory {
 public:
  explicit ScratchDirectory(const std::string& parent) : directory_(parent + "/numawise-XXXXXX") {
    if (mkdtemp(directory_.data()) == nullptr)
      throw errno_error("cannot make a directory in " + quote(parent), "set TMPDIR or XDG_CACHE_HOME");
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    const auto remove_entry = [](const char* path, const struct stat*, int, FTW*) {
      std::remove(path);
      return 0;
    };
    constexpr int most_open_directories = 4;
    nftw(directory_.c_str(), remove_entry, most_open_directories, FTW_DEPTH | FTW_PHYS);
  }

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] std::string file(const std::string& name) const { return text("{}/{}", directory_, name); }

 private:
  DeferredSignals signals_;
  std::string directory_;
};

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// In a process group of its own, so that its passes can be ended with it, and with its temporary files in
/// the scratch directory.
pid_t start_compiler(std::vector<std::string> command, const ScratchDirectory& scratch,
                     const std::string& log) {
  std::vector<std::string> environment{"TMPDIR=" + scratch.directory()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("TMPDIR=")) environment.emplace_back(*entry);
  }
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  std::signal(SIGCHLD, SIG_DFL);  // Ignoring it would lose the status.
  pid_t compiler = 0;
  const int code = posix_spawnp(&compiler, command[0].c_str(), &actions, &attributes,
                                null_terminated(command).data(), null_terminated(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (code == 0) return compiler;
  throw Error(text("cannot run the compiler {}: {}", quote(command[0]), errno_text(code)),
              "set CC to gcc or clang");
}

constexpr useconds_t compiler_poll_us = 2000;

/// Returns once all of the group have ended. A compiler cache gets a moment to remove files of its own.
void end_compiler(pid_t group) {
  constexpr int polls_before_killing = 250;
  prctl(PR_SET_CHILD_SUBREAPER, 1);  // Passes that outlive their driver can then be waited for.
  kill(-group, SIGTERM);
  for (int polls = 0; waitpid(-group, nullptr, WNOHANG) >= 0; ++polls) {
    if (polls == polls_before_killing) kill(-group, SIGKILL);
    usleep(compiler_poll_us);
  }
  kill(-group, SIGKILL);  // Those that were orphans before.
}

void run_compiler(const std::vector<std::string>& command, const ScratchDirectory& scratch) {
  const std::string log = scratch.file("log");
  const pid_t compiler = start_compiler(command, scratch, log);
  int status = -1;
  // Any thread may get the signal, so a blocking wait might not be interrupted.
  while (!DeferredSignals::any_has_come() && waitpid(compiler, &status, WNOHANG) == 0)
    usleep(compiler_poll_us);
  if (DeferredSignals::any_has_come()) {
    end_compiler(compiler);
    throw Error("a signal has interrupted the compiler");
  }
  if (status == 0) return;
  const std::string said = try_read_file(log, support_limit_bytes).value_or("");
  const std::vector<std::string_view> lines = split(said, '\n');
  const auto complaint = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error") != std::string_view::npos; });
  throw Error(text("{} could not compile the kernel: {}", quote(command[0]),
                   (complaint != lines.end() ? *complaint : lines[0]).substr(0, 200)),
              "set CC to gcc or clang");
}

std::string digest_of(std::string_view bytes) {
  // 128-bit FNV-1a; the directory is private, so only accidents need be ruled out.
  __uint128_t hash = __uint128_t{0x6c62272e07bb0142} << 64U | 0x62b821756295c58d;
  for (const char c : bytes) hash = (hash ^ static_cast<unsigned char>(c)) * (__uint128_t{1} << 88U | 0x13bU);
  return text("{:016x}{:016x}", static_cast<std::uint64_t>(hash >> 64U), static_cast<std::uint64_t>(hash));
}

const NumawiseCompiledVariant* load_variants(const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  return static_cast<const NumawiseCompiledVariant*>(
      handle != nullptr ? dlsym(handle, "numawise_variants_user") : nullptr);
}

}  // namespace

const NumawiseCompiledVariant* compile_variants(const Kernel& kernel, std::span<const Variant> variants) {
  const std::string code = emit_variants(kernel, variants, "user");
  const std::string chosen = environment_value("CC").value_or("");
  const std::string start =
      text("{} {}", trim(chosen).empty() ? "cc" : chosen, support_file("compile-flags.txt"));
  utsname names{};
  uname(&names);  // A home directory may be shared by machines of two architectures.
  const std::string name =
      digest_of(code + start + support_file("compiled.h") + support_file("vector_ops.h") +
                support_file("gather_ops.h") + names.machine) +
      ".so";
  const std::optional<std::string> cache = private_cache_directory("numawise-kernels");
  if (const auto* cached = cache ? load_variants(text("{}/{}", *cache, name)) : nullptr) return cached;

  const ScratchDirectory scratch(cache ? *cache : temporary_directory());
  replace_file(scratch.file("kernel.c"), code);
  const std::vector<std::string_view> first_words = words(start);
  std::vector<std::string> command(first_words.begin(), first_words.end());
  command.insert(command.end(), {"-fPIC", "-shared", "-I" + installed_path("share/numawise"),
                                 scratch.file("kernel.c"), "-o", scratch.file(name)});
  run_compiler(command, scratch);
  const NumawiseCompiledVariant* loaded = load_variants(scratch.file(name));
  if (loaded == nullptr)
    throw Error(text("cannot load the compiled kernel: {}", dlerror()),
                "set XDG_CACHE_HOME to a directory that may hold programs");
  if (cache) std::rename(scratch.file(name).c_str(), text("{}/{}", *cache, name).c_str());
  return loaded;
}

}  // namespace numawise

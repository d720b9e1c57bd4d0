#include "affinity/program_check.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <cstring>

#include "affinity/launch.hpp"
#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

#if defined(__x86_64__)
constexpr Elf64_Half own_machine = EM_X86_64;
#else
constexpr Elf64_Half own_machine = EM_AARCH64;
#endif

std::string read_part(const Descriptor& file, std::uint64_t offset, std::size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count = pread(file.get(), bytes.data(), size, static_cast<off_t>(offset));
  bytes.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
  return bytes;
}

template <typename Record>
std::optional<Record> read_record(const Descriptor& file, std::uint64_t offset) {
  Record record{};
  if (pread(file.get(), &record, sizeof record, static_cast<off_t>(offset)) != sizeof record)
    return std::nullopt;
  return record;
}

/// The loader then ignores LD_PRELOAD.
bool gains_privileges(const std::string& path, const struct stat& status) {
  const bool changes_user = (status.st_mode & S_ISUID) != 0 && status.st_uid != getuid();
  const bool changes_group = (status.st_mode & S_ISGID) != 0 && status.st_gid != getgid();
  const bool has_capabilities =
      getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0;
  struct statvfs mount {};
  return (changes_user || changes_group || has_capabilities) &&
         (statvfs(path.c_str(), &mount) != 0 || (mount.f_flag & ST_NOSUID) == 0);
}

bool has_openmp_runtime(const Descriptor& file) {
  constexpr std::string_view sign = "OMP_PLACES";
  constexpr std::size_t block = std::size_t{1} << 20U;
  for (std::uint64_t offset = 0;; offset += block) {
    const std::string bytes = read_part(file, offset, block + sign.size());
    if (bytes.find(sign) != std::string::npos) return true;
    if (bytes.size() <= block) return false;
  }
}

std::optional<WhyNotPinnable> inspect_elf(const Descriptor& file, const std::string& path) {
  const std::optional<Elf64_Ehdr> header = read_record<Elf64_Ehdr>(file, 0);
  if (!header) return std::nullopt;
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != own_machine) {
    return WhyNotPinnable{"is built for another word size or architecture", false};
  }
  for (std::uint64_t index = 0; index < header->e_phnum; ++index) {
    const auto segment = read_record<Elf64_Phdr>(file, header->e_phoff + index * header->e_phentsize);
    if (!segment || segment->p_type != PT_INTERP) continue;
    if (read_part(file, segment->p_offset, 64).find("/ld-musl") == std::string::npos) return std::nullopt;
    return WhyNotPinnable{"is built for another C library", false};
  }
  // The loader has no loader either, and a static OpenMP program follows its places.
  if (base_name(path).starts_with("ld-") || has_openmp_runtime(file)) return std::nullopt;
  return WhyNotPinnable{"is linked statically"};
}

std::optional<WhyNotPinnable> inspect(const std::string& path, int interpreters_left) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string start = read_part(file, 0, 256);
  if (start.starts_with("#!")) {
    const std::vector<std::string_view> line = words(split(start, '\n').front().substr(2));
    if (line.empty() || interpreters_left == 0) return std::nullopt;
    std::optional<WhyNotPinnable> why_not = inspect(std::string(line.front()), interpreters_left - 1);
    if (why_not)
      why_not->description = text("runs in {}, which {}", quote(line.front()), why_not->description);
    return why_not;
  }
  if (gains_privileges(path, status))
    return WhyNotPinnable{"is setuid or otherwise gains privileges", true, true};
  return start.starts_with(ELFMAG) ? inspect_elf(file, path) : std::nullopt;
}

}  // namespace

std::string search_path(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  const std::string path = environment_value("PATH").value_or("/bin:/usr/bin");
  for (const std::string_view directory : split(path, ':')) {
    std::string candidate = text("{}/{}", directory.empty() ? "." : directory, program);
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "";
}

std::optional<WhyNotPinnable> why_not_pinnable(const std::string& program) {
  return inspect(search_path(program), 4);
}

PinPlan plan_pinning_for(const std::string& program, PinRequest request, const Messages& messages) {
  const CpuList& cpus = request.cpus;
  const CpuSet set(cpus);
  if (set.size() > 1 || request.thread_file) {
    const std::optional<WhyNotPinnable> why_not = why_not_pinnable(program);
    if (why_not && set.size() > 1) {
      messages.warn(
          text("{} {}, so its threads, other than OpenMP's, are confined to CPUs {} but not pinned; while it "
               "runs, run pin --pid PID -c P:{}",
               quote(program), why_not->description, set.to_list(), join(cpus, ",")));
    }
    request.can_preload = !why_not || why_not->tolerates_preload;
  }
  PinPlan plan = plan_pinning_here(request, messages);
  messages.detail("pinning to CPUs " + join(cpus, ","));
  for (const auto& [name, value] : plan.variables) {
    if (value) messages.detail(text("{}={}", name, *value));
  }
  return plan;
}

}  // namespace numawise

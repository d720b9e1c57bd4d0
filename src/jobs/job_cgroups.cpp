#include "jobs/job_cgroups.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "affinity/processes.hpp"
#include "base/cgroups.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/mapping.hpp"

namespace numawise {
namespace {

constexpr std::string_view cgroup_mount = "/sys/fs/cgroup";

/// "s" and 13 digits of base 32.
constexpr const char* slurm_unique_id = "s?????????????";

/// Slurm's scope has the node's name in front if it was built for several slurmd on a machine, and its slice
/// can be configured. PBS has changed its paths twice, and lets a site choose their prefix.
std::vector<std::string> batch_system_patterns(bool is_version2) {
  if (is_version2) {
    return {"*/*slurmstepd.scope/job_*", text("*/*slurmstepd.scope/{}", slurm_unique_id),
            "pbs*.service/jobid/*", "pbs*.service/jobs/*"};
  }
  return {"slurm*/uid_*/job_*", "pbs*.service/jobid/*", "pbspro.slice/pbspro-*.slice", "pbspro/*"};
}

/// The part of a name from the pattern's first star to its last; the whole name if that is empty.
std::string starred_part(const std::string& name, std::string_view pattern) {
  const std::size_t before = pattern.find('*');
  if (before == std::string_view::npos || pattern.find_first_of("[\\") != std::string_view::npos) return name;
  const std::size_t after = pattern.size() - pattern.rfind('*') - 1;
  return before + after < name.size() ? name.substr(before, name.size() - before - after) : name;
}

/// Paths below `root`, each with the id that its last wildcard gives.
std::map<std::string, std::string> matching_cgroups(const std::string& root, const std::string& pattern) {
  std::map<std::string, std::string> found{{"", ""}};
  for (const std::string_view view : split(pattern, '/')) {
    const std::string part(view);
    const bool has_wildcard = part.find_first_of("*?[") != std::string::npos;
    for (const auto& [parent, id] : std::exchange(found, {})) {
      for (const std::string& name : CgroupDirectory(root + parent).subdirectories()) {
        // systemd writes backslashes into names.
        if (fnmatch(part.c_str(), name.c_str(), FNM_NOESCAPE) == 0)
          found[text("{}/{}", parent, name)] = has_wildcard ? starred_part(name, part) : id;
      }
    }
  }
  for (auto& [path, id] : found) id = id.empty() ? std::string(base_name(path)) : id;
  return found;
}

/// Version 2 has lines such as "anon N0=4096 N1=0" in bytes. Version 1 has "hierarchical_anon=1 N0=1 N1=0" in
/// pages, where shared memory counts as anonymous, and locked pages as unevictable.
std::optional<std::map<int, std::uint64_t>> memory_in(std::string_view statistics, bool is_version2) {
  using Names = std::vector<std::string_view>;
  const Names own_data = is_version2 ? Names{"anon", "shmem", "hugetlb"}
                                     : Names{"hierarchical_anon", "hierarchical_unevictable"};
  std::map<int, std::uint64_t> bytes;
  for (const std::string_view line : split(statistics, '\n')) {
    if (std::ranges::count(own_data, line.substr(0, line.find(is_version2 ? ' ' : '='))) == 0) continue;
    for (const std::string_view field : words(line)) {
      const std::size_t equals = field.find('=');
      if (!field.starts_with('N') || equals == std::string_view::npos) continue;
      const std::optional<std::uint64_t> node = to_unsigned(field.substr(1, equals - 1));
      if (node && *node < max_numa_nodes) {
        bytes[static_cast<int>(*node)] +=
            to_unsigned(field.substr(equals + 1)).value_or(0) * (is_version2 ? 1 : page_size_bytes());
      }
    }
  }
  return bytes.empty() ? std::nullopt : std::optional(std::move(bytes));
}

std::vector<pid_t> threads_in(const CgroupDirectory& directory,
                              const std::vector<CgroupDirectory::Branch>& branches, const char* file) {
  std::vector<pid_t> threads;
  for (const CgroupDirectory::Branch& branch : branches) {
    const std::string ids = directory.read(branch.path + file);
    for (const std::string_view id : words(ids)) {
      // A thread of another pid namespace is shown as 0.
      if (const std::uint64_t number = to_unsigned(id).value_or(0); number > 0)
        threads.push_back(static_cast<pid_t>(number));
    }
  }
  return IdSet(std::move(threads)).ids();  // One that moves may be listed twice.
}

}  // namespace

std::string JobCgroup::directory_in(std::string_view hierarchy) const {
  return is_version2_ ? text("{}{}", cgroup_mount, path_) : text("{}/{}{}", cgroup_mount, hierarchy, path_);
}

bool JobCgroup::hides_slurm_number() const {
  return path_.find("slurmstepd.scope/") != std::string::npos &&
         fnmatch(slurm_unique_id, id_.c_str(), 0) == 0;
}

std::optional<uid_t> JobCgroup::user() const {
  for (const std::string_view part : split(path_, '/')) {
    if (const auto id = part.starts_with("uid_") ? to_unsigned(part.substr(4)) : std::nullopt)
      return static_cast<uid_t>(*id);
  }
  return std::nullopt;
}

CgroupFigures JobCgroup::read(std::vector<CgroupDirectory::Branch>& branches) const {
  const CgroupDirectory directory(directory_in(origin_.hierarchy));
  const auto file = [&](std::string_view controller, const char* name) {
    return is_version2_ ? directory.read(name) : CgroupDirectory(directory_in(controller)).read(name);
  };
  directory.update(branches);
  CgroupFigures figures{.threads = threads_in(directory, branches, is_version2_ ? "cgroup.threads" : "tasks"),
                        .cpus = CpuSet::from_list(file("cpuset", "cpuset.cpus")),
                        .memory_bytes = memory_in(file("memory", "memory.numa_stat"), is_version2_)};
  // Few jobs have a quota, and this tells at half the cost.
  if (!is_version2_ || !directory.read("cpu.max").starts_with("max"))
    figures.quota_cpus = cpu_quota_of({directory_in("cpu"), is_version2_});
  if (figures.cpus && figures.cpus->empty()) figures.cpus.reset();
  const std::optional<std::uint64_t> time = is_version2_ ? field_number(file("cpu", "cpu.stat"), "usage_usec")
                                                         : to_unsigned(file("cpuacct", "cpuacct.usage"));
  if (time) figures.cpu_seconds = static_cast<double>(*time) / (is_version2_ ? 1e6 : 1e9);
  return figures;
}

std::vector<JobCgroup> find_job_cgroups(const std::vector<std::string>& patterns) {
  const bool is_version2 = read_system_text(text("{}/cgroup.controllers", cgroup_mount)).has_value();
  std::vector<std::string> all_patterns = batch_system_patterns(is_version2);
  all_patterns.insert(all_patterns.end(), patterns.begin(), patterns.end());
  // Which of version 1's hierarchies has the jobs depends on the batch system's plugins.
  const std::vector<std::string> hierarchies =
      is_version2 ? std::vector<std::string>{""}
                  : std::vector<std::string>{"freezer", "cpuacct", "cpuset", "memory", "systemd"};
  std::map<std::string, std::pair<std::string, JobCgroup::Origin>> found;
  std::map<std::string, int> uses_of_id;
  for (const std::string& hierarchy : hierarchies) {
    for (std::size_t i = 0; i < all_patterns.size(); ++i) {
      const JobCgroup::Origin origin{hierarchy, i < all_patterns.size() - patterns.size()};
      for (const auto& [path, id] :
           matching_cgroups(text("{}/{}", cgroup_mount, hierarchy), all_patterns[i])) {
        // PBS renames the cgroup of a job that it could not remove.
        if (!id.ends_with(".orphan") && found.try_emplace(path, id, origin).second) ++uses_of_id[id];
      }
    }
  }
  std::vector<JobCgroup> jobs;
  for (const auto& [path, match] : found)
    jobs.emplace_back(path, uses_of_id[match.first] > 1 ? path.substr(1) : match.first, match.second);
  return jobs;
}

std::string parse_cgroup_pattern(const std::string& pattern) {
  std::string_view rest = trim(pattern);
  if (rest.starts_with(cgroup_mount)) rest.remove_prefix(cgroup_mount.size());
  std::vector<std::string> parts;
  for (const std::string_view part : split(rest, '/')) {
    if (!part.empty()) parts.emplace_back(part);
  }
  if (parts.empty() || std::ranges::count(parts, "..") + std::ranges::count(parts, ".") > 0) {
    throw Error(text("{} names no cgroup below {}", quote(pattern), cgroup_mount),
                "write it like 'system.slice/docker-*.scope'");
  }
  return join(parts, "/");
}

std::optional<std::string> slurm_job_number(const std::vector<pid_t>& threads) {
  constexpr std::string_view start = "slurmstepd: [";
  for (const pid_t thread : threads) {
    const std::string title = read_system_text(text("/proc/{}/cmdline", thread)).value_or("");
    if (!title.starts_with(start)) continue;
    std::string number = title.substr(start.size(), title.find('.') - start.size());
    // A user's process can take any title.
    const std::string status = read_system_text(text("/proc/{}/status", thread)).value_or("");
    if (to_unsigned(number) && user_in_status(status) == 0U) return number;
  }
  return std::nullopt;
}

}  // namespace numawise

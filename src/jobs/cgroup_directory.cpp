#include "jobs/cgroup_directory.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {

CgroupDirectory::CgroupDirectory(const std::string& path)
    : directory_(open(system_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

std::string CgroupDirectory::read(const std::string& file) const {
  const Descriptor opened(openat(directory_.get(), file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 4096> block{};
  while (opened) {
    const ssize_t count = ::read(opened.get(), block.data(), block.size());
    if (count < 0) return "";
    bytes.append(block.data(), static_cast<std::size_t>(count));
    // While there is more, Linux gives all the ids that fit into a page. So no further call need find the
    // end.
    if (static_cast<std::size_t>(count) < block.size() / 2) break;
  }
  return std::string(trim(bytes));
}

/// A directory has two links, and one more for each subdirectory. On a file system that does not count them,
/// this is never true.
bool CgroupDirectory::has_subdirectories(const std::string& below, std::size_t count) const {
  struct stat status {};
  return fstatat(directory_.get(), below.c_str(), &status, AT_EMPTY_PATH) == 0 &&
         status.st_nlink == count + 2;
}

std::vector<std::string> CgroupDirectory::subdirectories(const std::string& below) const {
  std::vector<std::string> names;
  // A cgroup has some fifty files, which take long to list.
  if (has_subdirectories(below, 0)) return names;
  Descriptor opened(openat(directory_.get(), (below + ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opened ? fdopendir(opened.get()) : nullptr, closedir);
  if (!listing) return names;
  opened.release();
  while (const dirent* entry = readdir(listing.get())) {
    if (entry->d_type == DT_DIR && entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  return names;
}

void CgroupDirectory::update(std::vector<Branch>& branches) const {
  // If all are still there, and none has more subdirectories than it had, then there is no new one.
  const auto is_unchanged = [&](const Branch& each) {
    return has_subdirectories(each.path, each.subdirectories);
  };
  if (!branches.empty() && std::ranges::all_of(branches, is_unchanged)) return;
  branches.assign(1, {""});
  for (std::size_t i = 0; i < branches.size(); ++i) {
    const std::string path = branches[i].path;
    const std::vector<std::string> names = subdirectories(path);
    branches[i].subdirectories = names.size();
    for (const std::string& name : names) branches.push_back({path + name + '/'});
  }
}

}  // namespace numawise

#include "symbols/debug_files.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// The CRC-32 that .gnu_debuglink holds.
std::uint32_t debug_link_checksum(std::span<const std::uint8_t> bytes) {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    table[index] = index;
    for (int bit = 0; bit < 8; ++bit)
      table[index] = (table[index] >> 1U) ^ ((table[index] & 1U) * 0xedb88320U);
  }
  std::uint32_t sum = UINT32_MAX;
  for (const std::uint8_t byte : bytes) sum = table[(sum ^ byte) & 0xffU] ^ (sum >> 8U);
  return ~sum;
}

std::vector<std::string> debug_file_candidates(ElfFile& object, const std::string& path) {
  const std::string roots = text("{}:/usr/lib/debug", environment_value("NUMAWISE_DEBUG_PATH").value_or(""));
  const std::string directory = path.substr(0, path.size() - base_name(path).size());
  const std::optional<DebugLink> link = object.debug_link();
  std::string id;
  for (const std::uint8_t byte : object.build_id()) id += text("{:02x}", byte);

  std::vector<std::string> candidates;
  if (link) candidates = {directory + link->file_name, text("{}.debug/{}", directory, link->file_name)};
  for (const std::string_view root : split(roots, ':')) {
    if (root.empty()) continue;
    if (!id.empty())
      candidates.push_back(text("{}/.build-id/{}/{}.debug", root, id.substr(0, 2), id.substr(2)));
    if (link) candidates.push_back(text("{}{}{}", root, directory, link->file_name));
    if (link) candidates.push_back(text("{}/{}", root, link->file_name));
  }
  return candidates;
}

/// One that is left from another build would give wrong lines.
bool is_debug_file_of(ElfFile& object, ElfFile* candidate) {
  if (candidate == nullptr || (!candidate->has_debug_information() && !candidate->has_symbol_table()))
    return false;
  if (!object.build_id().empty()) return std::ranges::equal(object.build_id(), candidate->build_id());
  const std::optional<DebugLink> link = object.debug_link();
  return link && link->checksum == debug_link_checksum(candidate->bytes());
}

}  // namespace

OpenElf find_debug_file(ElfFile& object, const std::string& path) {
  for (const std::string& candidate : debug_file_candidates(object, path)) {
    if (candidate == path) continue;
    OpenElf file(candidate);
    if (is_debug_file_of(object, file.get())) return file;
  }
  return {};
}

bool wants_debuginfod() { return environment_value("NUMAWISE_DEBUGINFOD") == "1"; }

// libdebuginfod brings some thirty libraries with it, so the module is not linked to it.
void* debuginfod_library() {
  static void* const library =
      wants_debuginfod() ? dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL) : nullptr;
  return library;
}

OpenElf fetch_debug_file(ElfFile& object) {
  void* library = debuginfod_library();
  const std::span<const std::uint8_t> id = object.build_id();
  if (library == nullptr || id.empty()) return {};
  static void* const client = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"))();
  const auto find = reinterpret_cast<int (*)(void*, const unsigned char*, int, char**)>(
      dlsym(library, "debuginfod_find_debuginfo"));
  char* path = nullptr;
  const Descriptor fetched(client != nullptr ? find(client, id.data(), static_cast<int>(id.size()), &path)
                                             : -1);
  if (!fetched) return {};
  OpenElf file(path);
  std::free(path);
  return is_debug_file_of(object, file.get()) ? std::move(file) : OpenElf();
}

}  // namespace numawise

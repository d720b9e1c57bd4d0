#include "symbols/object_file.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "symbols/debug_files.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_cached_rules = 16384;

/// Of the names for one address, "write" is better than "__libc_write" and a local alias.
auto alias_order(const ElfSymbol& symbol) {
  return std::tuple(symbol.size_bytes == 0, symbol.kind != ElfSymbol::Kind::stub, symbol.is_local,
                    std::strspn(symbol.name, "_"), std::strlen(symbol.name), std::string_view(symbol.name));
}

}  // namespace

const ElfModule& elf_module() {
  static const ElfModule* const loaded = [] {
    void* module = dlopen(installed_path("lib/numawise/elfutils.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (module == nullptr) {
      throw Error(text("cannot load what reads a program's symbols: {}", dlerror()),
                  "install elfutils' libdw (libdw1 on Debian, elfutils-libs on RHEL)");
    }
    const void* entry = dlsym(module, "numawise_elf_module");
    if (entry == nullptr) {
      throw Error("numawise was built without libdw, which an analysis needs",
                  "install libdw-dev (Debian) or elfutils-devel (RHEL), and build it again");
    }
    return static_cast<const ElfModule*>(entry);
  }();
  return *loaded;
}

OpenElf::OpenElf(const std::string& path) {
  // Opening a device or a pipe could block, or have an effect.
  if (stat(path.c_str(), &opened_) != 0 || !S_ISREG(opened_.st_mode)) return;
  descriptor_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (descriptor_ && fstat(descriptor_.get(), &opened_) == 0)
    file_ = elf_module().open_file(descriptor_.get());
  if (!file_) descriptor_.close();
}

OpenElf::OpenElf(std::vector<char> image)
    : image_(std::move(image)), file_(elf_module().open_image(image_)) {}

ElfFile* OpenElf::get() const {
  if (!descriptor_) return file_.get();
  struct stat now {};
  const bool is_same = fstat(descriptor_.get(), &now) == 0 && now.st_size == opened_.st_size &&
                       now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
                       now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec;
  return is_same ? file_.get() : nullptr;
}

ObjectFile::ObjectFile(ObjectId id, std::string path, OpenElf elf)
    : id_(id),
      path_(std::move(path)),
      file_name_(base_name(path_)),
      library_(library_named(path_)),
      elf_(std::move(elf)) {
  if (ElfFile* file = elf_.get()) segments_ = file->segments();
}

void ObjectFile::sort_table(Table& table) {
  std::ranges::sort(table, [](const Entry& a, const Entry& b) { return a.raw.address > b.raw.address; });
  auto kept = table.begin();
  for (auto at = table.begin(); at != table.end(); ++kept) {
    *kept = *at;
    for (++at; at != table.end() && at->raw.address == kept->raw.address; ++at) {
      if (alias_order(at->raw) < alias_order(kept->raw)) *kept = *at;
    }
  }
  table.erase(kept, table.end());
}

void ObjectFile::read_symbol_tables() {
  ElfFile* file = has_read_symbols_ ? nullptr : elf_.get();
  has_read_symbols_ = true;
  if (file == nullptr) return;
  has_own_debug_information_ = file->has_debug_information();
  if (!has_own_debug_information_) separate_ = find_debug_file(*file, path_);
  has_separate_file_ = separate_.get() != nullptr;
  for (ElfFile* source : {file, file->has_symbol_table() ? nullptr : separate_.get()}) {
    if (source == nullptr) continue;
    for (const ElfSymbol& symbol : source->symbols()) {
      if (symbol.size_bytes > 0)
        (symbol.kind == ElfSymbol::Kind::variable ? variables_ : functions_).push_back({symbol});
    }
  }
  sort_table(functions_);
  sort_table(variables_);
}

const Symbol* ObjectFile::symbol_in(Table& table, std::uint64_t address) {
  const auto found = std::ranges::lower_bound(table, address, std::greater{},
                                              [](const Entry& entry) { return entry.raw.address; });
  if (found == table.end() || address - found->raw.address >= found->raw.size_bytes) return nullptr;
  if (found->symbol == nullptr) {
    const ElfSymbol& raw = found->raw;
    const bool can_read_name = is_readable() && (!has_separate_file_ || separate_.get() != nullptr);
    std::string name = can_read_name ? raw.name : "";
    if (raw.kind == ElfSymbol::Kind::stub) name += "@plt";
    found->symbol = &symbols_.emplace_back(Symbol{std::move(name), {id_, raw.address}, raw.size_bytes});
  }
  return found->symbol;
}

const Symbol* ObjectFile::function_at(std::uint64_t address) {
  read_symbol_tables();
  if (const Symbol* named = symbol_in(functions_, address)) return named;
  if (ElfFile* file = has_read_extents_ ? nullptr : elf_.get()) {
    for (const ElfSymbol& extent : file->unwind_extents()) extents_.push_back({extent});
    sort_table(extents_);
  }
  has_read_extents_ = true;
  return symbol_in(extents_, address);
}

const Symbol* ObjectFile::function_before(std::uint64_t address) {
  read_symbol_tables();
  const auto found = std::ranges::upper_bound(functions_, address, std::greater{},
                                              [](const Entry& entry) { return entry.raw.address; });
  return found != functions_.end() ? symbol_in(functions_, found->raw.address) : nullptr;
}

const Symbol* ObjectFile::variable_at(std::uint64_t address) {
  read_symbol_tables();
  return symbol_in(variables_, address);
}

std::span<const std::uint8_t> ObjectFile::code_at(std::uint64_t address) const {
  for (const ElfSegment& segment : segments_) {
    if (segment.is_executable && address - segment.address < segment.bytes.size() && is_readable()) {
      return segment.bytes.subspan(address - segment.address);
    }
  }
  return {};
}

const FrameRule* ObjectFile::frame_rule(std::uint64_t address) {
  if (rules_.size() >= most_cached_rules) rules_.clear();
  const auto [rule, is_new] = rules_.try_emplace(address);
  if (ElfFile* file = is_new ? elf_.get() : nullptr) rule->second = file->frame_rule(address);
  return rule->second ? &*rule->second : nullptr;
}

ElfFile* ObjectFile::debug_file() {
  read_symbol_tables();
  if (has_own_debug_information_) return elf_.get();
  if (ElfFile* file = has_separate_file_ || has_asked_servers_ ? nullptr : elf_.get()) {
    has_asked_servers_ = true;
    separate_ = fetch_debug_file(*file);
  }
  return separate_.get();
}

}  // namespace numawise

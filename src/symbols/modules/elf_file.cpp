#include <algorithm>

#include "symbols/modules/elfutils.hpp"

namespace numawise {
namespace {

#if defined(__aarch64__)
constexpr int own_elf_machine = EM_AARCH64;
#else
constexpr int own_elf_machine = EM_X86_64;
#endif

class LibelfFile : public ElfFile {
 public:
  explicit LibelfFile(Elf* elf) : elf_(elf) {}
  LibelfFile(const LibelfFile&) = delete;
  LibelfFile& operator=(const LibelfFile&) = delete;
  ~LibelfFile() override {
    debug_.reset();
    if (frames_ != nullptr) dwarf_cfi_end(frames_);
    elf_end(elf_);
  }

  std::span<const std::uint8_t> bytes() override { return file_bytes(elf_, 0, UINT64_MAX); }

  std::vector<ElfSegment> segments() override {
    std::vector<ElfSegment> loaded;
    for (const GElf_Phdr& header : program_headers_of(elf_)) {
      if (header.p_type != PT_LOAD) continue;
      loaded.push_back({header.p_vaddr, header.p_memsz, header.p_offset,
                        file_bytes(elf_, header.p_offset, header.p_filesz), (header.p_flags & PF_X) != 0});
    }
    return loaded;
  }

  std::vector<ElfSymbol> symbols() override { return read_symbols(elf_); }
  std::vector<ElfSymbol> unwind_extents() override { return read_unwind_extents(elf_); }

  std::optional<FrameRule> frame_rule(std::uint64_t address) override {
    if (frames_ == nullptr) frames_ = dwarf_getcfi_elf(elf_);
    return read_frame_rule(frames_, address);
  }

  std::span<const std::uint8_t> build_id() override {
    const void* id = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
    return {static_cast<const std::uint8_t*>(id), size > 0 ? static_cast<std::size_t>(size) : 0};
  }

  std::optional<DebugLink> debug_link() override {
    GElf_Word checksum = 0;
    const char* name = dwelf_elf_gnu_debuglink(elf_, &checksum);
    if (name == nullptr) return std::nullopt;
    return DebugLink{name, checksum};
  }

  bool has_symbol_table() override { return has_section(".symtab"); }
  bool has_debug_information() override { return has_section(".debug_info") || has_section(".zdebug_info"); }
  bool open_debug_information() override { return debug().has_units(); }
  std::vector<DebugPlace> places(std::uint64_t address) override { return debug().places(address); }
  std::optional<DebugPlace> definition(std::uint64_t address) override { return debug().definition(address); }
  std::optional<DebugPlace> holder(std::uint64_t address, std::string_view name) override {
    return debug().holder(address, name);
  }
  std::optional<DebugPlace> declaration(std::uint64_t address, double& seconds_left) override {
    return debug().declaration(address, seconds_left);
  }

 private:
  bool has_section(std::string_view name) {
    return std::ranges::count(sections_of(elf_), name, &ElfSection::name) > 0;
  }

  DebugInformation& debug() {
    if (!debug_) debug_ = std::make_unique<DebugInformation>(elf_);
    return *debug_;
  }

  Elf* elf_;
  Dwarf_CFI* frames_ = nullptr;
  std::unique_ptr<DebugInformation> debug_;
};

std::unique_ptr<ElfFile> if_own_architecture(Elf* elf) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) != nullptr && header.e_machine == own_elf_machine &&
      header.e_ident[EI_CLASS] == ELFCLASS64) {
    return std::make_unique<LibelfFile>(elf);
  }
  elf_end(elf);
  return nullptr;
}

std::unique_ptr<ElfFile> open_elf_file(int descriptor) {
  elf_version(EV_CURRENT);
  return if_own_architecture(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
}

std::unique_ptr<ElfFile> open_elf_image(std::span<char> image) {
  elf_version(EV_CURRENT);
  return if_own_architecture(elf_memory(image.data(), image.size()));
}

}  // namespace

std::vector<ElfSection> sections_of(Elf* elf) {
  std::vector<ElfSection> sections;
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return sections;
  for (Elf_Scn* handle = elf_nextscn(elf, nullptr); handle != nullptr; handle = elf_nextscn(elf, handle)) {
    GElf_Shdr header;
    if (gelf_getshdr(handle, &header) == nullptr || header.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    sections.push_back({handle, header, name != nullptr ? name : ""});
  }
  return sections;
}

std::vector<GElf_Phdr> program_headers_of(Elf* elf) {
  std::vector<GElf_Phdr> headers;
  for (GElf_Phdr header; gelf_getphdr(elf, static_cast<int>(headers.size()), &header) != nullptr;) {
    headers.push_back(header);
  }
  return headers;
}

std::span<const std::uint8_t> file_bytes(Elf* elf, std::uint64_t offset, std::uint64_t size) {
  std::size_t total = 0;
  const auto* start = reinterpret_cast<const std::uint8_t*>(elf_rawfile(elf, &total));
  if (start == nullptr || offset > total) return {};
  return {start + offset, std::min<std::uint64_t>(size, total - offset)};
}

}  // namespace numawise

extern "C" [[gnu::visibility("default")]] const numawise::ElfModule numawise_elf_module{
    numawise::open_elf_file, numawise::open_elf_image};

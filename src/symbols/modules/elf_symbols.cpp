#include <cstring>

#include "symbols/modules/elfutils.hpp"

namespace numawise {
namespace {

void add_symbol_table(Elf* elf, const ElfSection& table, std::vector<ElfSymbol>& symbols) {
  Elf_Data* data = elf_getdata(table.handle, nullptr);
  GElf_Sym symbol;
  for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
    const int type = GELF_ST_TYPE(symbol.st_info);
    // Assembly code often gives its functions no type.
    const bool is_code =
        type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol.st_size > 0);
    if ((!is_code && type != STT_OBJECT) || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
      continue;
    const char* name = elf_strptr(elf, table.header.sh_link, symbol.st_name);
    if (name == nullptr) continue;
    symbols.push_back({symbol.st_value, symbol.st_size, name,
                       is_code ? ElfSymbol::Kind::function : ElfSymbol::Kind::variable,
                       GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
  }
}

/// The functions whose addresses the loader writes into the global offset table, by their places there.
std::map<std::uint64_t, const char*> imported_functions(Elf* elf, std::span<const ElfSection> sections) {
  std::map<std::uint64_t, const char*> imports;
  for (const ElfSection& section : sections) {
    Elf_Scn* table = elf_getscn(elf, section.header.sh_link);
    GElf_Shdr table_header;
    if (section.name != ".rela.plt" || gelf_getshdr(table, &table_header) == nullptr) continue;
    Elf_Data* relocations = elf_getdata(section.handle, nullptr);
    Elf_Data* symbols = elf_getdata(table, nullptr);
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(relocations, index, &relocation) != nullptr; ++index) {
      GElf_Sym symbol;
      if (gelf_getsym(symbols, static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) == nullptr) continue;
      if (const char* name = elf_strptr(elf, table_header.sh_link, symbol.st_name)) {
        imports[relocation.r_offset] = name;
      }
    }
  }
  return imports;
}

/// The place in the global offset table through which the instructions at the start of `code` jump, or 0.
std::uint64_t jump_slot(std::span<const std::uint8_t> code, std::uint64_t address) {
#if defined(__aarch64__)
  // adrp x16, page; ldr x17, [x16, offset]
  std::uint32_t words[2];
  if (code.size() < sizeof words) return 0;
  std::memcpy(words, code.data(), sizeof words);
  if ((words[0] & 0x9f00001fU) != 0x90000010U || (words[1] & 0xffc003ffU) != 0xf9400211U) return 0;
  const std::uint64_t pages = ((words[0] >> 3U) & 0x1ffffcU) | ((words[0] >> 29U) & 3U);
  const std::uint64_t sign = 1U << 20U;
  return (address & ~0xfffULL) + (((pages ^ sign) - sign) << 12U) + ((words[1] >> 10U) & 0xfffU) * 8ULL;
#else
  // jmp *distance(%rip)
  std::int32_t distance = 0;
  if (code.size() < 6 || code[0] != 0xff || code[1] != 0x25) return 0;
  std::memcpy(&distance, &code[2], sizeof distance);
  return address + 6 + distance;
#endif
}

/// Linkers lay out their stubs in different ways, but each stub jumps through its function's slot.
void add_stubs(Elf* elf, std::span<const ElfSection> sections, std::vector<ElfSymbol>& symbols) {
  const std::map<std::uint64_t, const char*> imports = imported_functions(elf, sections);
  for (const ElfSection& section : sections) {
    if (!section.name.starts_with(".plt") && section.name != ".iplt") continue;
    const std::span<const std::uint8_t> code =
        file_bytes(elf, section.header.sh_offset, section.header.sh_size);
    const std::size_t stub_bytes = section.header.sh_entsize == 8 ? 8 : 16;
    for (std::size_t start = 0; start < code.size(); start += stub_bytes) {
      ElfSymbol stub{section.header.sh_addr + start, stub_bytes, "", ElfSymbol::Kind::stub, true};
      for (std::size_t at = start; at < std::min(start + stub_bytes, code.size()) && *stub.name == '\0';
           ++at) {
        const auto found = imports.find(jump_slot(code.subspan(at), section.header.sh_addr + at));
        if (found != imports.end()) stub.name = found->second;
      }
      symbols.push_back(stub);
    }
  }
}

}  // namespace

std::vector<ElfSymbol> read_symbols(Elf* elf) {
  const std::vector<ElfSection> sections = sections_of(elf);
  std::vector<ElfSymbol> symbols;
  for (const ElfSection& section : sections) {
    const auto type = section.header.sh_type;
    if (type == SHT_SYMTAB || type == SHT_DYNSYM) add_symbol_table(elf, section, symbols);
  }
  add_stubs(elf, sections, symbols);
  return symbols;
}

}  // namespace numawise

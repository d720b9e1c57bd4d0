#include <array>
#include <cstdlib>
#include <cstring>
#include <set>

#include "symbols/modules/elfutils.hpp"

namespace numawise {
namespace {

#if defined(__aarch64__)
constexpr std::array callee_saved_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#else
constexpr std::array callee_saved_registers{3, 6, 12, 13, 14, 15};
#endif

/// How compilers and assemblers write the addresses in .eh_frame on both architectures.
constexpr std::uint8_t relative_encoding = DW_EH_PE_pcrel | DW_EH_PE_sdata4;

std::int32_t signed_word_at(const std::uint8_t* bytes) {
  std::int32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

struct FrameTable {
  std::uint64_t address = 0;
  std::span<const std::uint8_t> bytes{};
};

FrameTable frame_table_of(Elf* elf) {
  for (const ElfSection& section : sections_of(elf)) {
    if (section.name != ".eh_frame") continue;
    return {section.header.sh_addr, file_bytes(elf, section.header.sh_offset, section.header.sh_size)};
  }
  // An image from a process's memory has no sections, but .eh_frame_hdr points to the table.
  for (const GElf_Phdr& header : program_headers_of(elf)) {
    const std::span<const std::uint8_t> index = file_bytes(elf, header.p_offset, header.p_filesz);
    if (header.p_type != PT_GNU_EH_FRAME || index.size() < 8 || index[1] != relative_encoding) continue;
    const std::int64_t distance = std::int64_t{4} + signed_word_at(&index[4]);
    return {header.p_vaddr + distance, file_bytes(elf, header.p_offset + distance, UINT64_MAX)};
  }
  return {};
}

/// The encoding is the last of the augmentation's data, in "zR" as in "zPLR" and "zRS".
bool has_relative_addresses(const Dwarf_CIE& common) {
  return std::strchr(common.augmentation, 'R') != nullptr && common.augmentation_data_size > 0 &&
         common.augmentation_data[common.augmentation_data_size - 1] == relative_encoding;
}

std::vector<FrameOperation> copy_operations(const Dwarf_Op* operations, std::size_t count) {
  std::vector<FrameOperation> copy;
  for (const Dwarf_Op& one : std::span(operations, count))
    copy.push_back({one.atom, one.number, one.number2});
  return copy;
}

/// Empty if the function has not changed the register, and null if its value is lost.
std::optional<std::vector<FrameOperation>> saved_location(Dwarf_Frame* frame, int number) {
  Dwarf_Op room[3];
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(frame, number, room, &operations, &count) != 0) return std::nullopt;
  if (count == 0 && operations != nullptr) return std::nullopt;
  return copy_operations(operations, count);
}

}  // namespace

std::vector<ElfSymbol> read_unwind_extents(Elf* elf) {
  const FrameTable table = frame_table_of(elf);
  std::vector<ElfSymbol> extents;
  if (table.bytes.empty()) return extents;
  Elf_Data data{};
  data.d_buf = const_cast<std::uint8_t*>(table.bytes.data());
  data.d_size = table.bytes.size();
  const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(elf, nullptr));
  std::set<Dwarf_Off> readable;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off at = 0, next = 0; dwarf_next_cfi(identity, &data, true, at, &next, &entry) == 0; at = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      if (has_relative_addresses(entry.cie)) readable.insert(at);
    } else if (readable.contains(entry.fde.CIE_pointer) && entry.fde.end - entry.fde.start >= 8) {
      const std::uint64_t here = table.address + (entry.fde.start - table.bytes.data());
      extents.push_back({.address = here + signed_word_at(entry.fde.start),
                         .size_bytes = static_cast<std::uint32_t>(signed_word_at(entry.fde.start + 4))});
    }
  }
  return extents;
}

std::optional<FrameRule> read_frame_rule(Dwarf_CFI* table, std::uint64_t address) {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(table, address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0) return std::nullopt;

  FrameRule rule{.frame_address = copy_operations(operations, count)};
  auto return_address =
      saved_location(frame, dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal_frame));
  rule.is_outermost = !return_address;
  if (return_address) rule.return_address = std::move(*return_address);
  // libdw calls rbx lost where nothing is said about it, although the ABI preserves it.
  for (const int number : callee_saved_registers) {
    auto location = saved_location(frame, number);
    if (location && !location->empty()) rule.saved.push_back({number, std::move(*location)});
  }
  return rule;
}

}  // namespace numawise

#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>

#include <map>

#include "symbols/elf_module.hpp"

namespace numawise {

struct ElfSection {
  Elf_Scn* handle = nullptr;
  GElf_Shdr header{};
  std::string_view name{};
};

/// Those that have contents in the file.
std::vector<ElfSection> sections_of(Elf* elf);
std::vector<GElf_Phdr> program_headers_of(Elf* elf);
/// Cut at the end of the file.
std::span<const std::uint8_t> file_bytes(Elf* elf, std::uint64_t offset, std::uint64_t size);

std::vector<ElfSymbol> read_symbols(Elf* elf);
std::vector<ElfSymbol> read_unwind_extents(Elf* elf);
std::optional<FrameRule> read_frame_rule(Dwarf_CFI* table, std::uint64_t address);

/// Finds source lines, and reads only the compilation units that hold the addresses asked for.
class DebugInformation {
 public:
  explicit DebugInformation(Elf* elf);
  DebugInformation(const DebugInformation&) = delete;
  DebugInformation& operator=(const DebugInformation&) = delete;
  ~DebugInformation() { dwarf_end(dwarf_); }

  std::vector<DebugPlace> places(std::uint64_t address);
  std::optional<DebugPlace> definition(std::uint64_t address);
  std::optional<DebugPlace> holder(std::uint64_t address, std::string_view name);
  std::optional<DebugPlace> declaration(std::uint64_t address, double& seconds_left);
  [[nodiscard]] bool has_units() const { return !units_.empty(); }

 private:
  struct Range {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    Dwarf_Die entry{};
  };

  struct Functions {
    std::vector<Range> ranges{};
    std::vector<Dwarf_Die> defined{};  ///< Also those that exist only inlined.
  };

  static void add_ranges(Dwarf_Die& entry, std::vector<Range>& ranges);
  void add_entries(Dwarf_Die& parent, int depth, Functions& functions);
  static std::optional<Dwarf_Die> entry_at(const std::vector<Range>& ranges, std::uint64_t address);
  Functions& functions_of(Dwarf_Die& unit);

  Dwarf* dwarf_;
  std::vector<Dwarf_Die> unread_units_;  ///< The first is the last.
  std::map<std::uint64_t, Dwarf_Die> variables_;
  std::vector<Range> units_;
  std::map<Dwarf_CU*, Functions> functions_;
};

}  // namespace numawise

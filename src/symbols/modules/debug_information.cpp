#include <algorithm>

#include "base/clock.hpp"
#include "symbols/modules/elfutils.hpp"

namespace numawise {
namespace {

/// Keeps a damaged file from exhausting the stack.
constexpr int deepest_entry = 200;

const char* text_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

std::string_view function_name_of(Dwarf_Die& entry) {
  for (const unsigned attribute : {+DW_AT_linkage_name, +DW_AT_MIPS_linkage_name, +DW_AT_name}) {
    if (const char* name = text_attribute(entry, attribute)) return name;
  }
  return {};
}

std::string full_source_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  const char* directory = text_attribute(unit, DW_AT_comp_dir);
  // libdw has already put it before the names of files that lie directly in it.
  if (file[0] == '/' || directory == nullptr || std::string_view(file).starts_with(directory)) return file;
  return std::string(directory).append("/").append(file);
}

/// The place that a pair of attributes gives. The file's number counts in the unit that holds the attribute.
DebugPlace attributed_place(Dwarf_Die& entry, unsigned file_attribute, unsigned line_attribute) {
  Dwarf_Attribute attribute;
  Dwarf_Word line = 0;
  Dwarf_Word file = 0;
  Dwarf_Die unit;
  Dwarf_Files* files = nullptr;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, line_attribute, &attribute), &line) != 0 ||
      dwarf_formudata(dwarf_attr_integrate(&entry, file_attribute, &attribute), &file) != 0 ||
      dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr ||
      dwarf_getsrcfiles(&unit, &files, nullptr) != 0) {
    return {};
  }
  return {.file = full_source_path(unit, dwarf_filesrc(files, file, nullptr, nullptr)),
          .line = static_cast<int>(line)};
}

DebugPlace row_place(Dwarf_Die& unit, Dwarf_Line* row) {
  DebugPlace place;
  if (dwarf_lineno(row, &place.line) == 0)
    place.file = full_source_path(unit, dwarf_linesrc(row, nullptr, nullptr));
  return place;
}

/// Several rows may share a function's first address. The first is its head, and the others are in its body.
DebugPlace entry_place(Dwarf_Die& unit, std::uint64_t address) {
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  if (dwarf_getsrclines(&unit, &rows, &count) != 0) return {};
  for (std::size_t index = 0; index < count; ++index) {
    Dwarf_Line* row = dwarf_onesrcline(rows, index);
    Dwarf_Addr start = 0;
    bool is_end = false;
    if (dwarf_lineaddr(row, &start) == 0 && start == address && dwarf_lineendsequence(row, &is_end) == 0 &&
        !is_end) {
      return row_place(unit, row);
    }
  }
  return row_place(unit, dwarf_getsrc_die(&unit, address));
}

/// The function, and then the calls inlined into it that hold the address.
std::vector<Dwarf_Die> inlined_calls(const Dwarf_Die& function, std::uint64_t address) {
  std::vector<Dwarf_Die> calls{function};
  Dwarf_Die entry;
  for (int status = dwarf_child(calls.data(), &entry); status == 0;) {
    const int tag = dwarf_tag(&entry);
    if (tag != DW_TAG_subprogram && dwarf_haspc(&entry, address) == 1) {
      if (tag == DW_TAG_inlined_subroutine) calls.push_back(entry);
      status = dwarf_child(&entry, &entry);
    } else {
      status = dwarf_siblingof(&entry, &entry);
    }
  }
  return calls;
}

/// GCC puts OpenMP bodies, lambdas and Fortran's contained procedures inside the entries of their hosts.
bool may_hold_functions(int tag) {
  return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
         tag == DW_TAG_lexical_block;
}

std::optional<std::uint64_t> static_address_of(Dwarf_Die& variable) {
  Dwarf_Attribute location;
  Dwarf_Block block;
  // Looking at the first byte spares parsing the locations of all local variables.
  if (dwarf_formblock(dwarf_attr(&variable, DW_AT_location, &location), &block) != 0 || block.length == 0 ||
      (block.data[0] != DW_OP_addr && block.data[0] != DW_OP_addrx &&
       block.data[0] != DW_OP_GNU_addr_index)) {
    return std::nullopt;
  }
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(&location, &operations, &count) != 0 || count != 1) return std::nullopt;
  if (operations->atom == DW_OP_addr) return operations->number;
  Dwarf_Attribute indexed;
  Dwarf_Addr address = 0;
  if (dwarf_getlocation_attr(&location, operations, &indexed) != 0 || dwarf_formaddr(&indexed, &address) != 0)
    return std::nullopt;
  return address;
}

bool is_class_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

}  // namespace

// The units' own ranges serve as the index, since clang writes no .debug_aranges.
DebugInformation::DebugInformation(Elf* elf) : dwarf_(dwarf_begin_elf(elf, DWARF_C_READ, nullptr)) {
  Dwarf_Die entry;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0;) {
    if (entry.addr == nullptr) continue;
    add_ranges(entry, units_);
    unread_units_.push_back(entry);
  }
  std::ranges::reverse(unread_units_);
  std::ranges::stable_sort(units_, std::greater{}, &Range::start);
}

void DebugInformation::add_ranges(Dwarf_Die& entry, std::vector<Range>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &start, &end)) > 0;) {
    // Linkers give the code that they drop the address 0 or 1.
    if (start > 1 && end > start) ranges.push_back({start, end, entry});
  }
}

void DebugInformation::add_entries(Dwarf_Die& parent, int depth, Functions& functions) {
  const int parents_tag = dwarf_tag(&parent);
  const bool is_local = parents_tag == DW_TAG_subprogram || parents_tag == DW_TAG_lexical_block;
  Dwarf_Die entry;
  for (int status = dwarf_child(&parent, &entry); status == 0; status = dwarf_siblingof(&entry, &entry)) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram && dwarf_hasattr(&entry, DW_AT_declaration) == 0) {
      add_ranges(entry, functions.ranges);
      functions.defined.push_back(entry);
    }
    if (tag == DW_TAG_variable || tag == DW_TAG_common_block) {
      if (const std::optional<std::uint64_t> address = static_address_of(entry))
        variables_.try_emplace(*address, entry);
    }
    if (depth < deepest_entry && (may_hold_functions(tag) || (is_local && is_class_tag(tag)))) {
      add_entries(entry, depth + 1, functions);
    }
  }
}

// The ranges are sorted downwards. Of the units that share an inline function, the linker kept the first's.
std::optional<Dwarf_Die> DebugInformation::entry_at(const std::vector<Range>& ranges, std::uint64_t address) {
  const auto found = std::ranges::lower_bound(ranges, address, std::greater{}, &Range::start);
  if (found == ranges.end() || address >= found->end) return std::nullopt;
  return found->entry;
}

DebugInformation::Functions& DebugInformation::functions_of(Dwarf_Die& unit) {
  const auto [known, is_new] = functions_.try_emplace(unit.cu);
  if (is_new) {
    // With -gsplit-dwarf the entries are in a file of their own.
    Dwarf_Die split{};
    dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    add_entries(split.addr != nullptr ? split : unit, 0, known->second);
    std::ranges::stable_sort(known->second.ranges, std::greater{}, &Range::start);
  }
  return known->second;
}

std::vector<DebugPlace> DebugInformation::places(std::uint64_t address) {
  std::optional<Dwarf_Die> unit = entry_at(units_, address);
  if (!unit) return {};
  DebugPlace place = row_place(*unit, dwarf_getsrc_die(&*unit, address));
  const std::optional<Dwarf_Die> function = entry_at(functions_of(*unit).ranges, address);
  if (!function) return {place};
  std::vector<DebugPlace> found;
  for (std::vector<Dwarf_Die> calls = inlined_calls(*function, address); !calls.empty(); calls.pop_back()) {
    place.function = function_name_of(calls.back());
    found.push_back(place);
    place = attributed_place(calls.back(), DW_AT_call_file, DW_AT_call_line);
  }
  return found;
}

std::optional<DebugPlace> DebugInformation::definition(std::uint64_t address) {
  std::optional<Dwarf_Die> unit = entry_at(units_, address);
  if (!unit) return std::nullopt;
  std::optional<Dwarf_Die> function = entry_at(functions_of(*unit).ranges, address);
  DebugPlace place = function ? attributed_place(*function, DW_AT_decl_file, DW_AT_decl_line) : DebugPlace{};
  if (place.line == 0) place = entry_place(*unit, address);
  if (function) place.function = function_name_of(*function);
  return place;
}

std::optional<DebugPlace> DebugInformation::declaration(std::uint64_t address, double& seconds_left) {
  for (; !variables_.contains(address) && !unread_units_.empty() && seconds_left > 0;
       unread_units_.pop_back()) {
    const double start = monotonic_seconds();
    functions_of(unread_units_.back());
    seconds_left -= monotonic_seconds() - start;
  }
  const auto found = variables_.find(address);
  if (found == variables_.end()) return std::nullopt;
  return attributed_place(found->second, DW_AT_decl_file, DW_AT_decl_line);
}

std::optional<DebugPlace> DebugInformation::holder(std::uint64_t address, std::string_view name) {
  const std::optional<DebugPlace> body = definition(address);
  if (!body) return std::nullopt;
  Dwarf_Die unit = *entry_at(units_, address);
  std::optional<DebugPlace> best;
  for (Dwarf_Die& candidate : functions_of(unit).defined) {
    const std::string_view its_name = function_name_of(candidate);
    // Other bodies and lambdas begin inside the function, and may have ended before this body.
    const bool is_inner = its_name.empty() || its_name.starts_with('.') || its_name.starts_with("_ZZ");
    if (name.empty() ? is_inner : its_name != name) continue;
    DebugPlace place = attributed_place(candidate, DW_AT_decl_file, DW_AT_decl_line);
    place.function = its_name;
    if (place.file == body->file && place.line <= body->line && (!best || place.line > best->line))
      best = place;
  }
  return best;
}

}  // namespace numawise

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "symbols/code_address.hpp"
#include "symbols/libraries.hpp"

namespace numawise {

/// A function or a variable in an object's symbol table.
struct Symbol {
  std::string name;  ///< As the linker spells it; empty if only the extent is known, as in a stripped file.
  CodeAddress start;
  std::uint64_t size_bytes = 0;
};

/// What the files of a run's objects say. It keeps them open, so it still answers after the processes have
/// ended. It reaches no network unless the user has asked for that.
class Symbols {
 public:
  /// Throws if libdw cannot be loaded.
  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  // These are quick enough for every sample, and read no debug information.

  [[nodiscard]] const std::string& path_of(ObjectId object) const;
  /// Such as "libgomp.so.1.0.0".
  [[nodiscard]] const std::string& file_name_of(ObjectId object) const;
  [[nodiscard]] Library library_of(ObjectId object) const;
  /// Null if it is in none. The pointer stays valid.
  const Symbol* function_at(CodeAddress address);
  /// The machine code from there to the end of its segment; empty if it cannot be read.
  std::span<const std::uint8_t> code_at(CodeAddress address);
  /// The real function's readable name, or one like "app+0x1230" with the offset of its start.
  std::string function_name(CodeAddress address);

  // These read debug information. Call them after the run, for the addresses that the report shows.

  /// The innermost inlined function first, and the real one last. Never empty.
  std::vector<SourcePlace> places_of(CodeAddress address);
  /// Where the real function is defined. For an OpenMP body that is the directive.
  SourcePlace definition_of(CodeAddress address);
  /// The same, except that an OpenMP body gets the definition of the function that holds it.
  SourcePlace holder_of(CodeAddress address);
  /// Where the static variable that starts there is defined; `function` is its readable name. Nothing leads
  /// to a variable's unit, so the search covers the units already read, and then others for 0.3 s in all.
  SourcePlace declaration_of(CodeAddress variable);
  bool has_debug_information(ObjectId object);
  /// A sentence, if the user has asked for debuginfod and it cannot be used.
  static std::optional<std::string> debuginfod_problem();
  /// The innermost place of a stack that is the user's own code: not the C library, a runtime, an allocator
  /// or a system header such as <vector>. If there is none, the best that there is.
  SourcePlace users_place(std::span<const CodeAddress> stack);

 private:
  friend class AddressSpace;
  struct Objects;

  std::unique_ptr<Objects> objects_;
};

}  // namespace numawise

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What perfctr finds in lib/numawise/elfutils.so, the only part that is linked to libelf and libdw. Addresses
// are those in the file. Views point into the file's mapping.
namespace numawise {

struct ElfSegment {
  std::uint64_t address = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t file_offset = 0;
  std::span<const std::uint8_t> bytes{};
  bool is_executable = false;
};

struct ElfSymbol {
  enum class Kind : std::uint8_t { function, stub, variable };

  std::uint64_t address = 0;
  std::uint64_t size_bytes = 0;
  const char* name = "";  ///< For a stub in the PLT, that of the function to which it jumps.
  Kind kind = Kind::function;
  bool is_local = false;
};

/// A step of a DWARF expression.
struct FrameOperation {
  std::uint8_t code = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;
};

/// How to get the caller's registers at one instruction.
struct FrameRule {
  struct Saved {
    int number = 0;
    std::vector<FrameOperation> location{};
  };

  std::vector<FrameOperation> frame_address{};  ///< The CFA, which is the caller's stack pointer.
  std::vector<Saved> saved{};
  /// Empty if it is still in the link register, or if there is no caller.
  std::vector<FrameOperation> return_address{};
  bool is_outermost = false;
  bool is_signal_frame = false;  ///< Its caller was interrupted, and has made no call.
};

struct DebugPlace {
  std::string function{};  ///< As the linker would spell it, if the compiler says so.
  std::string file{};
  int line = 0;
};

struct DebugLink {
  std::string file_name{};
  std::uint32_t checksum = 0;
};

class ElfFile {
 public:
  virtual ~ElfFile() = default;

  virtual std::span<const std::uint8_t> bytes() = 0;
  virtual std::vector<ElfSegment> segments() = 0;
  virtual std::vector<ElfSymbol> symbols() = 0;
  /// The nameless functions that .eh_frame describes.
  virtual std::vector<ElfSymbol> unwind_extents() = 0;
  virtual std::optional<FrameRule> frame_rule(std::uint64_t address) = 0;

  virtual std::span<const std::uint8_t> build_id() = 0;
  virtual std::optional<DebugLink> debug_link() = 0;
  virtual bool has_symbol_table() = 0;
  virtual bool has_debug_information() = 0;
  /// Unpacks and indexes it. False if it describes no code, or cannot be read.
  virtual bool open_debug_information() = 0;
  /// The innermost inlined function first; empty if the debug information does not cover the address.
  virtual std::vector<DebugPlace> places(std::uint64_t address) = 0;
  /// Where the real function at that address is defined.
  virtual std::optional<DebugPlace> definition(std::uint64_t address) = 0;
  /// Where the static variable at that address is defined. Takes the time for new units from `seconds_left`.
  virtual std::optional<DebugPlace> declaration(std::uint64_t address, double& seconds_left) = 0;
  /// The function that holds the OpenMP body at that address: the last one to begin before it in the source,
  /// of those that have this linker's name, or of all if it is empty.
  virtual std::optional<DebugPlace> holder(std::uint64_t address, std::string_view name) = 0;
};

/// Both give null for what is not ELF for this architecture. The descriptor or image must outlive the result.
struct ElfModule {
  std::unique_ptr<ElfFile> (*open_file)(int descriptor);
  std::unique_ptr<ElfFile> (*open_image)(std::span<char> image);
};

}  // namespace numawise

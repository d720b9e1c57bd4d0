#pragma once

#include <sys/stat.h>

#include <deque>
#include <map>
#include <unordered_map>

#include "base/descriptor.hpp"
#include "symbols/elf_module.hpp"
#include "symbols/symbols.hpp"

namespace numawise {

/// An ELF file, from the disk or from a process's memory.
class OpenElf {
 public:
  OpenElf() = default;
  explicit OpenElf(const std::string& path);
  explicit OpenElf(std::vector<char> image);
  OpenElf(OpenElf&&) = default;
  OpenElf& operator=(OpenElf&&) = default;
  ~OpenElf() = default;

  /// Null if it is no ELF file, or has been overwritten since, when reading its mapping could be fatal.
  [[nodiscard]] ElfFile* get() const;

 private:
  Descriptor descriptor_;
  struct stat opened_ {};
  std::vector<char> image_;
  std::unique_ptr<ElfFile> file_;
};

/// Loads lib/numawise/elfutils.so on the first call, or throws.
const ElfModule& elf_module();

/// One executable or shared library. Each of its tables is read when it is first needed.
class ObjectFile {
 public:
  ObjectFile(ObjectId id, std::string path, OpenElf elf);

  [[nodiscard]] ObjectId id() const { return id_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::string& file_name() const { return file_name_; }
  [[nodiscard]] Library library() const { return library_; }
  [[nodiscard]] const std::vector<ElfSegment>& segments() const { return segments_; }
  [[nodiscard]] bool is_readable() const { return elf_.get() != nullptr; }

  const Symbol* function_at(std::uint64_t address);
  /// The nearest named one that begins before the address, even if it has ended.
  const Symbol* function_before(std::uint64_t address);
  const Symbol* variable_at(std::uint64_t address);
  [[nodiscard]] std::span<const std::uint8_t> code_at(std::uint64_t address) const;
  /// Null if there is none. It is valid until the next call.
  const FrameRule* frame_rule(std::uint64_t address);

  /// The file that has the debug information: this one, a separate one, or null.
  ElfFile* debug_file();

 private:
  struct Entry {
    ElfSymbol raw;
    const Symbol* symbol = nullptr;
  };
  using Table = std::vector<Entry>;

  static void sort_table(Table& table);
  void read_symbol_tables();
  const Symbol* symbol_in(Table& table, std::uint64_t address);

  ObjectId id_;
  std::string path_;
  std::string file_name_;
  Library library_;
  OpenElf elf_;
  OpenElf separate_;
  std::vector<ElfSegment> segments_;
  bool has_read_symbols_ = false;
  bool has_read_extents_ = false;
  bool has_asked_servers_ = false;
  bool has_separate_file_ = false;
  bool has_own_debug_information_ = false;
  Table functions_;
  Table extents_;
  Table variables_;
  std::deque<Symbol> symbols_;
  std::unordered_map<std::uint64_t, std::optional<FrameRule>> rules_;
};

struct Symbols::Objects {
  std::deque<ObjectFile> files;
  /// By the device, inode and path that /proc gives.
  std::map<std::string, ObjectId, std::less<>> ids;
  std::map<CodeAddress, std::optional<DebugPlace>> holders;
  double seconds_for_variables = 0.3;

  ElfFile* debug_file_of(ObjectId object);
  /// ElfFile::holder, remembered.
  const std::optional<DebugPlace>& holder_of(CodeAddress body, std::string_view name);
  /// The readable name of the real function at that address, from its symbol or else from the debug
  /// information.
  std::string real_name(Symbols& symbols, CodeAddress address, const std::string& debug_name);
};

}  // namespace numawise

#pragma once

#include <sys/types.h>

#include "symbols/symbols.hpp"

namespace numawise {

/// A line of /proc/PID/maps.
struct MappedRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  bool is_executable = false;
  std::string path{};  ///< Or "[heap]" and the like; empty for anonymous memory.
};

/// A static variable, where one process has it.
struct Variable {
  const Symbol* symbol = nullptr;
  std::uint64_t address = 0;
};

/// Where one process has its objects. It keeps what it last saw when the process has ended.
class AddressSpace {
 public:
  AddressSpace(pid_t process, Symbols& symbols);
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;
  ~AddressSpace();

  /// Reads the process's mappings again, and opens the objects that are new.
  void refresh();

  /// Null if nothing was mapped there. The pointer is valid until the next refresh, which code_address() and
  /// unwind() may cause.
  [[nodiscard]] const MappedRange* range_at(std::uint64_t address) const;
  /// An address in no known object causes a refresh, though not every time.
  CodeAddress code_address(std::uint64_t address);
  /// In the data or the bss of an object.
  std::optional<Variable> variable_at(std::uint64_t address);

  /// Replaces `frames` with the call stack, the innermost first and at least that one. A caller's address is
  /// inside its call instruction. `stack` is a copy of the thread's, from the stack pointer upwards.
  void unwind(const Registers& registers, std::span<const std::uint8_t> stack,
              std::vector<CodeAddress>& frames);
  /// The same with only the link register, or the word on top of the stack where there is none. It finds the
  /// caller only if the function has its return address there.
  void unwind_leaf(std::uint64_t instruction, std::uint64_t return_address, std::vector<CodeAddress>& frames);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace numawise

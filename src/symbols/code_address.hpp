#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "channel/recording.h"

namespace numawise {

/// An executable or a shared library, as Symbols numbers them.
using ObjectId = std::uint32_t;
/// For code that is in no file.
constexpr ObjectId no_object = UINT32_MAX;

/// A place in an object. It is the same in every process, wherever the object is loaded.
struct CodeAddress {
  ObjectId object = no_object;
  std::uint64_t offset = 0;  ///< The address in the ELF file, as objdump shows it.

  auto operator<=>(const CodeAddress&) const = default;
};

/// A place in the source, as results name it. What is unknown is empty or null.
struct SourcePlace {
  std::string function{};  ///< Demangled. Without a symbol it is like "app+0x1234".
  std::string object{};    ///< The file's name, without its directory.
  std::optional<std::string> file{};
  std::optional<int> line{};
};

/// A thread's general registers at one moment.
struct Registers {
  std::uint64_t instruction = 0;
  std::array<std::uint64_t, NUMAWISE_REGISTERS> values{};  ///< By DWARF number.
  std::uint32_t known = UINT32_MAX;                        ///< A bit for each of them.
};

#if defined(__aarch64__)
constexpr int stack_pointer_register = 31;
constexpr int link_register = 30;
#else
constexpr int stack_pointer_register = 7;
constexpr int link_register = NUMAWISE_REGISTERS;
#endif
/// Without one, a call leaves its return address on the stack.
constexpr bool has_link_register = link_register < NUMAWISE_REGISTERS;

}  // namespace numawise

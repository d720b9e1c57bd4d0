#pragma once

#include <memory>

#include "instructions/machine_code.hpp"

namespace numawise {

/// The load or store that a sample's time was spent on.
struct MemoryAccess {
  std::uint64_t address = 0;
  std::uint32_t size_bytes = 0;
  bool is_write = false;  ///< Also for the load of an update such as `a[i] += 1`.
  /// False if the address only names the array, as for a gather, whose indices are not sampled.
  bool is_exact = true;
  CodeAddress instruction{};
};

/// Finds the address behind a sample. Precise sampling by the CPU could be another such source.
class AddressSource {
 public:
  virtual ~AddressSource() = default;

  /// `at` is where the thread was interrupted. Null if it was not at a memory access. Call it once for each
  /// sample: where several accesses are equally likely, each call gives the next.
  virtual std::optional<MemoryAccess> access_at(CodeAddress at, const Registers& registers) = 0;
};

/// One that decodes the instructions around a sample, and works out their operands from its registers.
/// Throws with the reason if this installation cannot decode.
std::unique_ptr<AddressSource> decoding_address_source(Symbols& symbols);
std::unique_ptr<AddressSource> decoding_address_source(MachineCode code);

}  // namespace numawise

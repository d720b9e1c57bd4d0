#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "shim/ledger.h"

namespace numawise {

struct LedgerContents {
  std::vector<NumawiseLedgerEntry> entries{};  ///< Of threads that have started, in order of creation.
  std::uint64_t unrecorded = 0;
};

/// The ledger of a running process that pin has started. Empty if it has none, or is another user's.
LedgerContents read_ledger_of(pid_t process);

/// The observer's side of a ledger for a command and its descendants; see shim/ledger.h.
class ObserversLedger {
 public:
  ObserversLedger();
  ObserversLedger(const ObserversLedger&) = delete;
  ObserversLedger& operator=(const ObserversLedger&) = delete;
  ~ObserversLedger();

  [[nodiscard]] std::string path() const;
  [[nodiscard]] LedgerContents read() const;

  /// Calls `look`, telling it whether a process is waiting to exit, and then lets those processes go.
  void serve(const std::function<void(bool is_awaited)>& look);

 private:
  void release_up_to(std::uint32_t ticket);

  Descriptor file_;
  NumawiseLedger* header_ = nullptr;
};

}  // namespace numawise

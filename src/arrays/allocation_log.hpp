#pragma once

#include "arrays/allocation_sites.hpp"
#include "channel/allocations.h"

namespace numawise {

/// A record of channel/allocations.h, checked, and with its site in place of its stack.
struct BlockEvent {
  NumawiseMemoryChange change = MEMORY_ALLOCATED;
  double time = 0;
  std::size_t process = 0;
  std::uint64_t address = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t stands_for_bytes = 0;
  std::uint64_t new_address = 0;
  std::uint64_t new_size_bytes = 0;
  SiteId site = 0;
};

/// perfctr's side of channel/allocations.h. Without a channel it reads nothing.
class AllocationLog {
 public:
  AllocationLog(const RecordingContext& context, CallStacks& stacks, AllocationSites& sites);
  AllocationLog(const AllocationLog&) = delete;
  AllocationLog& operator=(const AllocationLog&) = delete;
  ~AllocationLog();

  void watch(const RecordedThread& thread);
  void forget(const RecordedThread& thread);
  void forget(const RecordedProcess& process);
  /// Appends the events that have come, in no order.
  void read(double now, std::vector<BlockEvent>& events);
  /// Records that found no room.
  [[nodiscard]] std::uint64_t lost() const;

 private:
  /// False if the record's thread is yet to be announced.
  bool take(const NumawiseMemoryRecord& record, double now, std::vector<BlockEvent>& events);
  StackId stack_of(const NumawiseMemoryRecord& record, const RecordedProcess& process);
  void find_site(const NumawiseMemoryRecord& record, const RecordedProcess& process, BlockEvent& event);

  Symbols& symbols_;
  CallStacks& stacks_;
  AllocationSites& sites_;
  NumawiseAllocations* section_ = nullptr;
  std::map<std::size_t, const RecordedProcess*> process_of_slot_;
  std::map<pid_t, const RecordedProcess*> process_of_id_;
  std::vector<CodeAddress> frames_;
};

}  // namespace numawise

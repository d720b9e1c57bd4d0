#include "arrays/allocation_log.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "base/strings.hpp"

namespace numawise {
namespace {

#if defined(__aarch64__)
constexpr int logged_frame_register = 29;
#else
constexpr int logged_frame_register = 6;
#endif

/// No sum of two such numbers overflows.
constexpr std::uint64_t end_of_addresses = std::uint64_t{1} << 57U;

std::span<const std::uint8_t> logged_stack(const NumawiseMemoryRecord& record) {
  return {reinterpret_cast<const std::uint8_t*>(record.stack),
          std::min<std::size_t>(record.stack_bytes, sizeof record.stack)};
}

SiteOrigin python_origin(const NumawiseMemoryRecord& record) {
  const std::span<const std::uint8_t> bytes = logged_stack(record);
  const std::vector<std::string_view> texts =
      split({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, '\0');
  return {.name = std::string(texts.size() > 1 ? texts[1] : ""),
          .file = std::string(texts[0]),
          .line = record.python_line};
}

bool is_plausible(const BlockEvent& event, double now) {
  return event.time < now + 60 && event.stands_for_bytes < end_of_addresses &&
         std::max({event.address, event.size_bytes, event.new_address, event.new_size_bytes}) <
             end_of_addresses;
}

}  // namespace

AllocationLog::AllocationLog(const RecordingContext& context, CallStacks& stacks, AllocationSites& sites)
    : symbols_(context.symbols), stacks_(stacks), sites_(sites) {
  if (context.channel == nullptr || context.channel->size_bytes(SECTION_ALLOCATIONS) < sizeof *section_)
    return;
  section_ = static_cast<NumawiseAllocations*>(context.channel->map(SECTION_ALLOCATIONS, sizeof *section_));
}

AllocationLog::~AllocationLog() {
  if (section_ != nullptr) munmap(section_, sizeof *section_);
}

void AllocationLog::watch(const RecordedThread& thread) {
  if (!thread.slot) return;
  process_of_slot_[*thread.slot] = process_of_id_[thread.process->pid] = thread.process;
}

void AllocationLog::forget(const RecordedThread& thread) {
  if (thread.slot) process_of_slot_.erase(*thread.slot);
}

void AllocationLog::forget(const RecordedProcess& process) {
  const auto found = process_of_id_.find(process.pid);
  if (found != process_of_id_.end() && found->second == &process) process_of_id_.erase(found);
}

std::uint64_t AllocationLog::lost() const {
  return section_ != nullptr ? __atomic_load_n(&section_->lost_records, __ATOMIC_RELAXED) : 0;
}

StackId AllocationLog::stack_of(const NumawiseMemoryRecord& record, const RecordedProcess& process) {
  Registers registers{.instruction = record.instruction,
                      .known = 1U << stack_pointer_register | 1U << logged_frame_register};
  registers.values[stack_pointer_register] = record.stack_pointer;
  registers.values[logged_frame_register] = record.frame_pointer;
  process.space->unwind(registers, logged_stack(record), frames_);
  return stacks_.number_of(frames_);
}

void AllocationLog::find_site(const NumawiseMemoryRecord& record, const RecordedProcess& process,
                              BlockEvent& event) {
  if (record.python_line > 0) {
    event.site = sites_.id_of(python_origin(record));
    return;
  }
  SiteOrigin origin{.stack = stack_of(record, process)};
  const std::span<const CodeAddress> frames = stacks_.frames_of(origin.stack);
  const Library caller = frames.empty() ? Library::none : symbols_.library_of(frames.front().object);
  if (event.change == MEMORY_MAPPED && caller == Library::allocator) {
    event.change = MEMORY_UNMAPPED;  // Its blocks have their own records.
    return;
  }
  if (event.change == MEMORY_MAPPED) origin.kind = Allocation::Kind::mapping;
  // Without Python's line, only their sizes tell arrays apart.
  if (caller == Library::python && event.size_bytes >= 16 * large_block_bytes)
    origin.detail = event.size_bytes;
  event.site = sites_.id_of(origin);
}

bool AllocationLog::take(const NumawiseMemoryRecord& record, double now, std::vector<BlockEvent>& events) {
  const double time = static_cast<double>(record.time_ns) / 1e9;
  const auto by_slot = process_of_slot_.find(static_cast<std::size_t>(record.slot));
  const auto by_id = process_of_id_.find(record.pid);
  const bool has_slot = by_slot != process_of_slot_.end() && by_slot->second->pid == record.pid;
  if (!has_slot && record.slot >= 0 && std::abs(now - time) < 0.1) return false;
  if ((!has_slot && by_id == process_of_id_.end()) || record.change > MEMORY_FORKING) return true;
  const RecordedProcess& process = has_slot ? *by_slot->second : *by_id->second;
  BlockEvent event{.change = static_cast<NumawiseMemoryChange>(record.change),
                   .time = time,
                   .process = process.number,
                   .address = record.address,
                   .size_bytes = record.size_bytes,
                   .stands_for_bytes = std::max(record.stands_for_bytes, record.size_bytes),
                   .new_address = record.new_address,
                   .new_size_bytes = record.new_size_bytes};
  if (!is_plausible(event, now)) return true;
  if (event.change == MEMORY_ALLOCATED || event.change == MEMORY_MAPPED) find_site(record, process, event);
  events.push_back(event);
  return true;
}

void AllocationLog::read(double now, std::vector<BlockEvent>& events) {
  if (section_ == nullptr) return;
  __atomic_store_n(&section_->is_read, 1, __ATOMIC_RELAXED);
  std::uint8_t* const end = std::end(section_->states);
  for (std::uint8_t* state = section_->states;; ++state) {
    state = static_cast<std::uint8_t*>(std::memchr(state, RECORD_READY, end - state));
    if (state == nullptr) return;
    if (__atomic_load_n(state, __ATOMIC_ACQUIRE) != RECORD_READY) continue;
    // A copy, since the program could change the record between a check and its use.
    const NumawiseMemoryRecord record = section_->records[state - section_->states];
    if (take(record, now, events)) __atomic_store_n(state, RECORD_FREE, __ATOMIC_RELEASE);
  }
}

}  // namespace numawise

#include "recording/perf_ring.hpp"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "memory/mapping.hpp"

namespace numawise {
namespace {

constexpr int instruction_register = -1;

// The DWARF number of each register that we sample, in the order of the kernel's bits in asm/perf_regs.h.
#if defined(__aarch64__)
constexpr std::uint64_t sampled_register_bits = (std::uint64_t{1} << 33U) - 1;
constexpr std::array sampled_registers{0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31, instruction_register};
#else
constexpr std::uint64_t sampled_register_bits = 0xff01ff;
constexpr std::array sampled_registers{0, 3, 2,  1,  4,  5,  6,  7, instruction_register,
                                       8, 9, 10, 11, 12, 13, 14, 15};
#endif

}  // namespace

perf_event_attr sampling_attributes(std::uint64_t software_event, std::uint64_t period,
                                    std::uint64_t sample_type) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = software_event;
  attributes.sample_period = period;
  attributes.sample_type = sample_type;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  return attributes;  // By default, the kernel wakes the reader at half of the ring.
}

void add_registers_and_stack(perf_event_attr& attributes, std::uint32_t stack_bytes) {
  attributes.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = sampled_register_bits;
  attributes.sample_stack_user = stack_bytes;
}

void add_leaf_return_address(perf_event_attr& attributes) {
  if constexpr (has_link_register) {
    attributes.sample_type |= PERF_SAMPLE_REGS_USER;
    attributes.sample_regs_user = std::uint64_t{1} << link_register;  // The kernel numbers it as DWARF does.
  } else {
    attributes.sample_type |= PERF_SAMPLE_STACK_USER;
    attributes.sample_stack_user = sizeof(std::uint64_t);
  }
}

std::uint64_t SampleFields::number() {
  std::uint64_t value = 0;
  if (rest_.size() < sizeof value) return 0;
  std::memcpy(&value, rest_.data(), sizeof value);
  rest_ = rest_.subspan(sizeof value);
  return value;
}

std::optional<Registers> SampleFields::registers() {
  const std::uint64_t abi = number();
  if (abi == PERF_SAMPLE_REGS_ABI_NONE) return std::nullopt;
  Registers registers;
  for (const int each : sampled_registers)
    (each == instruction_register ? registers.instruction : registers.values.at(each)) = number();
  return abi == PERF_SAMPLE_REGS_ABI_64 ? std::optional(registers) : std::nullopt;
}

std::span<const std::uint8_t> SampleFields::stack() {
  const std::uint64_t room = number();
  if (room == 0 || room > rest_.size()) return {};
  const std::span<const std::uint8_t> bytes = rest_.first(room);
  rest_ = rest_.subspan(room);
  return bytes.first(std::min(room, number()));
}

std::uint64_t SampleFields::leaf_return_address() {
  if constexpr (has_link_register) return number() == PERF_SAMPLE_REGS_ABI_NONE ? 0 : number();
  return SampleFields(stack()).number();
}

std::optional<PerfRing> PerfRing::open(perf_event_attr attributes, pid_t thread, std::size_t size_bytes) {
  Descriptor event(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event) return std::nullopt;
  const std::size_t page_bytes = page_size_bytes();
  const std::size_t least_bytes =
      std::max<std::size_t>(page_bytes, std::size_t{2} * attributes.sample_stack_user);
  for (std::size_t bytes = std::max(size_bytes, page_bytes);; bytes /= 2) {
    void* memory = mmap(nullptr, page_bytes + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
    if (memory != MAP_FAILED)
      return PerfRing(std::move(event), {static_cast<std::uint8_t*>(memory), page_bytes + bytes});
    if (bytes / 2 < least_bytes) return std::nullopt;
  }
}

PerfRing::PerfRing(PerfRing&& other) noexcept
    : event_(std::move(other.event_)), mapping_(std::exchange(other.mapping_, {})), lost_(other.lost_) {}

PerfRing& PerfRing::operator=(PerfRing&& other) noexcept {
  std::swap(event_, other.event_);
  std::swap(mapping_, other.mapping_);
  std::swap(lost_, other.lost_);
  return *this;
}

PerfRing::~PerfRing() {
  if (!mapping_.empty()) munmap(mapping_.data(), mapping_.size());
}

void PerfRing::set_period(std::uint64_t period) { ioctl(event_.get(), PERF_EVENT_IOC_PERIOD, &period); }

void PerfRing::read(const std::function<bool(SampleFields)>& use) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(mapping_.data());
  const std::span<const std::uint8_t> ring = mapping_.subspan(page_size_bytes());
  const std::uint64_t head = __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE);
  std::vector<std::uint8_t> joined;
  for (std::uint64_t tail = control.data_tail; tail < head;) {
    // Records are multiples of 8 bytes, so a header never wraps around.
    const std::span<const std::uint8_t> rest = ring.subspan(tail % ring.size());
    perf_event_header header{};
    std::memcpy(&header, rest.data(), sizeof header);
    std::span<const std::uint8_t> record = rest.first(std::min<std::size_t>(header.size, rest.size()));
    if (record.size() < header.size) {
      joined.assign(rest.begin(), rest.end());
      joined.insert(joined.end(), ring.data(), ring.data() + (header.size - rest.size()));
      record = joined;
    }
    SampleFields fields(record.subspan(sizeof header));
    if (header.type == PERF_RECORD_SAMPLE && !use(fields)) return;
    if (header.type == PERF_RECORD_LOST) {
      fields.number();  // The event's id.
      lost_ += fields.number();
    }
    tail += header.size;
    __atomic_store_n(&control.data_tail, tail, __ATOMIC_RELEASE);
  }
}

}  // namespace numawise

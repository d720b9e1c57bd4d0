#include "counters/marker_file.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

constexpr std::uint64_t chunk_bytes = NUMAWISE_MARKER_CHUNK;

std::uint64_t next_chunk(std::uint64_t offset) { return (offset / chunk_bytes + 1) * chunk_bytes; }

/// The file is sparse, so its size costs nothing, but ulimit -f applies to it.
std::uint64_t allowed_file_bytes() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  return std::min<std::uint64_t>(limit.rlim_cur, std::uint64_t{4} << 30U);
}

/// The kernel keeps time by the ticks only if they are steady and the same on all CPUs.
bool ticks_are_reliable() {
  const auto source = read_system_text("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  return source == "tsc" || source == "arch_sys_counter";
}

NumawiseMarkerCounter counter_for(const MarkerPlan::Slot& slot) {
  const Encoding& encoding = slot.encoding;
  const auto flag = [](bool is_set, NumawiseCounterFlag bit) {
    return is_set ? static_cast<std::uint32_t>(bit) : 0U;
  };
  return {.config = {encoding.config[0], encoding.config[1], encoding.config[2]},
          .scale = encoding.scale,
          .type = encoding.type,
          .flags = flag(encoding.counts_user, NUMAWISE_COUNTS_USER) |
                   flag(encoding.counts_kernel, NUMAWISE_COUNTS_KERNEL) |
                   flag(slot.leads, NUMAWISE_LEADS_GROUP) |
                   flag(slot.may_read_in_user_space, NUMAWISE_MAY_READ_IN_USER_SPACE),
          .turn = static_cast<std::uint32_t>(slot.turn),
          .socket = slot.socket,
          .cpu = slot.cpu,
          .event = slot.position};
}

template <typename T>
std::string_view bytes_of(const T& object) {
  return {reinterpret_cast<const char*>(&object), sizeof object};
}

bool read_at(const Descriptor& file, void* place, std::size_t size, std::uint64_t offset) {
  return pread(file.get(), place, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

std::vector<std::string> complaints_in(const NumawiseMarkerHeader& header) {
  std::vector<std::string> complaints;
  const auto add = [&](std::uint64_t calls, const std::string& why) {
    if (calls > 0) complaints.push_back(text("ignored {} {}", count_of(calls, "marker call"), why));
  };
  add(header.nameless_calls, "with a null name");
  add(header.excess_calls, text("past the limit of {} regions", int{NUMAWISE_MARKER_MOST_REGIONS}));
  add(header.lost_calls, "for want of memory, descriptors or room under ulimit -f");
  if (header.refusals > 0) {
    complaints.emplace_back(
        "the program's marker library does not match this perfctr; link it against the one beside perfctr");
  }
  return complaints;
}

/// perfctr's side of the file in marker/protocol.h. It has no name in any directory, so nothing is left
/// behind.
class MarkerFile {
 public:
  MarkerFile(const MarkerPlan& plan, const Columns& columns);

  /// For NUMAWISE_MARKER_FILE; valid while this process lives.
  [[nodiscard]] std::string path() const;
  void next_turn();
  /// A program may have scribbled over the file, so nothing in it is trusted.
  [[nodiscard]] MarkerContents read() const;

 private:
  Descriptor file_;
  std::uint64_t size_bytes_;
  std::uint64_t first_chunk_;
  bool uses_ticks_;
  std::uint32_t turn_ = 0;
  TickMark made_at_ = TickMark::now();
};

MarkerFile::MarkerFile(const MarkerPlan& plan, const Columns& columns)
    : file_(memfd_create(NUMAWISE_MARKER_FILE_NAME, MFD_CLOEXEC)),
      size_bytes_(allowed_file_bytes()),
      first_chunk_(
          next_chunk(sizeof(NumawiseMarkerHeader) + plan.slots.size() * sizeof(NumawiseMarkerCounter))),
      uses_ticks_(ticks_are_reliable()) {
  if (size_bytes_ < first_chunk_ + chunk_bytes)
    throw Error("ulimit -f leaves no room for the markers' results", "raise it");
  if (!file_ || ftruncate(file_.get(), static_cast<off_t>(size_bytes_)) != 0) {
    throw errno_error("cannot make shared memory for the markers");
  }
  const auto header = std::make_unique<NumawiseMarkerHeader>();
  header->magic = NUMAWISE_MARKER_MAGIC;
  header->version = NUMAWISE_MARKER_VERSION;
  header->counters = static_cast<std::uint32_t>(plan.slots.size());
  header->turns = static_cast<std::uint32_t>(plan.turns.size());
  header->uses_ticks = uses_ticks_ ? 1 : 0;
  header->most_events = static_cast<std::uint32_t>(plan.most_events);
  header->time_units_per_second = uses_ticks_ ? made_at_.ticks_per_second_since() : 1e9;
  header->size_bytes = size_bytes_;
  header->used_bytes = first_chunk_;
  std::ranges::fill(header->socket_of_cpu, -1);
  for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
    header->socket_of_cpu[columns.cpus[column]] = static_cast<std::int16_t>(columns.socket(column));
  }
  std::string bytes(bytes_of(*header));
  for (const MarkerPlan::Slot& slot : plan.slots) bytes += bytes_of(counter_for(slot));
  write_all(file_.get(), bytes, "the markers' shared memory");
}

std::string MarkerFile::path() const { return text("/proc/{}/fd/{}", getpid(), file_.get()); }

void MarkerFile::next_turn() {
  ++turn_;
  if (pwrite(file_.get(), &turn_, sizeof turn_, offsetof(NumawiseMarkerHeader, turn)) < 0) {
    throw errno_error("cannot write the markers' shared memory");
  }
}

MarkerContents MarkerFile::read() const {
  const auto header = std::make_unique<NumawiseMarkerHeader>();
  if (!read_at(file_, header.get(), sizeof *header, 0))
    throw Error("the program has cut the markers' shared memory short");
  MarkerContents contents{.time_units_per_second = uses_ticks_ ? made_at_.ticks_per_second_since() : 1e9,
                          .was_read_in_user_space = header->user_space_readers > 0,
                          .complaints = complaints_in(*header)};
  const std::uint64_t end = std::min(header->used_bytes, size_bytes_);
  std::string body;
  for (std::uint64_t offset = first_chunk_; offset < end;) {
    NumawiseMarkerRecord record{};
    if (!read_at(file_, &record, sizeof record, offset)) break;
    const std::uint64_t counts_bytes = std::uint64_t{record.counts} * sizeof(NumawiseMarkerCount);
    const bool fits = sizeof record + counts_bytes + record.name_bytes <= record.size_bytes &&
                      offset + record.size_bytes <= end;
    if (fits && record.is_complete != 0) {
      body.resize(counts_bytes + record.name_bytes);
      if (!read_at(file_, body.data(), body.size(), offset + sizeof record)) break;
      std::vector<NumawiseMarkerCount> counts(record.counts);
      if (!counts.empty()) std::memcpy(counts.data(), body.data(), counts_bytes);
      contents.records.push_back({record, body.substr(counts_bytes), std::move(counts)});
    }
    offset = fits ? offset + record.size_bytes : next_chunk(offset);
  }
  return contents;
}

}  // namespace

MarkedRun run_with_markers(const Command& command, const std::optional<PinPlan>& pinning,
                           const MarkerPlan& plan, const Columns& columns,
                           std::optional<double> turn_seconds) {
  MarkerFile file(plan, columns);
  if (setenv(NUMAWISE_MARKER_FILE, file.path().c_str(), 1) != 0)
    throw errno_error("cannot set " NUMAWISE_MARKER_FILE);
  Child child(command, pinning);
  child.start();
  if (turn_seconds) child.events().every(*turn_seconds, [&] { file.next_turn(); });
  const ChildEnd end = child.wait();
  return {file.read(), end};
}

}  // namespace numawise

#include "counters/marker_file.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

constexpr std::uint64_t chunk_bytes = NUMAWISE_MARKER_CHUNK;

std::uint64_t next_chunk(std::uint64_t offset) { return (offset / chunk_bytes + 1) * chunk_bytes; }

/// The kernel uses the CPU's ticks as its clock only if they are steady and the same on all CPUs.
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

}  // namespace

MarkerSection::MarkerSection(Channel& channel, const MarkerPlan& plan, const Columns& columns)
    : channel_(channel),
      first_chunk_(
          next_chunk(sizeof(NumawiseMarkerHeader) + plan.slots.size() * sizeof(NumawiseMarkerCounter))),
      uses_ticks_(ticks_are_reliable()) {
  channel.require_room(SECTION_MARKERS, first_chunk_ + chunk_bytes);
  const auto header = std::make_unique<NumawiseMarkerHeader>();
  header->magic = NUMAWISE_MARKER_MAGIC;
  header->version = NUMAWISE_MARKER_VERSION;
  header->counters = static_cast<std::uint32_t>(plan.slots.size());
  header->turns = static_cast<std::uint32_t>(plan.turns.size());
  header->uses_ticks = uses_ticks_ ? 1 : 0;
  header->most_events = static_cast<std::uint32_t>(plan.most_events);
  header->time_units_per_second = time_units_per_second();
  header->size_bytes = channel.size_bytes(SECTION_MARKERS);
  header->used_bytes = first_chunk_;
  std::ranges::fill(header->socket_of_cpu, -1);
  for (std::size_t column = 0; column < columns.cpus.size(); ++column) {
    header->socket_of_cpu[columns.cpus[column]] = static_cast<std::int16_t>(columns.socket(column));
  }
  std::vector<NumawiseMarkerCounter> counters;
  for (const MarkerPlan::Slot& slot : plan.slots) counters.push_back(counter_for(slot));
  channel.write(SECTION_MARKERS, 0, header.get(), sizeof *header);
  channel.write(SECTION_MARKERS, sizeof *header, counters.data(),
                counters.size() * sizeof(NumawiseMarkerCounter));
  // The Python package may be installed anywhere, and finds the library by the second.
  if (setenv(NUMAWISE_MARKER_FILE, channel.path().c_str(), 1) != 0 ||
      setenv("NUMAWISE_MARKER_LIBRARY", installed_path("lib/libnumawise-marker.so.1").c_str(), 0) != 0)
    throw errno_error("cannot set " NUMAWISE_MARKER_FILE);
}

double MarkerSection::time_units_per_second() const {
  return uses_ticks_ ? made_at_.ticks_per_second_since() : 1e9;
}

void MarkerSection::next_turn() {
  ++turn_;
  channel_.write(SECTION_MARKERS, offsetof(NumawiseMarkerHeader, turn), &turn_, sizeof turn_);
}

MarkerContents MarkerSection::read() const {
  const auto header = std::make_unique<NumawiseMarkerHeader>();
  if (!channel_.read(SECTION_MARKERS, 0, header.get(), sizeof *header))
    throw Error("the program has cut the markers' shared memory short");
  MarkerContents contents{.time_units_per_second = time_units_per_second(),
                          .was_read_in_user_space = header->user_space_readers > 0,
                          .complaints = complaints_in(*header)};
  const std::uint64_t end = std::min(header->used_bytes, channel_.size_bytes(SECTION_MARKERS));
  std::string body;
  for (std::uint64_t offset = first_chunk_; offset < end;) {
    NumawiseMarkerRecord record{};
    if (!channel_.read(SECTION_MARKERS, offset, &record, sizeof record)) break;
    const std::uint64_t counts_bytes = std::uint64_t{record.counts} * sizeof(NumawiseMarkerCount);
    const bool fits = sizeof record + counts_bytes + record.name_bytes <= record.size_bytes &&
                      offset + record.size_bytes <= end;
    if (fits && record.is_complete != 0) {
      body.resize(counts_bytes + record.name_bytes);
      if (!channel_.read(SECTION_MARKERS, offset + sizeof record, body.data(), body.size())) break;
      std::vector<NumawiseMarkerCount> counts(record.counts);
      if (!counts.empty()) std::memcpy(counts.data(), body.data(), counts_bytes);
      contents.records.push_back({record, body.substr(counts_bytes), std::move(counts)});
    }
    offset = fits ? offset + record.size_bytes : next_chunk(offset);
  }
  return contents;
}

}  // namespace numawise

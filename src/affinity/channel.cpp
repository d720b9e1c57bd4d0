#include "affinity/channel.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/format.hpp"
#include "channel/allocations.h"
#include "channel/counter_requests.h"
#include "channel/recording.h"
#include "channel/waits.h"

namespace numawise {
namespace {

/// The file is sparse, so size costs nothing.
constexpr std::array<std::uint64_t, SECTION_COUNT> usual_section_bytes{
    std::uint64_t{4} << 30U,
    sizeof(NumawiseThreadsHeader) + NUMAWISE_MOST_THREAD_RECORDS * sizeof(NumawiseThreadRecord),
    sizeof(NumawiseCounterRequests),
    sizeof(NumawiseRecording) + sizeof(NumawiseTimerSample) * NUMAWISE_THREAD_SLOTS* NUMAWISE_TIMER_SAMPLES,
    NUMAWISE_WAITS_BYTES,
    NUMAWISE_ALLOCATIONS_BYTES};

Error no_room_for_channel() {
  return Error("ulimit -f leaves no room for the memory that is shared with the command", "raise it");
}

Error channel_failure() {
  return errno_error("cannot share memory with the command", "check ulimit -n and ulimit -v");
}

}  // namespace

Channel::Channel(const std::set<NumawiseSection>& sections)
    : file_(memfd_create(NUMAWISE_CHANNEL_NAME, MFD_CLOEXEC)) {
  if (!file_) throw channel_failure();
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};  // Going past it would raise SIGXFSZ.
  getrlimit(RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur < sizeof header_) throw no_room_for_channel();
  header_.magic = NUMAWISE_CHANNEL_MAGIC;
  std::uint64_t end = 0;
  std::size_t sections_left = sections.size();
  for (const NumawiseSection section : sections) {
    const std::uint64_t share = (limit.rlim_cur - sizeof header_ - end) / sections_left--;
    std::uint64_t bytes = usual_section_bytes.at(section);
    if (sections_left > 0) {
      constexpr std::uint64_t step = NUMAWISE_SECTION_ALIGNMENT;
      bytes = std::min(bytes + step - 1, share) / step * step;
    }
    header_.sections[section] = {end, std::min(bytes, share)};
    end += size_bytes(section);
  }
  if (pwrite(file_.get(), &header_, sizeof header_, static_cast<off_t>(end)) != sizeof header_)
    throw channel_failure();
}

std::optional<Channel> Channel::open(const std::string& link) {
  std::array<char, sizeof NUMAWISE_CHANNEL_LINK + 1> target{};
  if (readlink(link.c_str(), target.data(), target.size() - 1) < 0 ||
      std::string_view(target.data()) != NUMAWISE_CHANNEL_LINK)
    return std::nullopt;
  Channel channel(Descriptor(::open(link.c_str(), O_RDONLY | O_CLOEXEC)));
  NumawiseChannelHeader& header = channel.header_;
  const off_t place = lseek(channel.file_.get(), -static_cast<off_t>(sizeof header), SEEK_END);
  if (pread(channel.file_.get(), &header, sizeof header, place) != sizeof header ||
      header.magic != NUMAWISE_CHANNEL_MAGIC)
    return std::nullopt;
  return channel;
}

std::string Channel::path() const { return text("/proc/{}/fd/{}", getpid(), file_.get()); }

std::uint64_t Channel::size_bytes(NumawiseSection section) const {
  return header_.sections[section].size_bytes;
}

void Channel::require_room(NumawiseSection section, std::uint64_t bytes) const {
  if (size_bytes(section) < bytes) throw no_room_for_channel();
}

bool Channel::read(NumawiseSection section, std::uint64_t offset, void* place, std::size_t bytes) const {
  const auto start = static_cast<off_t>(header_.sections[section].offset + offset);
  return offset + bytes <= size_bytes(section) &&
         pread(file_.get(), place, bytes, start) == static_cast<ssize_t>(bytes);
}

void Channel::write(NumawiseSection section, std::uint64_t offset, const void* place, std::size_t bytes) {
  require_room(section, offset + bytes);
  const auto start = static_cast<off_t>(header_.sections[section].offset + offset);
  if (pwrite(file_.get(), place, bytes, start) != static_cast<ssize_t>(bytes)) throw channel_failure();
}

void* Channel::map(NumawiseSection section, std::size_t bytes) {
  require_room(section, bytes);
  const auto start = static_cast<off_t>(header_.sections[section].offset);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), start);
  if (memory == MAP_FAILED) throw channel_failure();
  return memory;
}

}  // namespace numawise

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstddef>

#include "affinity/channel.hpp"
#include "test.hpp"

namespace numawise {
namespace {

/// Whether the members lie at these offsets.
bool lie_at(const std::vector<std::size_t>& members, const std::vector<std::size_t>& offsets) {
  return members == offsets;
}

class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

Channel channel_under_limit(rlim_t bytes) {
  const FileSizeLimit limit(bytes);
  return Channel(std::set<NumawiseSection>{SECTION_MARKERS, SECTION_THREADS});
}

}  // namespace

// Programs that were linked with a released libnumawise-marker.a have all of this compiled in.
TEST_CASE("the markers' section keeps its released layout") {
  CHECK(std::string(NUMAWISE_MARKER_FILE) == "NUMAWISE_MARKER_FILE");
  CHECK(std::string(NUMAWISE_CHANNEL_LINK) == "/memfd:numawise-markers (deleted)");
  CHECK(NUMAWISE_MARKER_MAGIC == 0x6b72616d);
  CHECK(NUMAWISE_MARKER_VERSION == 1);
  CHECK(NUMAWISE_MARKER_CHUNK == 65536);
  CHECK(NUMAWISE_MARKER_OF_THREAD == -1);
  CHECK(std::vector<int>{NUMAWISE_COUNTS_USER, NUMAWISE_COUNTS_KERNEL, NUMAWISE_LEADS_GROUP,
                         NUMAWISE_MAY_READ_IN_USER_SPACE} == std::vector<int>{1, 2, 4, 8});
  using H = NumawiseMarkerHeader;
  CHECK(lie_at(
      {offsetof(H, magic), offsetof(H, version), offsetof(H, refusals), offsetof(H, counters),
       offsetof(H, turns), offsetof(H, turn), offsetof(H, uses_ticks), offsetof(H, most_events),
       offsetof(H, time_units_per_second), offsetof(H, size_bytes), offsetof(H, used_bytes),
       offsetof(H, owners), offsetof(H, lost_calls), offsetof(H, excess_calls), offsetof(H, nameless_calls),
       offsetof(H, user_space_readers), offsetof(H, socket_of_cpu), sizeof(H)},
      {0, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 72, 80, 88, 96, 16480}));
  using C = NumawiseMarkerCounter;
  CHECK(lie_at({offsetof(C, config), offsetof(C, scale), offsetof(C, type), offsetof(C, flags),
                offsetof(C, turn), offsetof(C, socket), offsetof(C, cpu), offsetof(C, event), sizeof(C)},
               {0, 24, 32, 36, 40, 44, 48, 52, 56}));
  using N = NumawiseMarkerCount;
  CHECK(lie_at(
      {offsetof(N, value), offsetof(N, enabled_ns), offsetof(N, running_ns), offsetof(N, error), sizeof(N)},
      {0, 8, 16, 24, 32}));
  using R = NumawiseMarkerRecord;
  CHECK(lie_at({offsetof(R, size_bytes), offsetof(R, is_complete), offsetof(R, counts),
                offsetof(R, name_bytes), offsetof(R, owner), offsetof(R, turn), offsetof(R, socket),
                offsetof(R, cpu), offsetof(R, is_open), offsetof(R, calls), offsetof(R, time),
                offsetof(R, first_time), offsetof(R, last_time), offsetof(R, moves), offsetof(R, stray_stops),
                offsetof(R, bad_declarations), offsetof(R, flops), offsetof(R, bytes), sizeof(R)},
               {0, 4, 8, 12, 16, 24, 28, 32, 36, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112}));
}

TEST_CASE("a channel holds both sections, the markers' first, and only used pages take memory") {
  Channel channel(std::set<NumawiseSection>{SECTION_THREADS, SECTION_MARKERS});
  channel.write(SECTION_MARKERS, 0, "m", 1);
  channel.write(SECTION_THREADS, 0, "t", 1);
  char byte = 0;
  const Descriptor file(open(channel.path().c_str(), O_RDONLY));
  CHECK((read(file.get(), &byte, 1) == 1 && byte == 'm'));
  struct stat status {};
  REQUIRE(fstat(file.get(), &status) == 0);
  CHECK(status.st_blocks * 512 <= 3 * status.st_blksize);

  const std::optional<Channel> opened = Channel::open(channel.path());
  REQUIRE(opened.has_value());
  CHECK((opened && opened->read(SECTION_THREADS, 0, &byte, 1) && byte == 't'));
  CHECK_FALSE(channel.read(SECTION_MARKERS, channel.size_bytes(SECTION_MARKERS), &byte, 1));
  CHECK_FALSE(Channel(std::set<NumawiseSection>{SECTION_MARKERS}).read(SECTION_THREADS, 0, &byte, 1));
  CHECK_FALSE(Channel::open("/proc/self/exe").has_value());
}

TEST_CASE("a channel's sections share what ulimit -f allows") {
  const Channel channel = channel_under_limit(1'000'000);
  CHECK(channel.size_bytes(SECTION_MARKERS) == 7 * 65536UL);
  CHECK(channel.size_bytes(SECTION_THREADS) == 1'000'000 - 7 * 65536 - sizeof(NumawiseChannelHeader));
  CHECK_REFUSED(channel.require_room(SECTION_MARKERS, 1'000'000), "ulimit -f");
  CHECK_REFUSED(channel_under_limit(0), "ulimit -f");
}

}  // namespace numawise

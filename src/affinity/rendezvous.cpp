#include "affinity/rendezvous.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/private_directory.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr const char* absence_remedy = "start every rank through the same command, or raise --rank-timeout";

/// A socket whose name every rank can work out. Another user could take that name first; then the host adds a
/// random ending, and its guests look it up.
class MeetingPlace {
 public:
  MeetingPlace(const RankIdentity& identity, std::string_view topic) {
    const std::string launch =
        identity.job.empty() ? std::to_string(launcher_process(identity)) : identity.job;
    name_ = text("numawise/{}/{:016x}/{}", geteuid(), fnv1a(identity.launcher + launch), topic);
  }

  [[nodiscard]] Descriptor open() const {
    Descriptor door = new_socket();
    const bool is_named =
        call_at(bind, door, name_) || (!enter(name_) && call_at(bind, door, name_ + "/" + random_word()));
    if (!is_named)
      throw Error("this node's ranks are in a meeting already",
                  "start one pin or perfctr at a time in each rank");
    if (listen(door.get(), SOMAXCONN) != 0) throw errno_error("cannot open a meeting for this node's ranks");
    return door;
  }

  /// None if nobody of this user is there yet.
  [[nodiscard]] Descriptor try_to_enter(bool looks_around) const {
    if (Descriptor line = enter(name_); line || !looks_around) return line;
    const std::string sockets = try_read_file("/proc/net/unix", SIZE_MAX).value_or("");
    for (const std::string_view word : words(sockets)) {
      if (!word.starts_with("@" + name_ + "/")) continue;
      if (Descriptor line = enter(word.substr(1))) return line;
    }
    return {};
  }

  static bool is_own_user(const Descriptor& line) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(line.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
  }

 private:
  static Descriptor new_socket() {
    Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!made) throw errno_error("cannot make a socket for this node's ranks");
    return made;
  }

  static bool call_at(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                      std::string_view name) {
    sockaddr_un address{AF_UNIX, {}};
    // The zero before the name keeps it out of the file system.
    const std::size_t size =
        offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) == 0;
  }

  static Descriptor enter(std::string_view name) {
    Descriptor line = new_socket();
    return call_at(connect, line, name) && is_own_user(line) ? std::move(line) : Descriptor();
  }

  std::string name_;
};

bool wait_until_ready(const Descriptor& socket, short events, double deadline) {
  for (;;) {
    pollfd source{socket.get(), events, 0};
    const int ready =
        poll(&source, 1, static_cast<int>(std::clamp(deadline - monotonic_seconds(), 0.0, 3600.0) * 1e3) + 1);
    if (ready > 0) return true;
    if (monotonic_seconds() >= deadline) return false;
  }
}

/// A rank that has gone away is noticed by the reader, or is past caring.
void say_and_end(const Descriptor& line, std::string_view bytes, double deadline) {
  while (!bytes.empty() && wait_until_ready(line, POLLOUT, deadline)) {
    const ssize_t count = send(line.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) break;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  shutdown(line.get(), SHUT_WR);
}

/// Empty unless it came whole, which a closing line break shows.
std::string hear_out(const Descriptor& line, double deadline) {
  std::string bytes;
  std::array<char, 4096> block{};
  while (wait_until_ready(line, POLLIN, deadline)) {
    const ssize_t count = read(line.get(), block.data(), block.size());
    if (count == 0) return bytes.ends_with('\n') ? bytes : "";
    if (count < 0 && errno != EAGAIN && errno != EINTR) break;
    bytes.append(block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return "";
}

/// "!" and the cause of a failure, or else "=" and everyone's lines.
std::string host_meeting(const MeetingPlace& place, std::size_t ranks, const std::string& own_line,
                         double seconds) {
  const double deadline = monotonic_seconds() + seconds;
  Descriptor door = place.open();
  std::map<std::size_t, std::string> lines{{0, own_line + '\n'}};
  std::vector<Descriptor> guests;
  while (lines.size() < ranks && wait_until_ready(door, POLLIN, deadline)) {
    Descriptor guest(accept4(door.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!guest && errno == EMFILE)
      throw errno_error("cannot hear all of this node's ranks", "raise ulimit -n");
    if (!guest || !MeetingPlace::is_own_user(guest)) continue;
    const std::string said = hear_out(guest, deadline);
    const std::size_t blank = said.find(' ');
    const std::uint64_t rank = to_unsigned(said.substr(0, blank)).value_or(ranks);
    if (rank < ranks && lines.emplace(rank, said.substr(blank + 1)).second)
      guests.push_back(std::move(guest));
  }
  door.close();  // Before anyone can leave, and come back for a later meeting.
  std::string answer = "=";
  IdSet absent;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    if (!lines.contains(rank)) absent.insert(static_cast<int>(rank));
    answer += lines[rank];
  }
  if (!absent.empty())
    answer = text("!local rank {} of {} did not report within {} s\n", absent.to_list(), ranks, seconds);
  for (const Descriptor& guest : guests) say_and_end(guest, answer, monotonic_seconds() + seconds);
  return answer;
}

std::string attend_meeting(const MeetingPlace& place, const RankIdentity& identity, const std::string& line,
                           double seconds) {
  const double started_at = monotonic_seconds();
  while (monotonic_seconds() - started_at < seconds) {
    if (const Descriptor host =
            place.try_to_enter(monotonic_seconds() - started_at > std::min(0.5, seconds / 2))) {
      const double deadline = monotonic_seconds() + seconds + 1;
      say_and_end(host, text("{} {}\n", identity.local_rank, line), deadline);
      if (std::string answer = hear_out(host, deadline); !answer.empty()) return answer;
      break;
    }
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp((monotonic_seconds() - started_at) / 8, 0.001, 0.05)));
  }
  return text("!local rank 0 of {} did not report within {} s\n", *identity.local_size, seconds);
}

}  // namespace

std::vector<std::string> gather_lines(const RankIdentity& identity, std::string_view topic,
                                      const std::string& line, double seconds) {
  const std::size_t ranks = *identity.local_size;
  if (ranks == 1) return {line};
  const MeetingPlace place(identity, topic);
  const std::string answer = identity.local_rank == 0 ? host_meeting(place, ranks, line, seconds)
                                                      : attend_meeting(place, identity, line, seconds);
  const std::vector<std::string_view> lines =
      split(std::string_view(answer).substr(1, answer.size() - 2), '\n');
  if (answer.front() == '!') throw Error(std::string(lines.front()), absence_remedy);
  if (lines.size() != ranks) throw Error("this node's ranks disagree about their number", absence_remedy);
  return {lines.begin(), lines.end()};
}

std::vector<CpuSet> gather_sets(const RankIdentity& identity, std::string_view topic, const CpuSet& own,
                                double seconds) {
  std::vector<CpuSet> sets;
  for (const std::string& line : gather_lines(identity, topic, own.to_list(), seconds))
    sets.push_back(CpuSet::from_list(line).value_or(CpuSet()));
  return sets;
}

}  // namespace numawise

#include "affinity/rank_exchange.hpp"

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

/// A socket whose name every rank can work out. Another user could take that name first; then local rank 0
/// adds a random ending, and the others look it up.
class ExchangeAddress {
 public:
  ExchangeAddress(const RankIdentity& identity, std::string_view topic) {
    const std::string launch =
        identity.job.empty() ? std::to_string(launcher_process(identity)) : identity.job;
    name_ = text("numawise/{}/{:016x}/{}", geteuid(), fnv1a(identity.launcher + launch), topic);
  }

  [[nodiscard]] Descriptor open() const {
    Descriptor listener = new_socket();
    const bool is_named = call_at(bind, listener, name_) ||
                          (!connect_to(name_) && call_at(bind, listener, name_ + "/" + random_word()));
    if (!is_named)
      throw Error("this machine's ranks are already exchanging their CPUs",
                  "start one pin or perfctr at a time in each rank");
    if (listen(listener.get(), SOMAXCONN) != 0) throw errno_error("cannot listen for this machine's ranks");
    return listener;
  }

  /// None if nobody of this user is there yet.
  [[nodiscard]] Descriptor try_to_connect(bool tries_other_endings) const {
    if (Descriptor connection = connect_to(name_); connection || !tries_other_endings) return connection;
    const std::string sockets = try_read_file("/proc/net/unix", SIZE_MAX).value_or("");
    for (const std::string_view word : words(sockets)) {
      if (!word.starts_with("@" + name_ + "/")) continue;
      if (Descriptor connection = connect_to(word.substr(1))) return connection;
    }
    return {};
  }

  static bool is_own_user(const Descriptor& connection) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
  }

 private:
  static Descriptor new_socket() {
    Descriptor made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (!made) throw errno_error("cannot make a socket for this machine's ranks");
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

  static Descriptor connect_to(std::string_view name) {
    Descriptor connection = new_socket();
    return call_at(connect, connection, name) && is_own_user(connection) ? std::move(connection)
                                                                         : Descriptor();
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

/// A rank that has gone away is noticed by the reader, or no longer needs the answer.
void send_and_shut(const Descriptor& connection, std::string_view bytes, double deadline) {
  while (!bytes.empty() && wait_until_ready(connection, POLLOUT, deadline)) {
    const ssize_t count = send(connection.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) break;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  shutdown(connection.get(), SHUT_WR);
}

/// Empty unless it came whole, which a closing line break shows.
std::string receive_all(const Descriptor& connection, double deadline) {
  std::string bytes;
  std::array<char, 4096> block{};
  while (wait_until_ready(connection, POLLIN, deadline)) {
    const ssize_t count = read(connection.get(), block.data(), block.size());
    if (count == 0) return bytes.ends_with('\n') ? bytes : "";
    if (count < 0 && errno != EAGAIN && errno != EINTR) break;
    bytes.append(block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return "";
}

/// "!" and the cause of a failure, or else "=" and everyone's lines.
std::string collect_lines(const ExchangeAddress& exchange, std::size_t ranks, const std::string& own_line,
                          double seconds) {
  const double deadline = monotonic_seconds() + seconds;
  Descriptor listener = exchange.open();
  std::map<std::size_t, std::string> lines{{0, own_line + '\n'}};
  std::vector<Descriptor> peers;
  while (lines.size() < ranks && wait_until_ready(listener, POLLIN, deadline)) {
    Descriptor peer(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!peer && errno == EMFILE)
      throw errno_error("cannot connect to all of this machine's ranks", "raise ulimit -n");
    if (!peer || !ExchangeAddress::is_own_user(peer)) continue;
    const std::string received = receive_all(peer, deadline);
    const std::size_t blank = received.find(' ');
    const std::uint64_t rank = to_unsigned(received.substr(0, blank)).value_or(ranks);
    if (rank < ranks && lines.emplace(rank, received.substr(blank + 1)).second)
      peers.push_back(std::move(peer));
  }
  listener.close();  // Before any rank can go on, and connect again for a later exchange.
  std::string answer = "=";
  IdSet absent;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    if (!lines.contains(rank)) absent.insert(static_cast<int>(rank));
    answer += lines[rank];
  }
  if (!absent.empty())
    answer = text("!local rank {} of {} did not report within {} s\n", absent.to_list(), ranks, seconds);
  for (const Descriptor& peer : peers) send_and_shut(peer, answer, monotonic_seconds() + seconds);
  return answer;
}

std::string contribute_line(const ExchangeAddress& exchange, const RankIdentity& identity,
                            const std::string& line, double seconds) {
  const double started_at = monotonic_seconds();
  while (monotonic_seconds() - started_at < seconds) {
    if (const Descriptor first_rank =
            exchange.try_to_connect(monotonic_seconds() - started_at > std::min(0.5, seconds / 2))) {
      const double deadline = monotonic_seconds() + seconds + 1;
      send_and_shut(first_rank, text("{} {}\n", identity.local_rank, line), deadline);
      if (std::string answer = receive_all(first_rank, deadline); !answer.empty()) return answer;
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
  const ExchangeAddress exchange(identity, topic);
  const std::string answer = identity.local_rank == 0 ? collect_lines(exchange, ranks, line, seconds)
                                                      : contribute_line(exchange, identity, line, seconds);
  const std::vector<std::string_view> lines =
      split(std::string_view(answer).substr(1, answer.size() - 2), '\n');
  if (answer.front() == '!') throw Error(std::string(lines.front()), absence_remedy);
  if (lines.size() != ranks) throw Error("this machine's ranks disagree about their number", absence_remedy);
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

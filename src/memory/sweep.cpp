#include "memory/sweep.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/mapping.hpp"
#include "report/cell.hpp"
#include "report/json_mapping.hpp"

namespace numawise {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
/// Left untouched, for page tables and for what others allocate between two looks.
constexpr std::uint64_t margin_bytes = 16 * mebibyte;

enum Outcome { done, held_back_by_cgroup, failed };

std::uint64_t less(std::uint64_t amount, std::uint64_t part) { return amount - std::min(amount, part); }

std::uint64_t evictable_bytes(const NodeMemory& memory) {
  return less(memory.cache_bytes, memory.mapped_bytes);
}

/// What the sweeper must leave to the kernel. Page cache may stay there.
std::uint64_t reserve_bytes(int node) {
  return margin_bytes +
         reserved_pages(read_system_text("/proc/zoneinfo").value_or(""), node) * page_size_bytes();
}

Outcome fill(int node) {
  const std::uint64_t reserve = reserve_bytes(node);
  std::vector<Mapping> held;
  // Swapping makes room again and again, so the room only ever shrinks here.
  for (std::uint64_t room = UINT64_MAX;;) {
    const NodeMemory memory = read_node_memory(node).value_or(NodeMemory());
    room = std::min(room, less(memory.free_bytes + evictable_bytes(memory), reserve));
    if (evictable_bytes(memory) < margin_bytes || room < mebibyte) return done;
    const std::uint64_t allowed = less(cgroup_headroom_bytes().value_or(UINT64_MAX), 2 * margin_bytes);
    if (allowed < mebibyte) return held_back_by_cgroup;
    const std::uint64_t size = std::clamp(std::min(room, allowed) / 4, mebibyte, 256 * mebibyte);
    const auto bytes = held.emplace_back(size, Placement{Placement::Policy::membind, {node}}).bytes();
    for (std::size_t offset = 0; offset < bytes.size(); offset += page_size_bytes()) {
      *static_cast<volatile std::byte*>(&bytes[offset]) = std::byte{1};
    }
    room = less(room, size);
  }
}

[[noreturn]] void fill_and_exit(int node, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(failed);  // It ended before that call.
  const Descriptor score(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC));
  if (score && write(score.get(), "1000", 4) < 0) _exit(failed);
  try {
    _exit(fill(node));
  } catch (const std::exception&) {
    _exit(failed);
  }
}

int fill_in_child(int node) {
  // With SIGCHLD ignored there would be no status. The command must inherit the setting unchanged.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw errno_error("cannot start the sweeper", "check ulimit -u");
  if (child == 0) fill_and_exit(node, parent);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::signal(SIGCHLD, inherited);
  return WIFEXITED(status) ? WEXITSTATUS(status) : failed;
}

}  // namespace

std::uint64_t reserved_pages(std::string_view zoneinfo, int node) {
  std::uint64_t total = 0;
  std::uint64_t watermark = 0;
  std::uint64_t managed = 0;
  bool is_ours = false;
  for (const std::string_view line : split(zoneinfo, '\n')) {
    const std::vector<std::string_view> parts = words(line);
    if (parts.size() < 2) continue;
    if (parts[0] == "Node") is_ours = parts[1] == text("{},", node);
    if (parts[0] == "high") watermark = to_unsigned(parts[1]).value_or(0);
    if (parts[0] == "managed") managed = to_unsigned(parts[1]).value_or(0);
    if (parts[0] != "protection:" || !is_ours) continue;
    // The last figure is the one against programs' pages: "protection: (0, 1855, 1855)".
    const std::string_view last = parts.back().substr(0, parts.back().size() - 1);
    total += std::min(managed, watermark + to_unsigned(last).value_or(0));
  }
  return total;
}

Sweep sweep_node(int node) {
  const std::optional<NodeMemory> before = read_node_memory(node);
  if (!before) throw Error(text("the kernel does not report the memory of node {}", node), "leave out -S");
  const int outcome = fill_in_child(node);
  Sweep sweep{node, *before, read_node_memory(node).value_or(*before)};
  const std::uint64_t usual_rest =
      std::max(reserve_bytes(node) + 3 * margin_bytes, evictable_bytes(*before) / 10);
  if (evictable_bytes(sweep.after) < usual_rest) return sweep;
  const char* cause = outcome == done ? "it is in use, or is being read again"
                                      : "the sweeper could not get the node's memory";
  sweep.shortfall = text(
      "{} of page cache remain on node {}: {}", size_text(sweep.after.cache_bytes), node,
      outcome == held_back_by_cgroup ? "this job's cgroup memory limit is too low to fill the node" : cause);
  return sweep;
}

std::vector<Sweep> sweep_nodes(const NodeSet& nodes, const Messages& messages) {
  std::vector<Sweep> sweeps;
  for (const int node : nodes) {
    const Sweep& done = sweeps.emplace_back(sweep_node(node));
    messages.detail(text("node {}: page cache went from {} to {}", node, size_text(done.before.cache_bytes),
                         size_text(done.after.cache_bytes)));
    if (!done.shortfall.empty()) messages.warn(done.shortfall);
  }
  return sweeps;
}

Report sweep_report(const std::vector<Sweep>& sweeps) {
  Table table{{"Sweep"}, {"Node", "Page cache before", "Page cache after", "Free after"}};
  for (const Sweep& done : sweeps) {
    table.rows.push_back({done.node, Cell::memory_size(done.before.cache_bytes),
                          Cell::memory_size(done.after.cache_bytes),
                          Cell::memory_size(done.after.free_bytes)});
  }
  return {"sweep", {{"numa_nodes", to_value(sweeps)}}, {table}};
}

}  // namespace numawise

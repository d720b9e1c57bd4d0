// Prints, for each way of placing 16 MiB from a team on the CPUs given, the library's census and that of
// numa_maps.
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <numawise/team.hpp>
#include <string>

namespace {

using namespace numawise;
constexpr std::size_t size = std::size_t{16} << 20U;

void show(const char* name, const void* start, std::size_t size_bytes = size) {
  std::printf("%s census", name);
  for (const auto& [node, pages] : page_census(start, size_bytes)) std::printf(" N%d=%lu", node, pages);
  std::ifstream maps("/proc/self/numa_maps");
  for (std::string line; std::getline(maps, line);) {
    if (std::stoul(line, nullptr, 16) == reinterpret_cast<std::uintptr_t>(start))
      std::printf(" kernel %s", line.c_str());
  }
  std::puts("");
}

void place(ThreadTeam& team, const char* name, const MemoryOptions& options, const ParallelLoop& loop) {
  try {
    const PlacedMemory memory(size, options);
    first_touch(memory.data(), size / 8, 8, loop ? loop : team.static_loop());
    show(name, memory.data());
  } catch (const std::runtime_error& error) {
    std::printf("%s refused %s\n", name, error.what());
  }
}

/// The last member uses two arrays that the first has made, while balancing marks a third that nobody uses.
void let_balancing_run(ThreadTeam& team) {
  const MemoryOptions movable{PagePolicy::first_touch, {}, HugePages::off, true};
  const PlacedMemory used(size, movable), exempt(size, movable), unused(size, movable);
  exempt_from_balancing(exempt.data(), size);
  team.run([&](std::size_t member) {
    for (const PlacedMemory* memory : {&used, &exempt, &unused})
      std::memset(memory->data(), 1, member == 0 ? size : 0);
  });
  team.run([&](std::size_t member) {
    if (member + 1 < team.size()) return;
    for (const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(60);
         std::chrono::steady_clock::now() < end;) {
      for (int round = 0; round < 20; ++round) {
        for (const PlacedMemory* memory : {&used, &exempt}) std::memset(memory->data(), round, size);
      }
      if (page_census(used.data(), size).rbegin()->first > 0) break;
    }
    show("balanced", used.data());
    show("exempt", exempt.data());
    show("marked", unused.data());
  });
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<int> cpus;
  for (int i = 1; i < argc; ++i) cpus.push_back(std::stoi(argv[i]));
  ThreadTeam team(cpus);
  place(team, "first-touch", {}, {});
  place(team, "huge", {PagePolicy::first_touch, {}, HugePages::on}, {});
  place(team, "partition", {}, team.loop_between({0, size / 16, size / 16, 3 * size / 32, size / 8}));
  place(team, "serial", {PagePolicy::serial}, {});
  place(team, "interleave", {PagePolicy::interleave}, {});
  place(team, "membind", {PagePolicy::membind, {2}}, {});
  place(team, "preferred", {PagePolicy::preferred, {1}}, {});
  place(team, "absent", {PagePolicy::membind, {1, 9}}, {});
  const PlacedMemory memory(size, {PagePolicy::membind, {3}, HugePages::on});
  show("untouched", memory.data());
  first_touch_part(memory.data(), 1, 0, size);
  show("inside-huge", static_cast<char*>(memory.data()) + 5000, 8192);
  mprotect(memory.data(), size, PROT_NONE);
  show("protected", memory.data());
  let_balancing_run(team);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

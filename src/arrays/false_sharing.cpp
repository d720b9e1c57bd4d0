#include "arrays/false_sharing.hpp"

#include <algorithm>
#include <cmath>

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

constexpr int watched_line_bits = 15;
constexpr std::size_t most_write_tallies = 4096;
constexpr std::size_t most_named_writers = 64;
/// Writes this close count as simultaneous. Samples arrive in batches of up to half of it.
constexpr double simultaneous_seconds = 0.1;
constexpr std::uint64_t least_repeats_at_own_bytes = 10;
constexpr std::uint64_t least_meetings = 20;
constexpr double least_false_sharing_seconds = 0.05;
constexpr double least_false_sharing_gain = 0.05;
/// The writes would still take some time in lines of their own.
constexpr double avoidable_share_of_writes = 0.8;
constexpr std::size_t most_named_places = 3;

/// The allocations that share lines with each other.
struct SharedLines {
  std::map<std::size_t, double> seconds_by_row{};
  std::map<CodeAddress, double> seconds_by_instruction{};
  std::set<std::size_t> threads{};
  double seconds = 0;
};

template <typename Key>
std::vector<Key> keys_by_seconds(const std::map<Key, double>& seconds) {
  std::vector<Key> keys;
  for (const auto& entry : seconds) keys.push_back(entry.first);
  std::ranges::stable_sort(keys, std::greater(), [&](const Key& key) { return seconds.at(key); });
  return keys;
}

std::string shared_allocation_name(const Allocation& allocation) {
  using enum Allocation::Kind;
  if (allocation.kind == stack) return "a stack";
  if (allocation.kind == variable) return text("the variable {}", allocation.name);
  if (allocation.kind == file) return text("the file {}", allocation.name);
  if (!allocation.file || !allocation.line) return text("the memory from {}", allocation.name);
  return text("the memory from {}:{}", base_name(*allocation.file), *allocation.line);
}

void add_distinct_name(std::vector<std::string>& names, std::string name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
}

Finding false_sharing_finding(const SharedLines& shared, const AccessRecord& record, std::uint64_t line_bytes,
                              const FalseSharing::PlaceFinder& place_of) {
  const std::vector<std::size_t> rows = keys_by_seconds(shared.seconds_by_row);
  std::vector<std::string> allocations;
  for (const std::size_t row : rows) {
    if (allocations.size() < most_named_places)
      add_distinct_name(allocations, shared_allocation_name(record.allocations[row]));
  }
  const std::vector<CodeAddress> instructions = keys_by_seconds(shared.seconds_by_instruction);
  std::vector<std::string> writes;
  for (const CodeAddress instruction : instructions) {
    if (writes.size() == most_named_places) break;
    const SourcePlace place = place_of(instruction);
    add_distinct_name(writes, place.file && place.line ? text("{}:{}", base_name(*place.file), *place.line)
                                                       : place.function);
  }
  const Allocation& first = record.allocations[rows.front()];
  const SourcePlace place =
      first.line ? SourcePlace{.file = first.file, .line = first.line} : place_of(instructions.front());
  return {.kind = Finding::Kind::false_sharing,
          .text = text(
              "{} threads write different bytes of the same cache lines in {}. The writes are at {}, and "
              "take {:.0f}% of the CPU time.",
              shared.threads.size() < most_named_writers ? std::to_string(shared.threads.size()) : "Many",
              join(allocations, " and "), join(writes, ", "), 100 * shared.seconds / record.sampled_seconds),
          .remedy = text(
              "Let each thread work on a local variable and store the result once, or align and pad each "
              "thread's part to {} bytes. In a loop over an array, give each thread longer chunks.",
              line_bytes),
          .file = place.file,
          .line = place.line};
}

}  // namespace

FalseSharing::FalseSharing(const Topology& topology) {
  if (!topology.caches.empty()) {
    line_bytes_ =
        std::clamp<std::uint64_t>(topology.caches.front().line_bytes.value_or(line_bytes_), 32, 256);
  }
}

FalseSharing::Tally& FalseSharing::tally_of(std::uint32_t key, CodeAddress instruction) {
  if (tallies_.size() >= most_write_tallies) {
    std::vector<double> seconds;
    for (const auto& entry : tallies_) seconds.push_back(entry.second.seconds);
    const auto median = seconds.begin() + most_write_tallies / 2;
    std::ranges::nth_element(seconds, median);
    std::erase_if(tallies_, [&](const auto& entry) { return entry.second.seconds <= *median; });
  }
  return tallies_[{key, instruction}];
}

void FalseSharing::add(const ResolvedAccess& resolved) {
  const Sample& sample = resolved.sample;
  const MemoryAccess& access = resolved.access;
  if (!access.is_write || !access.is_exact || !resolved.key) return;
  const std::uint64_t start = access.address % line_bytes_;
  const Write write{.time = sample.time,
                    .thread = sample.thread.number,
                    .key = *resolved.key,
                    .cpu = sample.cpu,
                    .start = static_cast<std::uint16_t>(start),
                    .end = static_cast<std::uint16_t>(std::min(start + access.size_bytes, line_bytes_))};

  const std::size_t process = sample.thread.process->number;
  const std::uint64_t number = access.address / line_bytes_;
  lines_.resize(std::size_t{1} << watched_line_bits);
  // Fibonacci hashing, so that lines at a regular distance do not collide.
  Line& line = lines_[((number + (process << 48)) * 0x9e3779b97f4a7c15) >> (64 - watched_line_bits)];
  if (line.process != process || line.number != number) line = {process, number};

  const double period = std::max(simultaneous_seconds, 10 * sample.seconds);
  const auto is_recent = [&](const Write& earlier) {
    return earlier.time >= 0 && std::abs(write.time - earlier.time) <= period;
  };
  const bool takes_first_place =
      line.first.thread == write.thread || (!is_recent(line.first) && line.second.thread != write.thread);
  Write& own = takes_first_place ? line.first : line.second;
  const Write& other = takes_first_place ? line.second : line.first;
  const bool is_after_own = own.thread == write.thread && is_recent(own);
  // Threads that take turns on one CPU share its cache.
  const bool is_after_other = is_recent(other) && other.thread != write.thread && other.cpu != write.cpu;

  Tally& tally = tally_of(write.key, access.instruction);
  tally.seconds += sample.seconds;
  if (is_after_own || is_after_other) ++tally.compared;
  if (is_after_own) ++tally.after_own;
  if (is_after_own && own.overlaps(write)) ++tally.at_own_bytes;
  if (is_after_other) {
    ++tally.after_other;
    if (other.overlaps(write)) ++tally.at_others_bytes;
    if (tally.threads.size() < most_named_writers) tally.threads.insert({write.thread, other.thread});
    if (other.key != write.key) tally.neighbour = std::min(other.key, tally.neighbour.value_or(other.key));
  }
  own = write;
}

double FalseSharing::Tally::falsely_shared_seconds() const {
  if (at_own_bytes < least_repeats_at_own_bytes || after_other < least_meetings) return 0;
  const auto share = [](std::uint64_t part, std::uint64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  // Adding 2 keeps a few meetings that missed each other by chance from counting as proof.
  if (share(at_others_bytes + 2, after_other) > share(at_own_bytes, after_own) / 5) return 0;
  return seconds * share(after_other - at_others_bytes, compared);
}

std::vector<Finding> FalseSharing::findings(const AccessRecord& record, double wall_seconds,
                                            const PlaceFinder& place_of) const {
  std::map<std::size_t, SharedLines> groups;
  // The keys come in rising order, so a lower neighbour has its group already.
  std::map<std::uint32_t, std::size_t> group_of_key;
  for (const auto& [place, tally] : tallies_) {
    const auto& [key, instruction] = place;
    const double seconds = tally.falsely_shared_seconds();
    const auto row = record.row_of_key.find(key);
    if (seconds == 0 || row == record.row_of_key.end()) continue;
    const auto neighbour = group_of_key.find(tally.neighbour.value_or(key));
    const std::size_t group = neighbour != group_of_key.end() ? neighbour->second : row->second;
    SharedLines& shared = groups[group_of_key.emplace(key, group).first->second];
    shared.seconds += seconds;
    shared.seconds_by_row[row->second] += seconds;
    shared.seconds_by_instruction[instruction] += seconds;
    shared.threads.insert(tally.threads.begin(), tally.threads.end());
  }
  std::vector<Finding> found;
  for (const auto& [group, shared] : groups) {
    const double gain =
        avoidable_share_of_writes * shared.seconds / std::max(record.sampled_seconds, wall_seconds);
    if (shared.seconds < least_false_sharing_seconds || gain < least_false_sharing_gain) continue;
    found.push_back(false_sharing_finding(shared, record, line_bytes_, place_of));
    found.back().gain = gain;
  }
  return found;
}

}  // namespace numawise

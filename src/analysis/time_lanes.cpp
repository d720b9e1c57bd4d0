#include "analysis/time_lanes.hpp"

#include <cmath>
#include <utility>

namespace numawise {

std::size_t TimeLanes::occupy(std::size_t process, double from, const TimelineLane& label) {
  // While there are few, each process has lanes of its own.
  constexpr std::size_t few_lanes = 32;
  for (FreeLanes* free : {&free_by_process_[process], &of_ended_processes_}) {
    if (free->empty() || free->begin()->first > from) continue;
    if (free == &of_ended_processes_ && lanes_.size() < few_lanes) continue;
    const std::size_t number = free->extract(free->begin()).mapped();
    Lane& lane = lanes_[number];
    ++lane.label.threads;
    if (lane.process != process && lane.work_seconds < 0.01) lane = {label, process};
    lane.process = process;
    return number;
  }
  lanes_.push_back({label, process});
  return lanes_.size() - 1;
}

void TimeLanes::release(std::size_t lane, double time) {
  free_by_process_[lanes_[lane].process].emplace(time, lane);
}

void TimeLanes::end_process(std::size_t process) {
  of_ended_processes_.merge(free_by_process_[process]);
  free_by_process_.erase(process);
}

void TimeLanes::merge_bins() {
  for (Lane& lane : lanes_) {
    for (std::size_t bin = 0; bin < most_bins; ++bin) {
      const TimeByKind seconds = std::exchange(lane.bins[bin], {});
      lane.bins[bin / 2].add(seconds);
    }
  }
  bin_seconds_ *= 2;
}

void TimeLanes::add(std::size_t lane, double from, double to, const TimeByKind& seconds) {
  from = std::max(0.0, from - started_at_);
  to -= started_at_;
  if (to <= from) return;
  length_ = std::max(length_, to);
  while (length_ > bin_seconds_ * most_bins) merge_bins();
  lanes_[lane].work_seconds += seconds[TimeKind::work];
  for (auto bin = static_cast<std::size_t>(from / bin_seconds_); bin < most_bins; ++bin) {
    const double start = static_cast<double>(bin) * bin_seconds_;
    if (start >= to) break;
    const double overlap = std::min(to, start + bin_seconds_) - std::max(from, start);
    lanes_[lane].bins[bin].add(seconds, overlap / (to - from));
  }
}

/// What rounding takes from a kind in one bin, it gets in a later one. So small shares show too.
std::string TimeLanes::letters_of(const Lane& lane, std::size_t bin_count) const {
  constexpr std::size_t nothing = time_kinds.size();
  std::array<double, nothing + 1> owed{};
  std::string letters;
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const TimeByKind& seconds = lane.bins[bin];
    const double whole = std::max(bin_seconds_, seconds.total());
    std::array<double, nothing + 1> shares{};
    for (std::size_t kind = 0; kind < nothing; ++kind) shares[kind] = seconds.values[kind] / whole;
    shares[nothing] = 1 - seconds.total() / whole;
    for (std::size_t kind = 0; kind <= nothing; ++kind)
      owed[kind] = shares[kind] > 1e-3 ? owed[kind] + shares[kind] * TimelineLane::letters_per_bin : -1e-9;
    std::array<std::size_t, nothing + 1> counts{};
    for (std::size_t letter = 0; letter < TimelineLane::letters_per_bin; ++letter) {
      std::size_t most = std::ranges::max_element(shares) - shares.begin();
      for (std::size_t kind = 0; kind <= nothing; ++kind) {
        if (shares[kind] > 1e-3 && owed[kind] > owed[most]) most = kind;
      }
      owed[most] -= 1;
      ++counts[most];
    }
    for (std::size_t kind = 0; kind <= nothing; ++kind)
      letters.append(counts[kind], kind < nothing ? TimelineLane::letters[kind] : '.');
  }
  return letters;
}

ThreadTimeline TimeLanes::timeline() const {
  constexpr std::size_t most_lanes = 512;
  double most_work = 0;
  for (const Lane& lane : lanes_) most_work = std::max(most_work, lane.work_seconds);
  std::vector<const Lane*> shown;
  for (const Lane& lane : lanes_) {
    if (lane.is_kept || (lane.work_seconds > 0 && lane.work_seconds >= most_work / 30))
      shown.push_back(&lane);
  }
  std::ranges::stable_sort(shown, std::greater(), &Lane::work_seconds);
  shown.resize(std::min(shown.size(), most_lanes));
  std::ranges::sort(shown, {}, [](const Lane* lane) { return std::pair(lane->process, lane); });

  const auto bin_count = std::min(most_bins, static_cast<std::size_t>(std::ceil(length_ / bin_seconds_)));
  ThreadTimeline timeline{bin_seconds_};
  for (const Lane* lane : shown) timeline.lanes.emplace_back(lane->label).bins = letters_of(*lane, bin_count);
  return timeline;
}

}  // namespace numawise

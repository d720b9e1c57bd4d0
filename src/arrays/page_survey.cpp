#include "arrays/page_survey.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <ctime>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "memory/page_nodes.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_surveyed_sites = 64;
constexpr std::size_t points_of_site = 8 * stretches_per_row;
constexpr double surveying_share_of_time = 0.001;
/// So many surveys of a large site do not wait for the allowance.
constexpr int prompt_surveys = 2;
/// What smaps and numa_maps together take for a resident page, for which the kernel walks its tables.
constexpr double details_seconds_per_page = 100e-9;

double own_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double resident_pages_of(pid_t process) {
  const std::string statm = read_system_text(text("/proc/{}/statm", process)).value_or("");
  const std::vector<std::string_view> numbers = words(statm);
  return numbers.size() > 1 ? static_cast<double>(to_unsigned(numbers[1]).value_or(0)) : 0;
}

/// Spread without a rhythm, which would meet only one node of interleaved pages.
double offset_in_share(std::size_t point) {
  std::uint64_t bits = (point + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 31U)) * 0xbf58476d1ce4e5b9U;
  return static_cast<double>(bits >> 40U) / (1U << 24U);
}

struct SurveyPoint {
  ProcessMemory* memory = nullptr;
  std::uint64_t address = 0;
  std::optional<std::size_t> stretch{};
  int node = absent_page;
};

/// What hidden pages remain are taken to lie like the others. Null if all are hidden.
std::optional<SitePages> pages_at_points(std::span<const SurveyPoint> points, double bytes_for_point) {
  const auto resident =
      std::ranges::count_if(points, [](const SurveyPoint& each) { return each.node != absent_page; });
  const auto located = std::ranges::count_if(points, [](const SurveyPoint& each) { return each.node >= 0; });
  if (located == 0) return std::nullopt;
  SitePages pages{.resident_bytes = static_cast<double>(resident) * bytes_for_point};
  for (const SurveyPoint& point : points) {
    if (point.node < 0) continue;
    pages.bytes_on_node[point.node] += pages.resident_bytes / static_cast<double>(located);
    if (!point.stretch) continue;
    pages.by_stretch.resize(stretches_per_row);
    pages.by_stretch[*point.stretch][point.node] += bytes_for_point;
  }
  return pages;
}

/// For as long as smaps and numa_maps are too slow to read. The policy of a process shows in the first line
/// of numa_maps, and a range may have another.
void estimate_details(Site& site, std::span<const SurveyPoint> points) {
  double touched = 0;
  double huge = 0;
  double resident = 0;
  for (const SurveyPoint& point : points) {
    if (point.node == absent_page) continue;
    ++resident;
    touched += point.memory->touches().at(point.address) ? 1 : 0;
    huge += point.memory->touches().is_huge(point.address) ? 1 : 0;
  }
  if (touched > 0.9 * resident) site.huge_page_share = huge / touched;
  const std::string& policy = points.front().memory->pages().policy_of_process();
  if (policy != "default") site.memory_policy = policy;
}

/// A mapping's figures count for a block by the share of it that the block takes.
struct DetailSums {
  double resident_bytes = 0;
  double huge_bytes = 0;
  double bytes = 0;
  std::map<std::string, double> bytes_of_policy{};

  void add(const MemoryBlock& block, const std::map<std::uint64_t, MappingDetails>& mappings) {
    const double scale = static_cast<double>(block.stands_for_bytes) / static_cast<double>(block.size_bytes);
    for (auto each = mappings.upper_bound(block.start);
         each != mappings.end() && each->second.start < block.end(); ++each) {
      const auto& [end, mapping] = *each;
      const double common =
          scale * static_cast<double>(std::min(end, block.end()) - std::max(mapping.start, block.start));
      const double share = common / static_cast<double>(end - mapping.start);
      resident_bytes += share * static_cast<double>(mapping.resident_bytes);
      huge_bytes += share * static_cast<double>(mapping.huge_bytes);
      bytes += common;
      bytes_of_policy[mapping.policy] += common;
    }
  }

  bool store(Site& site) const {
    if (resident_bytes == 0) return false;
    site.huge_page_share = std::min(1.0, huge_bytes / resident_bytes);
    const auto most =
        std::ranges::max_element(bytes_of_policy, {}, [](const auto& each) { return each.second; });
    site.memory_policy = most->second >= 0.9 * bytes ? most->first : "mixed";
    return true;
  }
};

}  // namespace

void PageSurvey::Allowance::grow(double now, double most_seconds) {
  constexpr double at_first_seconds = 0.02;
  seconds = paid_until == 0 ? at_first_seconds : seconds + (now - paid_until) * surveying_share_of_time;
  seconds = std::min(seconds, most_seconds);
  paid_until = now;
}

bool PageSurvey::note_outcome(int code) {
  // The others say that the process has ended.
  if (code != 0 && code != ESRCH && code != EINVAL) refusal_ = why_no_nodes(code);
  return code == 0;
}

std::vector<SiteId> PageSurvey::important_sites() const {
  std::vector<SiteId> ids;
  for (SiteId id = 0; id < sites_.size(); ++id) {
    const Site& site = sites_[id];
    if (site.living_bytes > 0 && (site.samples > 0 || site.living_bytes >= 16 * large_block_bytes))
      ids.push_back(id);
  }
  std::ranges::sort(ids, std::greater(),
                    [&](SiteId id) { return std::pair(sites_[id].seconds, sites_[id].living_bytes); });
  ids.resize(std::min(ids.size(), most_surveyed_sites));
  return ids;
}

/// It waits for a site that is being filled, but not for ever.
bool PageSurvey::is_due(SiteId id, double now) {
  constexpr double settling_seconds = 0.005;
  const Site& site = sites_[id];
  Progress& progress = progress_[id];
  if (progress.surveyed_at == 0) progress.surveyed_at = std::min(now, site.changed_at) - 1e-6;
  const double age = now - progress.surveyed_at;
  const bool has_settled = site.changed_at > progress.surveyed_at && site.changed_at < now - settling_seconds;
  if (has_settled && progress.surveys < prompt_surveys && site.living_bytes >= 16 * large_block_bytes)
    return true;
  const double usual_age = std::min(1.0, 0.05 * (progress.surveys + 1));
  return for_nodes_.seconds > 0 && age > (has_settled ? usual_age - 0.05 : 2 * usual_age);
}

std::map<SiteId, std::vector<PageSurvey::Part>> PageSurvey::parts_of(Processes& processes,
                                                                     std::span<const SiteId> sites) {
  std::map<SiteId, std::vector<Part>> parts;
  for (const SiteId id : sites) parts[id];
  for (auto& entry : processes) {
    entry.second.for_each_block([&](const MemoryBlock& block) {
      const auto found = block.is_inherited ? parts.end() : parts.find(block.site);
      if (found != parts.end()) found->second.push_back({&entry.second, block});
    });
  }
  return parts;
}

/// It lays the blocks end to end, and asks about one address in each equal share of them.
void PageSurvey::locate_pages(SiteId id, std::span<const Part> parts) {
  double bytes = 0;
  for (const Part& part : parts) bytes += static_cast<double>(part.block.stands_for_bytes);
  const double count =
      std::min<double>(points_of_site, std::ceil(bytes / static_cast<double>(page_size_bytes())));
  std::vector<SurveyPoint> points;
  double passed_bytes = 0;
  for (const auto& [memory, block] : parts) {
    const auto block_bytes = static_cast<double>(block.stands_for_bytes);
    while (static_cast<double>(points.size()) < count) {
      const double place =
          (static_cast<double>(points.size()) + offset_in_share(points.size())) * bytes / count;
      const double position = (place - passed_bytes) / block_bytes;
      if (position >= 1) break;
      points.push_back({memory, block.start + static_cast<std::uint64_t>(
                                                  position * static_cast<double>(block.size_bytes))});
      if (block.size_bytes >= large_block_bytes)
        points.back().stretch = static_cast<std::size_t>(position * stretches_per_row);
    }
    passed_bytes += block_bytes;
  }

  std::vector<std::pair<std::uint64_t, int>>& known = progress_[id].nodes;
  known.resize(points.size());
  for (std::size_t first = 0, end = 0; first < points.size(); first = end) {
    std::vector<std::uint64_t> addresses;
    for (; end < points.size() && points[end].memory == points[first].memory; ++end)
      addresses.push_back(points[end].address);
    std::vector<int> nodes(addresses.size());
    if (!note_outcome(points[first].memory->pages().find_nodes(addresses, nodes))) continue;
    for (std::size_t i = first; i < end; ++i) {
      const bool was_seen =
          nodes[i - first] == hidden_page && known[i].first == points[i].address && known[i].second >= 0;
      points[i].node = was_seen ? known[i].second : nodes[i - first];
      known[i] = {points[i].address, points[i].node};
    }
  }
  // What is left while the program frees its blocks says less than what was there before.
  std::optional<SitePages> pages = pages_at_points(points, bytes / count);
  std::optional<SitePages>& kept = sites_[id].pages;
  if (!pages || (kept && pages->resident_bytes < 0.95 * kept->resident_bytes)) return;
  if (!kept || pages->resident_bytes > 1.25 * kept->resident_bytes) progress_[id].needs_details = true;
  kept = std::move(pages);
  if (!progress_[id].has_details) estimate_details(sites_[id], points);
}

void PageSurvey::read_details(Processes& processes, std::span<const SiteId> sites, double now, bool is_last) {
  constexpr double advance_seconds = 0.04;
  constexpr double settled_after_seconds = 0.03;
  const auto is_needed = [&](SiteId id) { return progress_[id].needs_details; };
  const auto is_wanted = [&](SiteId id) {
    const bool has_settled = sites_[id].changed_at < now - settled_after_seconds || progress_[id].surveys > 4;
    return is_needed(id) && sites_[id].samples >= notable_samples && (is_last || has_settled);
  };
  if (std::ranges::none_of(sites, is_wanted) || (!is_last && for_details_.seconds <= 0)) return;
  const double before = own_cpu_seconds();
  double expected_seconds = 0;
  for (const auto& entry : processes)
    expected_seconds += resident_pages_of(entry.second.pid()) * details_seconds_per_page;
  if (expected_seconds <= for_details_.seconds + (is_last ? 2 : 1) * advance_seconds) {
    std::map<ProcessMemory*, std::map<std::uint64_t, MappingDetails>> mappings;
    for (const auto& [id, parts] : parts_of(processes, sites)) {
      DetailSums sums;
      for (const auto& [memory, block] : parts) {
        const auto file = [pid = memory->pid()](const char* name) {
          return read_system_text(text("/proc/{}/{}", pid, name)).value_or("");
        };
        if (!mappings.contains(memory))
          mappings[memory] = parse_mapping_details(file("smaps"), file("numa_maps"));
        sums.add(block, mappings[memory]);
      }
      if (is_needed(id) || (sites_[id].pages && sums.resident_bytes > sites_[id].pages->resident_bytes / 2))
        progress_[id].has_details = sums.store(sites_[id]) || progress_[id].has_details;
      progress_[id].needs_details = false;
    }
  }
  for_details_.seconds -= own_cpu_seconds() - before;
}

void PageSurvey::look(Processes& processes, double now, bool is_last) {
  // Each of a script's many commands has a last look.
  is_last = is_last && now >= last_look_from_;
  if (now < next_look_at_ && !is_last) return;
  const double before = own_cpu_seconds();
  for_nodes_.grow(now, 0.02);
  for_details_.grow(now, 60);
  const std::vector<SiteId> important = important_sites();
  std::vector<SiteId> due;
  std::ranges::copy_if(important, std::back_inserter(due),
                       [&](SiteId id) { return is_due(id, now) || is_last; });
  next_look_at_ = now + std::max(0.008, std::min(0.5, (own_cpu_seconds() - before) * 1000));
  if (!due.empty()) {
    for (const auto& [id, parts] : parts_of(processes, due)) {
      if (refusal_.empty() && !parts.empty()) locate_pages(id, parts);
      Progress& progress = progress_[id];
      if (!refusal_.empty() && sites_[id].changed_at > progress.surveyed_at) progress.needs_details = true;
      progress.surveyed_at = now;
      ++progress.surveys;
    }
    for_nodes_.seconds -= own_cpu_seconds() - before;
  }
  read_details(processes, important, now, is_last);
  if (is_last) last_look_from_ = now + 20 * (own_cpu_seconds() - before);
  if (progress_.size() > 4 * most_surveyed_sites) {
    for (auto& [id, progress] : progress_) {
      if (!progress.nodes.empty() && sites_[id].living_bytes == 0)
        progress.nodes = decltype(progress.nodes)();
    }
  }
}

}  // namespace numawise

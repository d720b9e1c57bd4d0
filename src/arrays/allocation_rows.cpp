#include "arrays/allocation_rows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "arrays/site_names.hpp"
#include "memory/mapping.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_allocation_rows = 50;
/// Naming a site reads debug information.
constexpr std::size_t most_named_sites = 1000;
constexpr std::size_t most_named_touches = 8;
constexpr std::size_t most_listed_threads = 16;
/// A site without samples is listed if so much of it was touched.
constexpr double notable_touched_bytes = 1 << 20;
/// Fewer sampled blocks than this say nothing about a size.
constexpr std::uint64_t least_samples_for_size = 8;

template <typename Key>
double sum_of_values(const std::map<Key, double>& sums) {
  return std::accumulate(sums.begin(), sums.end(), 0.0,
                         [](double sum, const auto& each) { return sum + each.second; });
}

template <typename Key>
void add_values(std::map<Key, double>& sums, const std::map<Key, double>& more) {
  for (const auto& [key, amount] : more) sums[key] += amount;
}

template <typename Key>
std::vector<std::pair<Key, double>> largest_values(const std::map<Key, double>& sums, std::size_t most) {
  std::vector<std::pair<Key, double>> largest(sums.begin(), sums.end());
  std::ranges::stable_sort(largest, std::greater(), &std::pair<Key, double>::second);
  largest.resize(std::min(largest.size(), most));
  return largest;
}

std::map<int, double> largest_shares(const std::map<int, double>& sums, std::size_t most) {
  const double total = sum_of_values(sums);
  std::map<int, double> shares;
  for (const auto& [key, amount] : largest_values(sums, most)) shares[key] = amount / total;
  return shares;
}

/// Those with a tenth of the mean or more. The allocator's own write to the first page does not count.
int notable_threads(const std::map<int, double>& sums) {
  const double least = sum_of_values(sums) / static_cast<double>(sums.size()) / 10;
  return static_cast<int>(
      std::ranges::count_if(sums, [&](const auto& each) { return each.second >= least; }));
}

void add_site_pages(Site& sum, const Site& site) {
  if (site.huge_page_share) {
    const double weight = static_cast<double>(site.most_bytes) / static_cast<double>(sum.most_bytes);
    sum.huge_page_share =
        std::lerp(sum.huge_page_share.value_or(*site.huge_page_share), *site.huge_page_share, weight);
  }
  if (sum.memory_policy.empty()) sum.memory_policy = site.memory_policy;
  if (!site.stretches.empty() || (site.pages && !site.pages->by_stretch.empty()))
    sum.stretches.resize(stretches_per_row);
  for (std::size_t i = 0; i < site.stretches.size(); ++i)
    add_values(sum.stretches[i].touched_bytes, site.stretches[i].touched_bytes);
  if (!site.pages) return;
  if (!sum.pages) sum.pages = SitePages();
  add_values(sum.pages->bytes_on_node, site.pages->bytes_on_node);
  for (std::size_t i = 0; i < site.pages->by_stretch.size(); ++i)
    add_values(sum.stretches[i].bytes_on_node, site.pages->by_stretch[i]);
}

Site sum_of_sites(const AllocationSites& sites, std::span<const SiteId> ids) {
  Site sum{.origin = sites[ids.front()].origin};
  for (const SiteId id : ids) {
    const Site& site = sites[id];
    for (const auto member : {&Site::blocks, &Site::seconds, &Site::guessed_seconds, &Site::located_seconds,
                              &Site::remote_seconds, &Site::exact_seconds, &Site::exact_remote_seconds,
                              &Site::seconds_with_touch, &Site::seconds_without_recorder})
      sum.*member += site.*member;
    for (const auto member : {&Site::most_bytes, &Site::samples_at_most_bytes, &Site::samples})
      sum.*member += site.*member;
    for (const auto member : {&Site::seconds_of_thread, &Site::seconds_on_node, &Site::bytes_touched_by})
      add_values(sum.*member, site.*member);
    add_values(sum.bytes_touched_at, site.bytes_touched_at);
    sum.largest_block_bytes = std::max(sum.largest_block_bytes, site.largest_block_bytes);
    sum.filling_stack = std::max(sum.filling_stack, site.filling_stack);
    add_site_pages(sum, site);
  }
  return sum;
}

/// Places with a line come first, since a fault deep inside a library has none unless its stack was sampled.
SourcePlace main_touching_place(const Site& site, const CallStacks& stacks, Symbols& symbols) {
  std::map<std::pair<std::string, int>, std::pair<double, SourcePlace>> places;
  for (const auto& [stack, bytes] : largest_values(site.bytes_touched_at, most_named_touches)) {
    if (stack == unknown_stack) continue;
    SourcePlace place = place_of_stack(stacks.frames_of(stack), symbols);
    const std::pair key{place.line ? place.file.value_or("") : place.function, place.line.value_or(0)};
    places.try_emplace(key, 0, std::move(place)).first->second.first += bytes;
  }
  const auto best = std::ranges::max_element(places, {}, [](const auto& each) {
    constexpr double preference_for_lines = 20;
    return each.second.first * (each.second.second.line ? preference_for_lines : 1);
  });
  return best != places.end() ? best->second.second : SourcePlace();
}

std::string why_no_first_touch(const Site& site, const MissingFigures& missing) {
  if (site.origin->kind == Allocation::Kind::file)
    return "a file's pages lie where the kernel has cached them";
  if (!missing.faults.empty()) return missing.faults;
  if (site.seconds_without_recorder > site.seconds / 2)
    return "its pages were touched before the program was watched";
  if (site.origin->kind == Allocation::Kind::stack) return "a thread touches its stack before it is watched";
  return "no page fault was seen for most of its pages, which were touched before main() or by the kernel, "
         "as in read() and MAP_POPULATE";
}

FirstTouch first_touch_of(const Site& site, const CallStacks& stacks, Symbols& symbols,
                          const MissingFigures& missing) {
  if (site.bytes_touched_by.empty() || site.seconds_with_touch < site.seconds / 2)
    return {.reason = why_no_first_touch(site, missing)};
  SourcePlace place = main_touching_place(site, stacks, symbols);
  if (!place.line && site.filling_stack != unknown_stack)
    place = place_of_stack(stacks.frames_of(site.filling_stack), symbols);
  return {.function = std::move(place.function),
          .file = std::move(place.file),
          .line = place.line,
          .threads = notable_threads(site.bytes_touched_by),
          .shares = largest_shares(site.bytes_touched_by, most_listed_threads),
          .reason = place.line ? "" : "it was touched by a library, or by code that was compiled without -g"};
}

std::string why_no_pages(const Allocation& row, const MissingFigures& missing) {
  if ((!row.pages || !row.remote_share) && !missing.nodes.empty()) return missing.nodes;
  if (!row.pages) return "its pages were gone before they were looked at";
  if (!row.remote_share)
    return row.samples == 0 ? "no sample was at it"
                            : "most sampled pages were gone before they were looked at";
  return row.huge_page_share ? ""
                             : "it was freed, or the run ended, before there was time to read its page sizes";
}

bool is_size_known(const Site& site) {
  return site.samples_at_most_bytes == 0 || site.samples_at_most_bytes >= least_samples_for_size;
}

Allocation row_of(const SourcePlace& place, const Site& site, const MissingFigures& missing) {
  Allocation row{.kind = site.origin->kind,
                 .name = place.function,
                 .file = place.file,
                 .line = place.line,
                 .blocks = static_cast<std::uint64_t>(std::llround(std::min(site.blocks, 1e18))),
                 .samples = site.samples,
                 .users = {notable_threads(site.seconds_of_thread),
                           largest_shares(site.seconds_of_thread, most_listed_threads),
                           largest_shares(site.seconds_on_node, SIZE_MAX)},
                 .huge_page_share = site.huge_page_share,
                 .memory_policy = site.memory_policy};
  if (site.samples_at_most_bytes > 0 || site.guessed_seconds > site.seconds / 10)
    row.kind = Allocation::Kind::small_blocks;
  const bool has_size = is_size_known(site);

  if (has_size && row.kind != Allocation::Kind::stack) row.size_bytes = site.most_bytes;
  if (site.pages && has_size) {
    row.pages = std::map<int, std::uint64_t>();
    for (const auto& [node, bytes] : site.pages->bytes_on_node)
      (*row.pages)[node] =
          std::max<std::uint64_t>(1, std::llround(bytes / static_cast<double>(page_size_bytes())));
  }
  if (site.located_seconds > least_located_share * site.seconds) row.remote_share = site.remote_share();
  row.reason = has_size ? why_no_pages(row, missing)
                        : "too few of its blocks lived at one time to estimate their size";
  if (row.kind == Allocation::Kind::stack && row.reason.empty())
    row.reason = "a stack has no size, only room to grow";
  return row;
}

/// Whether it deserves a row.
bool is_notable(const Site& site) {
  const double used_bytes =
      std::max(sum_of_values(site.bytes_touched_by), site.pages ? site.pages->resident_bytes : 0);
  const bool is_large = std::min(used_bytes, static_cast<double>(site.most_bytes)) >= notable_touched_bytes;
  return site.samples >= notable_samples || (is_large && is_size_known(site));
}

}  // namespace

void make_rows(const AllocationSites& sites, const CallStacks& stacks, Symbols& symbols,
               const MissingFigures& missing, double access_seconds, AccessRecord& record) {
  std::vector<SiteId> ids;
  for (SiteId id = 0; id < sites.size(); ++id) {
    if (sites[id].samples > 0 || is_notable(sites[id])) ids.push_back(id);
  }
  const auto importance = [](const Site& site) { return std::pair(site.seconds, site.most_bytes); };
  std::ranges::stable_sort(ids, std::greater(), [&](SiteId id) { return importance(sites[id]); });
  ids.resize(std::min(ids.size(), most_named_sites));

  std::vector<std::pair<NamedSites, Site>> merged;
  for (const NamedSites& named : name_sites(sites, ids, stacks, symbols))
    merged.emplace_back(named, sum_of_sites(sites, named.sites));
  std::erase_if(merged, [](const auto& each) { return !is_notable(each.second); });
  std::ranges::stable_sort(merged, std::greater(), [&](const auto& each) { return importance(each.second); });
  for (auto& [named, site] : std::span(merged).first(std::min(merged.size(), most_allocation_rows))) {
    for (const SiteId id : named.sites) record.row_of_key[id] = record.allocations.size();
    Allocation& row = record.allocations.emplace_back(row_of(named.place, site, missing));
    row.access_share = access_seconds > 0 ? site.seconds / access_seconds : 0;
    row.first_touch = first_touch_of(site, stacks, symbols, missing);
    record.stretches.push_back(std::move(site.stretches));
  }
}

}  // namespace numawise

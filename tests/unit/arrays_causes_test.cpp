#include <algorithm>
#include <random>

#include "arrays/data_verdict.hpp"
#include "base/format.hpp"
#include "model/profile.hpp"
#include "property.hpp"
#include "report/json_mapping.hpp"
#include "report/svg.hpp"

namespace numawise {
namespace {

enum class MadeTouch { like_use, serial, reversed, unseen_serial, unseen_reversed };
enum class MadeUse { blocks, cyclic, random, phases, dynamic };
enum class MadePages { as_touched, interleaved, spilled, moved_to_users };

struct MadeArray {
  MadeTouch touch = MadeTouch::like_use;
  MadeUse use = MadeUse::blocks;
  MadePages pages = MadePages::as_touched;
  int samples = 400;
  std::uint64_t size_bytes = 1U << 30U;
};

/// A run of one second, in which thread n is on CPU n, and each node has the same number of CPUs.
struct MadeRun {
  int threads = 4;
  int nodes = 2;
  std::vector<MadeArray> arrays{};
  bool wanders = false;  ///< All threads move on by a node, three times.
  bool ran_on_one_node = false;
  std::uint64_t migrated_pages = 0;
  unsigned seed = 1;
  RemedyLaunch launch{{"./app", "a b"}, "N"};

  [[nodiscard]] int node_of(int cpu) const { return ran_on_one_node ? 0 : cpu * nodes / threads; }

  [[nodiscard]] Topology machine() const {
    Topology made;
    for (int cpu = 0; cpu < threads; ++cpu) {
      const int node = node_of(cpu);
      if (std::ssize(made.nodes) == node) {
        made.nodes.push_back({.id = node});
        made.caches.push_back({.level = 3, .size_bytes = 32U << 20U, .cpus = {}});
      }
      made.nodes.back().cpus.insert(cpu);
      made.caches.back().cpus.insert(cpu);
      made.positions[cpu] = made.cpus.size();
      made.cpus.push_back({.id = cpu, .core = cpu, .numa = node});
    }
    return made;
  }

  [[nodiscard]] int owner_of(const MadeArray& array, double position) const {
    if (array.use != MadeUse::cyclic) return static_cast<int>(position * threads);
    return static_cast<int>(position * static_cast<double>(array.size_bytes) / 8192) % threads;
  }

  [[nodiscard]] SeenAccess access(std::uint32_t row, std::mt19937& random) const {
    const MadeArray& array = arrays[row];
    const auto chance = [&] { return static_cast<double>(random() % 1000003) / 1000003; };
    SeenAccess seen{.row = row, .time = chance()};
    const double position = array.use == MadeUse::dynamic ? std::fmod(seen.time * 20, 1) : chance();
    seen.position = static_cast<float>(position);
    seen.address = (std::uint64_t{row + 1} << 40U) +
                   static_cast<std::uint64_t>(position * static_cast<double>(array.size_bytes));
    const int owner = owner_of(array, position);
    const int shift = static_cast<int>(seen.time * 4) * threads / nodes;
    const bool is_anyones = array.use == MadeUse::random || array.use == MadeUse::dynamic;
    seen.thread = is_anyones ? static_cast<int>(chance() * threads)
                             : (owner + (array.use == MadeUse::phases ? shift : 0)) % threads;
    seen.cpu = (seen.thread + (wanders ? shift : 0)) % threads;
    const bool is_serial = array.touch == MadeTouch::serial || array.touch == MadeTouch::unseen_serial;
    const int toucher = is_serial ? 0 : array.touch == MadeTouch::like_use ? owner : threads - 1 - owner;
    if (array.touch < MadeTouch::unseen_serial) seen.first_touch = {toucher, toucher};
    seen.node = node_of(toucher);
    if (array.pages == MadePages::interleaved) seen.node = node_of(static_cast<int>(chance() * threads));
    if (array.pages == MadePages::spilled) seen.node = (seen.node + 1) % nodes;
    if (array.pages == MadePages::moved_to_users && seen.time > 0.1) seen.node = node_of(seen.cpu);
    return seen;
  }

  void add_row(AccessRecord& record, int all_samples, std::mt19937& random) const {
    const auto row = static_cast<std::uint32_t>(record.allocations.size());
    const MadeArray& array = arrays[row];
    Allocation& allocation = record.allocations.emplace_back();
    allocation = {.name = "main", .file = "/src/app.c", .line = 10 + row, .size_bytes = array.size_bytes};
    allocation.samples = static_cast<std::uint64_t>(array.samples);
    allocation.access_share = static_cast<double>(array.samples) / all_samples;
    allocation.first_touch = {.file = "/src/app.c", .line = 20 + row};
    allocation.memory_policy = array.pages == MadePages::interleaved ? "interleave:0" : "default";
    auto& stretches = record.stretches.emplace_back(stretches_per_row);
    for (int sample = 0; sample < array.samples; ++sample) {
      SeenAccess& seen = record.accesses.emplace_back(access(row, random));
      seen.seconds = static_cast<float>(threads) / static_cast<float>(all_samples);
      Stretch& stretch = stretches.at(static_cast<std::size_t>(seen.position * stretches_per_row));
      stretch.touched_bytes[{seen.first_touch.thread, seen.first_touch.cpu}] += 4096;
      stretch.bytes_on_node[seen.node] += 4096;
    }
  }

  [[nodiscard]] AccessRecord record() const {
    AccessRecord made;
    made.summary.migrated_pages = migrated_pages;
    for (int thread = 0; thread < threads; ++thread)
      made.threads[thread] = {.order = thread, .seconds_on_cpu = {{thread, 1.0}}};
    int all_samples = 0;
    for (const MadeArray& array : arrays) all_samples += array.samples;
    std::mt19937 random(seed);
    while (made.allocations.size() < arrays.size()) add_row(made, all_samples, random);
    return made;
  }

  [[nodiscard]] DataVerdict verdict(const Profile* profile = nullptr) const {
    AccessRecord made = record();
    const Topology here = machine();
    return judge_data(made, {.machine = here, .seconds = 1, .profile = profile, .launch = launch});
  }
};

/// Such as "serial_first_touch:10 shared_data:11".
std::string kinds_and_lines(const DataVerdict& verdict) {
  std::vector<std::string> found;
  for (const Finding& finding : verdict.findings)
    found.push_back(text("{}:{}", *to_value(finding.kind).string(), finding.line.value_or(0)));
  std::ranges::sort(found);
  return join(found, " ");
}

std::string found_in(const std::vector<MadeArray>& arrays) {
  return kinds_and_lines(MadeRun{.arrays = arrays}.verdict());
}

bool mentions(const std::string& sentence, std::string_view part) {
  return sentence.find(part) != std::string::npos;
}

MadeRun drawn_run() {
  MadeRun run{.nodes = draw_from<int>({2, 4, 8}), .seed = static_cast<unsigned>(draw(1, 1000000))};
  run.threads = run.nodes * draw_from<int>({1, 2, 3, 32});
  return run;
}

const std::vector<std::pair<MadeArray, std::string>> made_cases{
    {{}, ""},
    {{.touch = MadeTouch::serial}, "serial_first_touch:10"},
    {{.touch = MadeTouch::reversed}, "mismatched_first_touch:10"},
    {{MadeTouch::serial, MadeUse::random}, "shared_data:10"},
    {{MadeTouch::serial, MadeUse::random, MadePages::interleaved}, ""},
    {{.use = MadeUse::random}, ""},
    {{.use = MadeUse::phases}, "changing_users:10"},
    {{.use = MadeUse::dynamic}, "changing_users:10"},
    {{.use = MadeUse::cyclic}, ""}};

}  // namespace

TEST_CASE("each cause is told from the others, on up to 256 threads and 8 nodes") {
  check_property([] {
    MadeRun run = drawn_run();
    const auto& [array, expected] = draw_from(made_cases);
    run.arrays = {array, {.samples = 50}};
    RC_ASSERT(kinds_and_lines(run.verdict()) == expected);
  });
}

TEST_CASE("a run on one node predicts the causes and the shares of a run on several") {
  check_property([] {
    MadeRun run = drawn_run();
    const auto& [array, expected] = draw_from(made_cases);
    run.arrays = {array};
    const Topology target = run.machine();
    double remote = 0;
    for (const SeenAccess& seen : run.record().accesses)
      remote += seen.node != run.node_of(seen.cpu) ? 1.0 / array.samples : 0;
    run.ran_on_one_node = true;
    AccessRecord record = run.record();
    const Topology laptop = run.machine();
    const DataVerdict verdict = judge_data(record, {laptop, 1, &target, "target.xml"});
    RC_ASSERT(kinds_and_lines(verdict) == expected);
    RC_ASSERT(std::ranges::all_of(verdict.findings, &Finding::is_predicted));
    const double tolerance = array.pages == MadePages::interleaved ? 0.1 : 1e-4;
    RC_ASSERT(std::abs(*record.allocations[0].predicted_remote_share - remote) < tolerance);
  });
}

TEST_CASE("a finding about data has the lines, the evidence and a gain") {
  const DataVerdict verdict = MadeRun{.arrays = {{.touch = MadeTouch::reversed}}}.verdict();
  REQUIRE(verdict.findings.size() == 1);
  const Finding& finding = verdict.findings[0];
  CHECK(finding.text ==
        "The allocation at app.c:10 (1.07 GB) is first touched in parallel at app.c:20, but by other threads "
        "than its users: 100% of its accesses are remote.");
  CHECK(std::abs(*finding.gain - 0.5) < 0.01);
  CHECK((!finding.is_predicted && !verdict.placement.prediction));
  CHECK(mentions(prediction_sentence(verdict.placement), "twice as long"));
  CHECK(mentions(prediction_sentence(verdict.placement), "Time at stake: n/a (add --profile"));
}

TEST_CASE("data that is rarely used, or stays in the caches, is no finding") {
  CHECK(found_in({{.samples = 8000}, {.touch = MadeTouch::reversed, .samples = 100}}).empty());
  CHECK(found_in({{.touch = MadeTouch::serial, .samples = 40}}).empty());
  CHECK(found_in({{.touch = MadeTouch::serial, .size_bytes = 24U << 20U}}).empty());
  CHECK(found_in({{.touch = MadeTouch::serial, .size_bytes = 24U << 20U}, {.samples = 800}}) ==
        "serial_first_touch:10");
  CHECK(
      found_in({{.touch = MadeTouch::serial, .use = MadeUse::random, .size_bytes = 8U << 20U}, {}}).empty());
}

TEST_CASE("a fault is small in a run that mostly sleeps, but not in one that mostly waits for a CPU") {
  const MadeRun run{.arrays = {{.touch = MadeTouch::serial}}};
  AccessRecord record = run.record();
  const Topology machine = run.machine();
  CHECK(judge_data(record, {.machine = machine, .seconds = 40}).findings.empty());
  // In a starved virtual machine, the threads seem to run while they get no samples.
  record.sampled_seconds = 4;
  CHECK(judge_data(record, {.machine = machine, .seconds = 40, .running_seconds = 80}).findings.size() == 1);
  CHECK(judge_data(record, {.machine = machine, .seconds = 40, .queued_seconds = 156}).findings.size() == 1);
}

TEST_CASE("many arrays that matter only together are found, in a few findings") {
  const DataVerdict verdict =
      MadeRun{.arrays = std::vector<MadeArray>(20, {.touch = MadeTouch::serial, .samples = 150})}.verdict();
  REQUIRE(verdict.findings.size() == 4);
  CHECK(mentions(verdict.findings.back().text, "16 more allocations"));
  CHECK(verdict.placement.strips.size() == 8);
}

TEST_CASE("a cyclic schedule is not taken for shared data") {
  CHECK(found_in({{MadeTouch::serial, MadeUse::cyclic, MadePages::as_touched, 3000, 1U << 27U}}) ==
        "serial_first_touch:10");
}

TEST_CASE("remedies that are launch lines are ready to paste") {
  const MadeArray spilled{.pages = MadePages::spilled};
  const MadeArray table{MadeTouch::serial, MadeUse::random};
  const auto only_finding = [](const MadeRun& run) {
    const DataVerdict verdict = run.verdict();
    REQUIRE(verdict.findings.size() == 1);
    return text("{} {}", *to_value(verdict.findings[0].kind).string(),
                verdict.findings[0].command_line.value_or("-"));
  };
  CHECK(only_finding({.arrays = {spilled, spilled}}) == "spilled_pages pin -c N -S ./app 'a b'");
  CHECK(only_finding({.arrays = {spilled}, .launch = {{"pin", "-c", "S0", "./app"}}}) ==
        "spilled_pages pin -S -c S0 ./app");
  CHECK(only_finding({.arrays = {{}, {}}, .wanders = true, .launch = {{"./app"}}}) ==
        "wandering_threads pin -c M:scatter ./app");
  CHECK(only_finding({.arrays = {{}}, .wanders = true}) == "wandering_threads -");
  CHECK(only_finding({.arrays = {table}}) == "shared_data pin -c N --mem interleave ./app 'a b'");
  // Interleaving everything would spoil the other array.
  CHECK(only_finding({.arrays = {table, {}}}) == "shared_data -");
}

TEST_CASE("NUMA balancing hides no fault, but pages that the program moves itself are none") {
  MadeRun run{.arrays = {{.touch = MadeTouch::serial, .pages = MadePages::moved_to_users}}};
  CHECK(run.verdict().findings.empty());
  run.migrated_pages = 131072;
  const DataVerdict verdict = run.verdict();
  REQUIRE(kinds_and_lines(verdict) == "serial_first_touch:10");
  CHECK(mentions(verdict.findings[0].text, "at app.c:20"));
  CHECK(mentions(verdict.findings[0].text, "migrated 131072 pages"));
  CHECK(found_in({{.use = MadeUse::phases, .pages = MadePages::moved_to_users}}).empty());
}

TEST_CASE("without the first touch, pages still give the cause, but nothing is predicted") {
  CHECK(found_in({{.touch = MadeTouch::unseen_serial}, {.touch = MadeTouch::unseen_reversed}}) ==
        "mismatched_first_touch:11 serial_first_touch:10");
  const DataVerdict verdict =
      MadeRun{.arrays = {{.touch = MadeTouch::unseen_serial}}, .ran_on_one_node = true}.verdict();
  CHECK(verdict.findings.empty());
  CHECK(mentions(prediction_sentence(verdict.placement), "n/a (the first touch"));
}

TEST_CASE("stacks and files without a first touch do not hide the prediction for the arrays") {
  const MadeRun run{.arrays = {{.touch = MadeTouch::unseen_serial, .samples = 1200}, {MadeTouch::reversed}},
                    .ran_on_one_node = true};
  const Topology laptop = run.machine();
  const auto predicted_beside = [&](Allocation::Kind kind) {
    AccessRecord record = run.record();
    record.allocations.front().kind = kind;
    return judge_data(record, {.machine = laptop, .seconds = 1}).placement.prediction->remote_share;
  };
  CHECK(predicted_beside(Allocation::Kind::stack) == 0.25);
  CHECK(predicted_beside(Allocation::Kind::file) == 1.0);
  CHECK_FALSE(predicted_beside(Allocation::Kind::heap));
}

TEST_CASE("ranks that fit within a node each have no remote data") {
  const MadeRun run{.arrays = {{.touch = MadeTouch::serial}}, .ran_on_one_node = true};
  CHECK(kinds_and_lines(run.verdict()) == "serial_first_touch:10");
  AccessRecord record = run.record();
  const Topology laptop = run.machine();
  const DataVerdict verdict = judge_data(record, {.machine = laptop, .seconds = 1, .ranks = 2});
  CHECK(verdict.findings.empty());
  CHECK(verdict.placement.prediction->assumes == "with each of 2 processes pinned within one node");
}

TEST_CASE("threads that are started anew take the places of those before them") {
  AccessRecord record;
  record.threads[0] = {.seconds_on_cpu = {{0, 0.1}}};
  for (int thread = 1; thread <= 6; ++thread) {
    const double start = thread <= 3 ? 1 : 2;
    record.threads[thread] = {0, thread, start, start + 1.01, {{0, 1.0}}};
    record.accesses.push_back({.time = start + 0.5, .seconds = 1, .thread = thread});
  }
  const Teams teams = teams_of(record);
  CHECK((teams.largest() == 3 && !teams.threads.contains(0)));
  CHECK((teams.threads.at(2).index == 1 && teams.threads.at(5).index == 1));
}

TEST_CASE("a profile gives the time at stake as a range") {
  Profile profile;
  for (const int from : {0, 1}) {
    for (const int to : {0, 1}) {
      ProfilePoint& point = profile.points.emplace_back(ProfilePoint{{}, ProfilePart::numa});
      point.verified = true;
      point.cpu_node = from;
      point.memory_node = to;
      point.latency_s = Summary{.median = from == to ? 100e-9 : 150e-9};
      point.bytes_per_s = Summary{.median = from == to ? 60e9 : 20e9};
    }
  }
  MadeRun run{.arrays = {{.touch = MadeTouch::reversed}}, .ran_on_one_node = true};
  const TimeAtStake stake = run.verdict(&profile).placement.time_at_stake;
  CHECK((std::abs(*stake.low_seconds - 0.5) < 0.02 && std::abs(*stake.high_seconds - 2) < 0.05));
  profile.points.resize(1);
  CHECK(mentions(run.verdict(&profile).placement.time_at_stake.reason, "no figures for remote memory"));
}

TEST_CASE("strips show pages above users, also after they were saved") {
  const DataVerdict verdict = MadeRun{.arrays = {{.touch = MadeTouch::serial}}}.verdict();
  std::optional<StripPlot> plot = strip_plot(from_value<DataPlacement>(to_value(verdict.placement)));
  REQUIRE((plot && plot->groups.size() == 1 && plot->groups[0].strips.size() == 2));
  const auto& strips = plot->groups[0].strips;
  CHECK(strips[0].cells.back() == std::vector<double>{1});
  CHECK(strips[1].cells.front() == std::vector<double>{1});
  CHECK(strips[1].cells.back() == std::vector<double>{0, 1});
  plot->groups[0].name = "<script>";
  CHECK(!mentions(to_figure(*plot).body, "<script>"));
}

}  // namespace numawise

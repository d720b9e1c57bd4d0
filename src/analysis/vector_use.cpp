#include "analysis/vector_use.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "symbols/names.hpp"

namespace numawise {
namespace {

/// When there are more, the colder half is forgotten.
constexpr std::size_t most_sampled_addresses = 20'000;
/// Two places in an array that fits a core's own caches are mostly closer than this.
constexpr std::uint64_t far_step_bytes = 256 << 10;
constexpr double seconds_to_follow_thread = 0.2;
constexpr double least_hot_loop_share = 0.05;
/// An address with less is not worth decoding its function for.
constexpr double least_hot_address_share = 0.002;
constexpr std::uint64_t longest_judged_loop_bytes = 16 << 10;

constexpr double least_narrow_share = 0.2;
constexpr double least_narrow_seconds = 0.3;
constexpr double least_arithmetic_share = 0.4;
constexpr double most_memory_share = 0.25;

template <typename T>
void forget_colder_half(std::map<CodeAddress, T>& entries, auto seconds_of) {
  if (entries.size() < most_sampled_addresses) return;
  std::vector<double> seconds;
  for (const auto& entry : entries) seconds.push_back(seconds_of(entry.second));
  const auto median = seconds.begin() + static_cast<std::ptrdiff_t>(seconds.size() / 2);
  std::ranges::nth_element(seconds, median);
  std::erase_if(entries, [&](const auto& entry) { return seconds_of(entry.second) <= *median; });
}

/// Compiler flags are no remedy for what came from the system or from a Python wheel.
bool is_compiled_by_user(Symbols& symbols, CodeAddress address) {
  if (address.object == no_object || symbols.library_of(address.object) != Library::none) return false;
  const std::string& path = symbols.path_of(address.object);
  if (path.starts_with("/usr/lib") || path.starts_with("/lib") || path.starts_with("/usr/bin/") ||
      path.find("/site-packages/") != std::string::npos) {
    return false;
  }
  const std::string name = symbols.function_name(address);
  // The functions of a libm that is linked statically have names such as __exp_fma.
  return !is_library_function(name) && !name.starts_with("__");
}

void find_vector_widths(VectorUse& use) {
#if defined(__x86_64__)
  use.useful_vector_bytes = __builtin_cpu_supports("avx") ? 32 : 16;
  use.cpu_vector_bytes = __builtin_cpu_supports("avx512f") ? 64 : use.useful_vector_bytes;
#else
  use.cpu_vector_bytes = std::max(16U, scalable_vector_bytes());
  // Cores with SVE of 256 bits have twice as many units for NEON.
  use.useful_vector_bytes = use.cpu_vector_bytes > 32 ? use.cpu_vector_bytes : 16;
#endif
}

/// How many times faster its arithmetic could be; 1 if vectors are unlikely to help.
double likely_speedup(const HotLoop& loop, unsigned useful_vector_bytes) {
  const LoopShape& shape = loop.shape;
  // The one branch that is allowed is for the check of a square root's argument.
  if (!shape.is_plain || shape.updates_in_place || shape.inner_branches > std::min(shape.divisions, 1))
    return 1;
  const int extra_for_divisions = 3 * shape.divisions;
  if (shape.arithmetic + extra_for_divisions <
      least_arithmetic_share * (shape.instructions + extra_for_divisions)) {
    return 1;
  }
  if (shape.arithmetic == 0 || shape.vector_bytes >= useful_vector_bytes) return 1;
  // A compiler that was allowed wider vectors has found these better, as GCC does for the first Zen.
  if (shape.is_avx && shape.vector_bytes > shape.element_bytes) return 1;
  if (2 * shape.chain_cycles > shape.arithmetic_cycles ||
      loop.memory_seconds > most_memory_share * loop.seconds) {
    return 1;
  }
  // Half of what the further lanes would give at best.
  const double by_lanes = (1 + static_cast<double>(useful_vector_bytes) / shape.vector_bytes) / 2;
  return shape.chain_cycles > 0 ? std::min(by_lanes, shape.arithmetic_cycles / shape.chain_cycles) : by_lanes;
}

std::string vector_remedy(const LoopShape& shape) {
#if defined(__x86_64__)
  std::string flags = "-O3 -march=native";
#else
  std::string flags = "-O3 -mcpu=native";
#endif
  if (shape.inner_branches > 0) flags += " -fno-math-errno";
  return text(
      "Compile with {} on this kind of CPU.{} If the loop stays as it is, GCC's -fopt-info-vec-missed says "
      "why.",
      flags, shape.chain_cycles > 0 ? " A sum also needs `omp simd reduction` or -ffast-math." : "");
}

}  // namespace

void VectorUseObserver::sampled(const Sample& sample) {
  forget_colder_half(seconds_at_, [](double seconds) { return seconds; });
  seconds_at_[sample.frames.front()] += sample.seconds;
  sampled_seconds_ += sample.seconds;
}

void VectorUseObserver::add(const ResolvedAccess& resolved) {
  forget_colder_half(strides_, [](const Strides& strides) { return strides.seconds; });
  const MemoryAccess& access = resolved.access;
  Strides& strides = strides_[access.instruction];
  const Sample& sample = resolved.sample;
  strides.seconds += sample.seconds;
  const bool is_same_thread = strides.time > 0 && strides.thread == sample.thread.number;
  if (!is_same_thread && sample.time < strides.time + seconds_to_follow_thread) return;
  if (is_same_thread) {
    const auto [low, high] = std::minmax(strides.address, access.address);
    ++strides.steps;
    if (!access.is_exact || high - low > far_step_bytes) ++strides.far_steps;
  }
  strides.thread = sample.thread.number;
  strides.time = sample.time;
  strides.address = access.address;
}

double VectorUseObserver::memory_seconds_in(ObjectId object, CodeRange loop) const {
  double seconds = 0;
  const auto end = strides_.lower_bound({object, loop.end});
  for (auto each = strides_.lower_bound({object, loop.start}); each != end; ++each) {
    const Strides& strides = each->second;
    seconds += strides.seconds * (strides.steps > 0 ? strides.far_steps / strides.steps : 1);
  }
  return seconds;
}

VectorUse VectorUseObserver::use(Symbols& symbols) const {
  MachineCode code(symbols);
  VectorUse use{.sampled_seconds = sampled_seconds_};
  find_vector_widths(use);
  std::set<std::pair<ObjectId, CodeRange>> loops;
  for (const auto& [address, seconds] : seconds_at_) {
    if (seconds < least_hot_address_share * sampled_seconds_ || !is_compiled_by_user(symbols, address))
      continue;
    const auto loop = code.loop_around(address);
    if (loop && loop->end - loop->start <= longest_judged_loop_bytes) loops.emplace(address.object, *loop);
  }
  for (const auto& [object, range] : loops) {
    HotLoop loop{.memory_seconds = memory_seconds_in(object, range)};
    const auto end = seconds_at_.lower_bound({object, range.end});
    for (auto each = seconds_at_.lower_bound({object, range.start}); each != end; ++each)
      loop.seconds += each->second;
    if (loop.seconds < least_hot_loop_share * sampled_seconds_) continue;
    const std::vector<Instruction> instructions = code.instructions_in(object, range);
    loop.shape = shape_of_loop(instructions);
    if (!loop.shape.is_plain || loop.shape.arithmetic == 0) continue;
    // The closing branch has the line of the `for` or `do`.
    loop.place = symbols.users_place(std::array{CodeAddress{object, instructions.back().address}});
    use.loops.push_back(std::move(loop));
  }
  std::ranges::sort(use.loops, std::greater(), &HotLoop::seconds);
  return use;
}

std::optional<Finding> narrow_vectors_finding(const VectorUse& use, double wall_seconds) {
  std::vector<const HotLoop*> narrow;
  double seconds = 0;
  double saved_seconds = 0;
  for (const HotLoop& loop : use.loops) {
    const double speedup = likely_speedup(loop, use.useful_vector_bytes);
    if (speedup <= 1) continue;
    narrow.push_back(&loop);
    seconds += loop.seconds;
    saved_seconds += (loop.seconds - loop.memory_seconds) * (1 - 1 / speedup);
  }
  const double all_seconds = std::max(use.sampled_seconds, wall_seconds);
  if (seconds < least_narrow_seconds || seconds < least_narrow_share * all_seconds) return std::nullopt;

  const HotLoop& hottest = *narrow.front();
  const LoopShape& shape = hottest.shape;
  const unsigned lanes = shape.vector_bytes / shape.element_bytes;
  std::string evidence = text(
      "A loop in {} takes {:.0f}% of the CPU time and computes {} at a time, where this CPU can do {}. "
      "Of its {} instructions, {} are floating-point arithmetic.",
      hottest.place.function, 100 * hottest.seconds / use.sampled_seconds, count_of(lanes, "number"),
      use.cpu_vector_bytes / shape.element_bytes, shape.instructions, shape.arithmetic);
  if (narrow.size() > 1) {
    evidence += text(" Another {:.0f}% is in {} of this kind.",
                     100 * (seconds - hottest.seconds) / use.sampled_seconds,
                     count_of(narrow.size() - 1, "more loop"));
  }
  return Finding{.kind = Finding::Kind::narrow_vectors,
                 .text = std::move(evidence),
                 .remedy = vector_remedy(shape),
                 .file = hottest.place.file,
                 .line = hottest.place.line,
                 .gain = saved_seconds / all_seconds};
}

}  // namespace numawise

#include "analysis/functions.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/clock.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "symbols/source_text.hpp"

namespace numawise {
namespace {

constexpr std::size_t most_sampled_instructions = 100'000;
constexpr std::size_t most_sampled_stack_nodes = 30'000;
constexpr std::size_t most_listed_functions = 60;
constexpr std::size_t functions_with_hot_lines = 10;
constexpr std::size_t most_hot_lines = 8;
constexpr double least_listed_share = 0.001;
/// From this share of the stacks on, a function shows what is inlined into it.
constexpr double least_expanded_share = 0.01;
constexpr double least_noted_share = 0.05;
constexpr double debug_reading_seconds = 1;

constexpr unsigned label_offset_bits = 44;
constexpr std::uint64_t label_offset_mask = (std::uint64_t{1} << label_offset_bits) - 1;

CallTree::Label label_of(CodeAddress address) {
  if (address.object == no_object) return 0;
  return (std::uint64_t{address.object} + 1) << label_offset_bits | (address.offset & label_offset_mask);
}

CodeAddress labelled_address(CallTree::Label label) {
  return {static_cast<ObjectId>((label >> label_offset_bits) - 1), label & label_offset_mask};
}

CodeAddress start_of_function(Symbols& symbols, CodeAddress address) {
  const Symbol* symbol = symbols.function_at(address);
  return symbol != nullptr ? symbol->start : address;
}

bool works_for_runtime(const Symbols& symbols, std::span<const CodeAddress> frames) {
  for (const CodeAddress frame : frames) {
    const Library library = symbols.library_of(frame.object);
    if (library == Library::c_library) continue;
    // The recorder also passes on the program's own calls of malloc.
    if (library == Library::recorder) return frame == frames.front();
    return library == Library::openmp || library == Library::threads || library == Library::mpi;
  }
  return false;
}

/// Reads debug information until its time is up, and afterwards gives names from the symbols alone.
class TimedSymbols {
 public:
  explicit TimedSymbols(Symbols& symbols) : symbols_(symbols) {}

  SourcePlace holder_of(CodeAddress address) {
    return may_read(address) ? symbols_.holder_of(address) : bare(address);
  }
  std::vector<SourcePlace> places_of(CodeAddress address) {
    return may_read(address) ? symbols_.places_of(address) : std::vector{bare(address)};
  }
  [[nodiscard]] bool ran_out() const { return ran_out_; }

 private:
  bool may_read(CodeAddress address) {
    // Its lines help no user, and unpacking them takes 0.1 s where they are installed.
    if (symbols_.library_of(address.object) == Library::c_library) return false;
    // The first question opens the file, or downloads it. That cannot be spared, and so does not count.
    if (!ran_out_ && opened_.insert(address.object).second) {
      const double start = monotonic_seconds();
      symbols_.has_debug_information(address.object);
      deadline_ += monotonic_seconds() - start;
    }
    ran_out_ = ran_out_ || monotonic_seconds() > deadline_;
    return !ran_out_;
  }
  SourcePlace bare(CodeAddress address) {
    return {.function = symbols_.function_name(address), .object = symbols_.file_name_of(address.object)};
  }

  Symbols& symbols_;
  std::set<ObjectId> opened_;
  double deadline_ = monotonic_seconds() + debug_reading_seconds;
  bool ran_out_ = false;
};

/// A range of machine code with one symbol.
struct SampledCode {
  CodeAddress start{};
  double share = 0;
  double runtime_share = 0;
  std::vector<std::pair<CodeAddress, double>> instructions{};
};

std::vector<SampledCode> sampled_code(
    Symbols& symbols, double all_seconds,
    const std::unordered_map<CallTree::Label, FunctionObserver::Seconds>& sums) {
  std::map<CodeAddress, SampledCode> by_start;
  for (const auto& [label, seconds] : sums) {
    const CodeAddress address = labelled_address(label);
    SampledCode& code = by_start[start_of_function(symbols, address)];
    code.share += seconds.all / all_seconds;
    code.runtime_share += seconds.for_runtime / all_seconds;
    code.instructions.emplace_back(address, seconds.all / all_seconds);
  }
  std::vector<SampledCode> sorted;
  for (auto& [start, code] : by_start) sorted.emplace_back(std::move(code)).start = start;
  std::ranges::stable_sort(sorted, std::greater{}, &SampledCode::share);
  return sorted;
}

/// Time in an inlined part of a system header, such as std::vector's operator[], counts for the line that
/// uses it.
void add_hot_lines(TimedSymbols& symbols, const SampledCode& code, std::vector<HotLine>& lines) {
  for (const auto& [address, share] : code.instructions) {
    const std::vector<SourcePlace> places = symbols.places_of(address);
    const auto place = std::find_if(places.begin(), places.end() - 1, [](const SourcePlace& one) {
      return one.file && one.line && !is_system_source(*one.file);
    });
    if (!place->file || !place->line) continue;
    auto line = std::ranges::find_if(
        lines, [&](const HotLine& one) { return one.line == *place->line && one.file == *place->file; });
    if (line == lines.end()) {
      const bool is_own = place->function == places.back().function;
      line = lines.insert(
          line, {.file = *place->file, .line = *place->line, .inlined = is_own ? "" : place->function});
    }
    line->share += share;
  }
}

void keep_hottest_lines(std::vector<HotLine>& lines, const std::string& object_path, SourceTexts& texts) {
  std::ranges::sort(lines, std::greater{},
                    [](const HotLine& line) { return std::pair(line.share, -line.line); });
  std::erase_if(lines, [](const HotLine& line) { return line.share < least_listed_share; });
  if (lines.size() > most_hot_lines) lines.resize(most_hot_lines);
  for (HotLine& line : lines) line.text = texts.line_of(line.file, line.line, object_path);
}

/// A function of the source, with its OpenMP bodies, its instances and the copies that the compiler has made.
struct SampledFunction {
  FunctionShare result{};
  std::vector<const SampledCode*> parts{};
};

std::vector<FunctionShare> top_functions(Symbols& symbols, TimedSymbols& timed,
                                         std::span<const SampledCode> codes) {
  std::vector<SampledFunction> functions;
  for (const SampledCode& code : codes) {
    if (code.share < least_listed_share || functions.size() == most_listed_functions) break;
    const SourcePlace place = timed.holder_of(code.start);
    auto function = std::ranges::find_if(functions, [&](const SampledFunction& one) {
      return std::tie(one.result.name, one.result.object, one.result.file, one.result.line) ==
             std::tie(place.function, place.object, place.file, place.line);
    });
    if (function == functions.end()) {
      function =
          functions.insert(function, SampledFunction{{place.function, place.object, place.file, place.line, 0,
                                                      symbols.library_of(code.start.object)}});
    }
    function->result.share += code.share;
    function->result.runtime_share += code.runtime_share;
    function->parts.push_back(&code);
  }
  std::ranges::stable_sort(functions, std::greater{},
                           [](const SampledFunction& one) { return one.result.share; });

  std::vector<FunctionShare> results;
  SourceTexts texts;
  std::size_t with_lines = 0;
  for (auto& [result, parts] : functions) {
    if (result.library == Library::none && result.file && with_lines++ < functions_with_hot_lines) {
      for (const SampledCode* code : parts) add_hot_lines(timed, *code, result.lines);
      keep_hottest_lines(result.lines, symbols.path_of(parts.front()->start.object), texts);
    }
    results.push_back(std::move(result));
  }
  return results;
}

/// The time with each function or object on the stack. Recursion is counted once.
template <typename Key>
std::map<Key, double> time_below(const CallTree& tree, const std::function<Key(CodeAddress)>& key_of) {
  const std::vector<CallTree::Node>& nodes = tree.nodes();
  const std::vector<double> totals = tree.totals();
  std::vector<Key> keys(nodes.size());
  std::map<Key, double> sums;
  for (std::size_t index = 1; index < nodes.size(); ++index) {
    if (nodes[index].label == CallTree::others) continue;
    keys[index] = key_of(labelled_address(nodes[index].label));
    CallTree::Index above = nodes[index].parent;
    while (above != CallTree::root && keys[above] != keys[index]) above = nodes[above].parent;
    if (above == CallTree::root) sums[keys[index]] += totals[index];
  }
  return sums;
}

/// The outermost first. Of a chain of calls inside system headers, only the first says anything.
std::vector<std::string> inlined_frame_names(TimedSymbols& symbols, CodeAddress address) {
  const std::vector<SourcePlace> places = symbols.places_of(address);
  std::vector<std::string> names;
  bool is_in_system = false;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    const bool was_in_system = std::exchange(is_in_system, place->file && is_system_source(*place->file));
    if (!(was_in_system && is_in_system) && !place->function.empty()) names.push_back(place->function);
  }
  return names;
}

std::vector<StackRow> named_stack_rows(Symbols& symbols, TimedSymbols& timed, const CallTree& tree,
                                       double all_seconds) {
  std::map<CodeAddress, double> weights =
      time_below<CodeAddress>(tree, [&](CodeAddress address) { return start_of_function(symbols, address); });
  std::unordered_map<CallTree::Label, std::vector<std::string>> names{{CallTree::others, {other_calls_name}}};
  NamedStacks stacks;
  std::vector<CallTree::Index> named(tree.nodes().size());
  for (std::size_t index = 1; index < named.size(); ++index) {
    const CallTree::Node& node = tree.nodes()[index];
    const auto [known, is_new] = names.try_emplace(node.label);
    if (const CodeAddress address = labelled_address(node.label); is_new) {
      const bool is_expanded =
          symbols.library_of(address.object) == Library::none &&
          weights[start_of_function(symbols, address)] >= least_expanded_share * all_seconds;
      known->second =
          is_expanded ? inlined_frame_names(timed, address) : std::vector{symbols.function_name(address)};
    }
    named[index] = named[node.parent];
    for (const std::string& name : known->second) named[index] = stacks.child(named[index], name);
    stacks.add(named[index], node.seconds);
  }
  return stacks.rows();
}

void note_missing_lines(Symbols& symbols, const CallTree& tree, double all_seconds,
                        std::vector<std::string>& notes) {
  std::vector<std::string> objects;
  for (const auto& [object, seconds] :
       time_below<ObjectId>(tree, [](CodeAddress address) { return address.object; })) {
    if (object != no_object && seconds >= least_noted_share * all_seconds &&
        symbols.library_of(object) == Library::none && !symbols.has_debug_information(object)) {
      objects.push_back(symbols.file_name_of(object));
    }
  }
  if (!objects.empty()) {
    notes.push_back(
        text("There is no debug information in {}. To see names and source lines, compile with -g and do "
             "not strip, or install the debug package.",
             join(objects, ", ")));
  }
  if (std::optional<std::string> problem = Symbols::debuginfod_problem())
    notes.push_back(std::move(*problem));
}

}  // namespace

void FunctionObserver::sampled(const Sample& sample) {
  const CodeAddress instruction = sample.frames.front();
  const bool has_room =
      instructions_.size() < most_sampled_instructions || instructions_.contains(label_of(instruction));
  Seconds& seconds =
      instructions_[label_of(has_room ? instruction : start_of_function(symbols_, instruction))];
  seconds.all += sample.seconds;
  if (works_for_runtime(symbols_, sample.frames)) seconds.for_runtime += sample.seconds;

  if (stacks_.nodes().size() > most_sampled_stack_nodes) stacks_.prune(most_sampled_stack_nodes / 3);
  CallTree::Index node = CallTree::root;
  for (std::size_t depth = sample.frames.size(); depth-- > 0;) {
    const CodeAddress frame = sample.frames[depth];
    // The program has no such callers without us.
    if (depth == 0 || symbols_.library_of(frame.object) != Library::recorder)
      node = stacks_.child(node, label_of(frame));
  }
  stacks_.add(node, sample.seconds);
}

FunctionProfile FunctionObserver::result(std::vector<std::string>& notes) const {
  FunctionProfile profile{.sampled_seconds = stacks_.totals().front()};
  if (profile.sampled_seconds <= 0) return profile;
  TimedSymbols timed(symbols_);
  profile.functions =
      top_functions(symbols_, timed, sampled_code(symbols_, profile.sampled_seconds, instructions_));
  profile.stacks = named_stack_rows(symbols_, timed, stacks_, profile.sampled_seconds);
  note_missing_lines(symbols_, stacks_, profile.sampled_seconds, notes);
  if (timed.ran_out()) {
    notes.emplace_back(
        "Reading the debug information took too long, so smaller functions have no source lines.");
  }
  return profile;
}

}  // namespace numawise

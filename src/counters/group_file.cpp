#include <algorithm>
#include <map>
#include <optional>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "counters/group.hpp"

namespace numawise {
namespace {

using Line = SourceFile::Line;

constexpr std::size_t longest_metric_name = 200;

/// The lines of each section. Reading them apart lets the sections come in any order.
struct Sections {
  std::string summary;
  std::vector<const Line*> events;
  std::vector<const Line*> quantities;
  std::vector<const Line*> metrics;
  std::string explanation;
};

std::string_view after(std::string_view content, std::string_view word) {
  return trim(content.substr(static_cast<std::size_t>(word.data() - content.data()) + word.size()));
}

bool defines_quantity(std::string_view content) {
  const std::size_t equals = content.find('=');
  return equals != std::string_view::npos && is_identifier(trim(content.substr(0, equals)));
}

Sections find_sections(const SourceFile& file) {
  Sections sections;
  std::vector<const Line*>* current = nullptr;
  bool is_explaining = false;
  for (const Line& line : file.lines()) {
    const std::string_view content = line.content();
    if (is_explaining) sections.explanation.append(line.raw).append("\n");
    if (is_explaining || content.empty()) continue;
    const std::string_view first = words(content).front();
    const std::string keyword = upper(first);
    const bool stands_alone = first.size() == content.size();
    // "Short loops" and "Long latency" are fine names for metrics, so keywords there must be unmistakable.
    if (keyword == "SHORT" && (current == nullptr || (first == "SHORT" && sections.summary.empty()))) {
      sections.summary = after(content, first);
    } else if (keyword == "LONG" && stands_alone) {
      is_explaining = true;
    } else if (keyword == "METRICS" && stands_alone) {
      current = &sections.metrics;
    } else if (keyword == "EVENTSET") {
      if (!stands_alone) throw file.error_at(line, after(content, first), "text after EVENTSET", "remove it");
      if (!sections.events.empty()) throw file.error_at(line, first, "a second EVENTSET", "merge the two");
      current = &sections.events;
    } else if (current == nullptr) {
      const std::vector<std::string> keywords{"SHORT", "EVENTSET", "METRICS", "LONG"};
      throw file.error_at(line, first, "unknown keyword " + quote(first),
                          suggest_and_list(first, keywords, "keywords"));
    } else {
      (defines_quantity(content) ? sections.quantities : *current).push_back(&line);
    }
  }
  return sections;
}

class GroupReader {
 public:
  explicit GroupReader(const SourceFile& file) : file_(file), group_{file.stem()} {}

  Group read() && {
    const Sections sections = find_sections(file_);
    if (sections.events.empty()) throw file_.error("no events", "list them under EVENTSET, as 'NAME event'");
    group_.summary = sections.summary;
    group_.explanation = trim(sections.explanation);
    for (const Line* line : sections.events) read_counter(*line);
    for (const Line* line : sections.quantities) read_quantity(*line);
    for (const Line* line : sections.metrics) read_metric(*line);
    return std::move(group_);
  }

 private:
  void define(const Line& line, std::string_view name) {
    if (!is_identifier(name)) {
      throw file_.error_at(line, name, "bad name " + quote(name), "use letters, digits and underscores");
    }
    if (!positions_.try_emplace(lower(name), names_.size()).second) {
      throw file_.error_at(line, name, quote(name) + " is already defined", "choose another name");
    }
    names_.emplace_back(name);
  }

  void read_counter(const Line& line) {
    const std::vector<std::string_view> parts = words(line.content());
    if (parts.size() != 2) {
      throw file_.error_at(line, parts.size() > 2 ? parts[2] : parts[0], "expected a name and an event",
                           "write it like 'FAULTS page-faults', and put metrics under METRICS");
    }
    define(line, parts[0]);
    const std::optional<Event> event = find_event(parts[1]);
    if (!event)
      throw file_.error_at(line, parts[1], "unknown event " + quote(parts[1]), suggest_event(parts[1]));
    group_.counters.push_back({std::string(parts[0]), std::string(parts[1]), *event});
  }

  [[nodiscard]] const Formula::Variable* first_unknown(const Formula& formula) const {
    const auto found = std::ranges::find_if(formula.variables, [&](const Formula::Variable& variable) {
      return !variable.index.empty() || !positions_.contains(lower(variable.name));
    });
    return found == formula.variables.end() ? nullptr : &*found;
  }

  [[nodiscard]] Group::Derived compile(const Line& line, std::string_view name,
                                       std::string_view source) const {
    auto parsed = parse_formula(source);
    if (const auto* fault = std::get_if<FormulaFault>(&parsed)) {
      throw file_.error_at(line, source.substr(fault->offset), fault->cause, "see numawise-group(5)");
    }
    Group::Derived derived{
        std::string(name), {}, std::string(trim(source)), std::get<Formula>(std::move(parsed)), {}};
    if (const Formula::Variable* unknown = first_unknown(derived.formula)) {
      const std::string written =
          unknown->index.empty() ? unknown->name : text("{}[{}]", unknown->name, unknown->index);
      throw file_.error_at(line, source.substr(unknown->offset), "unknown name " + quote(written),
                           suggest_and_list(unknown->name, names_, "names"));
    }
    for (const Formula::Variable& variable : derived.formula.variables) {
      derived.inputs.push_back(positions_.at(lower(variable.name)));
    }
    return derived;
  }

  void read_quantity(const Line& line) {
    const std::string_view content = line.content();
    const std::string_view name = trim(content.substr(0, content.find('=')));
    group_.quantities.push_back(compile(line, name, content.substr(content.find('=') + 1)));
    define(line, name);
  }

  /// The longest tail that parses over the defined names. Failing that, the one that gets furthest, so that
  /// its error is the useful one. A cut beside an operator would hide a misspelt name in the metric's title.
  [[nodiscard]] std::optional<std::size_t> formula_start(std::string_view content) const {
    std::optional<std::size_t> best;
    std::size_t furthest = 0;
    for (const std::string_view word : words(content)) {
      const auto start = static_cast<std::size_t>(word.data() - content.data());
      if (start > longest_metric_name) break;
      if (start == 0 || word == "-" || word == "+") continue;
      if (std::string_view("+-*/(,").find(trim(content.substr(0, start)).back()) != std::string_view::npos)
        continue;
      const auto parsed = parse_formula(content.substr(start));
      const auto* formula = std::get_if<Formula>(&parsed);
      if (formula != nullptr && first_unknown(*formula) == nullptr) return start;
      const std::size_t reached =
          formula != nullptr ? content.size() + 1 : start + std::get<FormulaFault>(parsed).offset;
      if (reached > furthest) best = start;
      furthest = std::max(furthest, reached);
    }
    return best;
  }

  void read_metric(const Line& line) {
    const std::string_view content = line.content();
    const std::optional<std::size_t> start = formula_start(content);
    if (!start) {
      throw file_.error_at(line, content, "expected a metric's name and then its formula",
                           "write it like 'Fault rate [1/s] FAULTS/time'");
    }
    const std::string name = join_words(content.substr(0, *start));
    Group::Derived metric = compile(line, name, content.substr(*start));
    if (const std::size_t open = name.rfind('['); open != std::string::npos && name.ends_with(']')) {
      metric.unit = name.substr(open + 1, name.size() - open - 2);
    }
    group_.metrics.push_back(std::move(metric));
  }

  static std::string join_words(std::string_view source) {
    const std::vector<std::string_view> parts = words(source);
    return join(std::vector<std::string>(parts.begin(), parts.end()), " ");
  }

  const SourceFile& file_;
  Group group_;
  std::vector<std::string> names_{"time"};
  std::map<std::string, std::size_t> positions_{{"time", 0}};
};

}  // namespace

Group parse_group(const SourceFile& file) { return GroupReader(file).read(); }

}  // namespace numawise

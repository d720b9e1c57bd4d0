#include "counters/group_source.hpp"

#include "base/formula.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// What stands before the first '=', or "" if there is none.
std::string_view left_side(std::string_view content) {
  const std::size_t equals = content.find('=');
  return equals == std::string_view::npos ? std::string_view() : trim(content.substr(0, equals));
}

class SectionReader {
 public:
  explicit SectionReader(const SourceFile& file) : file_(file) {}

  GroupSource read() && {
    for (const SourceFile::Line& line : file_.lines()) {
      if (section_ == Section::explanation) {
        source_.explanation.append(line.raw, 0, line.raw.find_last_not_of(" \t") + 1).append("\n");
      } else if (!line.content().empty() && !take_keyword(line)) {
        take_entry(line);
      }
    }
    source_.explanation = std::string(trim(source_.explanation));
    return std::move(source_);
  }

 private:
  enum class Section { none, always, event_set, metrics, explanation };

  GroupSource::List& list() {
    return section_ == Section::event_set ? source_.sets.back().list : source_.common;
  }

  bool take_keyword(const SourceFile::Line& line) {
    const std::vector<std::string_view> parts = words(line.content());
    const std::string keyword = upper(parts.front());
    const std::string_view rest = text_after(line.content(), parts.front());
    // "Short loops" and "Use of L2" are fine names for metrics, so keywords there must be unmistakable.
    const bool is_unmistakable = section_ != Section::metrics && !rest.starts_with('=');
    if (keyword == "SHORT" &&
        (section_ == Section::none || (parts[0] == "SHORT" && source_.summary.empty()))) {
      source_.summary = rest;
    } else if (keyword == "EVENTSET") {
      source_.sets.push_back({&line, {parts.begin() + 1, parts.end()}});
      section_ = Section::event_set;
    } else if (keyword == "USE" && is_unmistakable) {
      source_.uses.push_back(&line);
    } else if (keyword == "NOTE" && is_unmistakable) {
      list().notes.emplace_back(rest);
    } else if (keyword == "REQUIRE_NOHT" && rest.empty()) {
      source_.refuses_smt = true;
    } else if (keyword == "ALWAYS" && rest.empty()) {
      section_ = Section::always;
    } else if (keyword == "METRICS" && rest.empty()) {
      section_ = Section::metrics;
      has_selectors_ = false;
    } else if (parts[0] == "METRICS" && parts.size() > 2 && parts[1] == "FOR") {
      source_.selected_metrics.push_back({&line, {parts.begin() + 2, parts.end()}});
      section_ = Section::metrics;
      has_selectors_ = true;
    } else if (keyword == "LONG" && rest.empty()) {
      section_ = Section::explanation;
    } else {
      return false;
    }
    return true;
  }

  void take_entry(const SourceFile::Line& line) {
    const std::string_view content = line.content();
    if (section_ == Section::none) {
      const std::string_view first = words(content).front();
      const std::vector<std::string> keywords{"SHORT",    "USE",     "NOTE", "ALWAYS",
                                              "EVENTSET", "METRICS", "LONG"};
      throw file_.error_at(line, first, "unknown keyword " + quote(first),
                           suggest_and_list(first, keywords, "keywords"));
    }
    if (left_side(content) == "*" && section_ == Section::event_set) {
      source_.sets.back().reason_for_others = stated_reason(content.substr(content.find('=') + 1));
      if (source_.sets.back().reason_for_others) return;
      throw file_.error_at(line, content, "* stands for missing names only",
                           "write it like '* = n/a reason'");
    }
    if (is_identifier(left_side(content))) return list().quantities.push_back(&line);
    if (section_ != Section::metrics) return list().events.push_back(&line);
    (has_selectors_ ? source_.selected_metrics.back().lines : source_.metrics).push_back(&line);
  }

  const SourceFile& file_;
  GroupSource source_;
  Section section_ = Section::none;
  bool has_selectors_ = false;  ///< Of the METRICS section that is being read.
};

}  // namespace

std::string_view text_after(std::string_view content, std::string_view word) {
  return trim(content.substr(static_cast<std::size_t>(word.data() - content.data()) + word.size()));
}

std::optional<std::string> stated_reason(std::string_view source) {
  const std::vector<std::string_view> parts = words(source);
  // Without a reason it is N divided by A.
  if (parts.size() < 2 || lower(parts[0]) != "n/a" || !is_letter(parts[1].front())) return std::nullopt;
  return join(std::vector<std::string>(parts.begin() + 1, parts.end()), " ");
}

bool is_selected(const CounterHost& host, const SourceFile& file, const SourceFile::Line& heading,
                 const std::vector<std::string_view>& selectors) {
  bool matches = false;
  for (const std::string_view selector : selectors) {
    try {
      matches |= host.matches(selector);
    } catch (const Error& error) {
      throw file.error_at(heading, selector, error.what(), "");
    }
  }
  return matches;
}

const GroupSource::EventSet* GroupSource::set_for(const CounterHost& host, const SourceFile& file) const {
  const EventSet* first = nullptr;
  for (const EventSet& set : sets) {
    const bool matches = set.selectors.empty() || is_selected(host, file, *set.heading, set.selectors);
    if (matches && first == nullptr) first = &set;
    if (&set == &sets.back() || !set.selectors.empty()) continue;
    throw file.error_at(*(&set + 1)->heading, (&set + 1)->heading->content(), "this EVENTSET is never taken",
                        "merge it with the one before, or give that one a selector");
  }
  return first;
}

GroupSource split_group_source(const SourceFile& file) { return SectionReader(file).read(); }

}  // namespace numawise

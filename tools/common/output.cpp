#include "common/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "affinity/launcher.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/result_file.hpp"
#include "base/strings.hpp"
#include "base/terminal.hpp"
#include "common/output_name.hpp"

namespace numawise {
namespace {

using Format = Output::Format;

/// From the name as it was typed, since a job's id may hold dots.
Format format_for(const std::string& pattern, std::optional<Format> asked, const std::vector<Format>& extra,
                  bool is_for_likwid) {
  std::map<std::string, Format> by_suffix{
      {".txt", Format::text}, {".csv", Format::csv}, {".json", Format::json}};
  const std::map<Format, const char*> extra_suffixes{
      {Format::svg, ".svg"}, {Format::xml, ".xml"}, {Format::html, ".html"}, {Format::folded, ".folded"}};
  for (const Format format : extra) by_suffix.emplace(extra_suffixes.at(format), format);
  const std::string_view name = base_name(pattern);
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return asked.value_or(Format::csv);  // As LIKWID does.
  const auto known = by_suffix.find(lower(name.substr(dot)));
  if (known == by_suffix.end()) {
    if (asked) return *asked;
    if (is_for_likwid && lower(name.substr(dot)) != ".xml") return Format::csv;
    std::vector<std::string> suffixes;
    suffixes.reserve(by_suffix.size());
    for (const auto& entry : by_suffix) suffixes.push_back(entry.first);
    throw Error(text("this result has no format for the suffix of {}", quote(pattern)),
                "use one of " + join(suffixes, " "));
  }
  if (is_for_likwid && asked == Format::csv && known->second == Format::text) return Format::csv;
  if (asked && *asked != known->second) {
    throw Error(text("the suffix of {} contradicts -O or --json", quote(pattern)), "change one of them");
  }
  return known->second;
}

void refuse_to_overwrite_input(const Operands& operands, const std::string& path) {
  struct stat output {};
  if (stat(path.c_str(), &output) != 0 || !S_ISREG(output.st_mode)) return;
  std::vector<std::string> inputs = operands.inputs;
  if (operands.are_files) std::ranges::copy(operands.words, std::back_inserter(inputs));
  for (const std::string& name : inputs) {
    struct stat input {};
    // A bare word such as triad is a built-in's name, even if a file has it too.
    if (name.find_first_of("./") == std::string::npos && !operands.are_files) continue;
    if (stat(name.c_str(), &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
      throw Error("-o would overwrite the input " + quote(name), "choose another name");
  }
}

/// Only rank 1 warns, so the warning comes once. It is no error, since a wrapper may have put the rank into
/// the name or changed the directory.
void warn_of_shared_name(const Tool& tool, const std::string& pattern) {
  const std::optional<RankIdentity> identity = identify_rank(current_environment());
  if (!identity || identity->rank != 1U || pattern.starts_with("/dev/")) return;
  const auto holds = [&](const char* part) { return pattern.find(part) != std::string::npos; };
  if (holds("%r") || holds("%p") || base_name(pattern).find('1') != std::string_view::npos ||
      (holds("%h") && identity->local_rank == 0))
    return;
  tool.warn(
      text("ranks that all write {} will replace each other's results; put %r in the name", quote(pattern)));
}

std::string rendered(const Report& report, Format format, bool is_for_likwid) {
  switch (format) {
    case Format::json: return to_json(report);
    case Format::csv: return to_csv(report, is_for_likwid);
    case Format::svg: return to_svg(report);
    case Format::html: return to_html(report);
    default: return to_text(report);
  }
}

/// `substitute` gives what to show if `write` fails. The error comes last, where it is seen.
template <typename Write, typename Substitute>
void write_or_show(const Write& write, const Substitute& substitute) {
  try {
    write();
  } catch (const ReaderHasEnded& error) {
    fail_and_go_on(error.what());
  } catch (const Error& error) {
    const std::string bytes = substitute();
    const std::optional<std::string> place = bytes.empty() ? std::nullopt : show_instead(bytes);
    fail_and_go_on(place ? text("{}; the result is shown {} instead", error.what(), *place) : error.what());
  }
}

bool could_write(int descriptor, const std::string& bytes) {
  try {
    write_all(descriptor, bytes, "");
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::optional<std::string> show_instead(const std::string& bytes) {
  if (could_write(STDERR_FILENO, bytes)) return "on standard error";
  const Descriptor terminal(open("/dev/tty", O_WRONLY | O_CLOEXEC));
  if (terminal && could_write(terminal.get(), bytes)) return "on the terminal";
  return std::nullopt;
}

Output::Output(const Tool& tool, const std::vector<Format>& extra)
    : is_for_likwid_(!tool.likwid_name.empty()) {
  std::optional<Format> asked;
  if (tool.shared.csv) asked = Format::csv;
  if (tool.shared.json) asked = Format::json;
  std::optional<std::string> pattern = tool.shared.output;
  if (pattern == "-") pattern.reset();
  if (pattern) refuse_option_or_address("-o", *pattern);
  format_ = pattern ? format_for(*pattern, asked, extra, is_for_likwid_) : asked.value_or(Format::text);
  if (!pattern) return;
  path_ = expand_file_name(*pattern, is_for_likwid_);
  refuse_to_overwrite_input(tool.operands, *path_);
  warn_of_shared_name(tool, *pattern);
  check_replaceable(*path_);
  if (!asked && is_name_of_format(*pattern))
    tool.warn(text("-o takes a file, so this writes CSV to one named {0}; for that format, write -o out.{0}",
                   *pattern));
}

Output::Output(const std::string& pattern, Format format) : format_(format) {
  if (pattern == "-") return;
  path_ = expand_file_name(pattern, false);
  check_replaceable(*path_);
}

Output Output::json_only(const Tool& tool) {
  Output output(tool);
  const bool has_suffix = base_name(tool.shared.output.value_or("")).find('.') != std::string_view::npos;
  if (output.format_ != Format::json && (has_suffix || tool.shared.csv)) {
    throw Error("this result is JSON only", "leave out -O, and end the file's name in .json");
  }
  output.format_ = Format::json;
  return output;
}

std::optional<std::size_t> Output::terminal_width() const {
  return format_ == Format::text && !path_ ? terminal_columns() : std::nullopt;
}

void Output::write(const Report& report) const {
  const bool is_picture = format_ == Format::svg || format_ == Format::html;
  write_or_show([&] { write_or_throw(rendered(report, format_, is_for_likwid_)); },
                [&] { return rendered(report, is_picture ? Format::text : format_, is_for_likwid_); });
}

void Output::write(const std::string& bytes) const {
  write_or_show([&] { write_or_throw(bytes); }, [&] { return bytes; });
}

void Output::write_or_throw(const std::string& bytes) const {
  if (path_) return replace_file(*path_, bytes);
  write_all(STDOUT_FILENO, bytes, "to standard output");
}

OutputStream::OutputStream(const Output& output)
    : path_(output.path_), reserve_(open("/dev/null", O_RDONLY | O_CLOEXEC)) {}

void OutputStream::write(const std::string& bytes) {
  try {
    if (state_ == State::working) return write_or_throw(bytes);
  } catch (const ReaderHasEnded& error) {
    state_ = State::unread;
    fail_and_go_on(error.what());
  } catch (const Error& error) {
    state_ = State::diverted;
    fail_and_go_on(text("{}; the remaining records follow on standard error", error.what()));
  }
  if (state_ == State::diverted) show_instead(bytes);
}

void OutputStream::finish() {
  if (file_ && state_ == State::working) finish_file(file_, quote(*path_));
}

void OutputStream::write_or_throw(const std::string& bytes) {
  if (!path_) return write_all(STDOUT_FILENO, bytes, "to standard output");
  if (file_) return append_record(file_, bytes, quote(*path_));
  reserve_.close();
  file_ = start_file(*path_, bytes);
}

}  // namespace numawise

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/report.hpp"
#include "report/svg.hpp"
#include "report/utf8.hpp"

namespace numawise {
namespace {

// A figure scrolls sideways before its letters get too small to read.
constexpr std::string_view page_style = R"(
body { margin: 0 auto; max-width: 62rem; padding: 1.5rem 1rem 4rem; color: #1a1a1a; background: #fff;
  font: 1.05rem/1.5 Helvetica, Arial, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 2rem; line-height: 1.2; margin: 0 0 .5rem }
h2 { margin: 3rem 0 1rem; padding-bottom: .3rem; border-bottom: 2px solid #0072b2; break-after: avoid }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem }
a, summary { color: #005a8e; cursor: pointer }
figure { margin: 1.5rem 0 2rem; break-inside: avoid }
figcaption { margin-top: .5rem; padding-left: .8rem; border-left: 3px solid #c5d5e4; color: #333 }
.wide { overflow-x: auto }
svg { display: block; height: auto }
.plot svg { width: 100%; min-width: 26rem }
.drawing svg { max-width: max(100%, 50rem) }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .95rem }
caption { text-align: left; font-weight: bold; font-size: 1.1rem; padding-bottom: .4rem }
th, td { padding: .25rem .7rem; text-align: left; white-space: nowrap; border-bottom: 1px solid #dcdfe3 }
th { border-bottom-color: #444; white-space: normal; overflow-wrap: normal; vertical-align: bottom }
.number { text-align: right }
.long { white-space: normal; min-width: 20rem }
dl { display: grid; grid-template-columns: minmax(6rem, max-content) 1fr; gap: .2rem 1.5rem }
dt { color: #555 }
dd { margin: 0 }
pre { overflow-x: auto }
.summary { font-size: 1.2rem }
.doubts { margin: 1rem 0; padding: .6rem 1rem; border: 2px solid #b00020; background: #fdecea }
.doubts ul { margin: .3rem 0 }
.advice { margin: 1rem 0; padding: .5rem 1rem; border-left: 5px solid #d55e00; background: #fbf4ee;
  break-inside: avoid }
.advice h3, .advice p, .advice pre { margin: .3rem 0 }
.advice pre { padding: .5rem; background: #fff; user-select: all }
.source { margin: .6rem 0 }
.source table { width: 100%; font-size: .9rem }
.source td { padding: .1rem .7rem; border: 0 }
.source .code { width: 100%; font-family: monospace; white-space: pre-wrap }
@media print { nav { display: none } .plot svg { min-width: 0 } .drawing svg { max-width: 100% } }
)";

std::string html_escaped(const std::string& shown) {
  std::string out;
  for (const char c : printable(valid_utf8(shown)))
    out +=
        c == '<' || c == '>' || c == '&' || c == '"' ? text("&#{};", static_cast<int>(c)) : std::string(1, c);
  return out;
}

std::string table_html(const Table& table) {
  const auto alignment = [&](std::size_t column) {
    const auto is_number = [&](const auto& row) { return column < row.size() && row[column].is_number; };
    return std::ranges::any_of(table.rows, is_number) ? " class=\"number\"" : "";
  };
  constexpr std::size_t most_open_rows = 40;
  constexpr std::size_t longest_unwrapped_cell = 48;
  const bool is_folded = table.rows.size() > most_open_rows || table.style == Table::Style::csv_only;
  const std::string name = html_escaped(join(table.names, ": "));
  std::string out = is_folded ? text("<details><summary>{} ({})</summary><table>\n<tr>", name,
                                     count_of(table.rows.size(), "row"))
                              : text("<table><caption>{}</caption>\n<tr>", name);
  std::vector<const char*> alignments;
  for (const std::string& title : table.columns)
    out += text("<th{}>{}</th>", alignments.emplace_back(alignment(alignments.size())), html_escaped(title));
  for (const std::vector<Cell>& row : table.rows) {
    out += "</tr>\n<tr>";
    for (std::size_t i = 0; i < std::min(row.size(), alignments.size()); ++i) {
      const bool is_long = row[i].shown.size() > longest_unwrapped_cell;
      out += text("<td{}>{}</td>", is_long ? " class=\"long\"" : alignments[i], html_escaped(row[i].shown));
    }
  }
  return out + (is_folded ? "</tr></table></details>" : "</tr></table>");
}

std::string opening_html(const Report& report) {
  std::string out;
  if (!report.doubts.empty()) {
    out += "<div class=\"doubts\" role=\"alert\"><strong>Do not trust these figures.</strong><ul>\n";
    for (const std::string& doubt : report.doubts) out += text("<li>{}</li>\n", html_escaped(doubt));
    out += "</ul></div>\n";
  }
  return report.summary.empty() ? out
                                : text("{}<p class=\"summary\">{}</p>\n", out, html_escaped(report.summary));
}

class PageWriter {
 public:
  void operator()(const Heading& heading) {
    const std::string title = html_escaped(heading.title);
    add(text("<h2 id=\"part{}\">{}</h2>", ++headings_, title));
    links_ += text("<a href=\"#part{}\">{}</a>\n", headings_, title);
  }

  void operator()(const Lines& lines) {
    if (std::ranges::all_of(lines.lines, &std::string::empty)) return;
    add("<pre>");
    for (const std::string& line : lines.lines) body_ += html_escaped(line) + '\n';
    add("</pre>");
  }

  void operator()(const Paragraph& paragraph) {
    body_ += text("<{0}>{1}</{0}>\n", is_in_figure_ ? "figcaption" : "p", html_escaped(paragraph.sentences));
    add("");
  }

  void operator()(const Fields& fields) {
    add("<dl>");
    for (const auto& [label, cell] : fields.rows)
      add(text("<dt>{}</dt><dd>{}</dd>", html_escaped(label), html_escaped(cell.shown)));
    add("</dl>");
  }

  void operator()(const Advice& advice) {
    add(text("<section class=\"advice\"><h3>{}</h3>\n<p>{}</p>", html_escaped(advice.title),
             html_escaped(advice.evidence)));
    if (!advice.remedy.empty()) add(text("<p><strong>Remedy:</strong> {}</p>", html_escaped(advice.remedy)));
    if (!advice.command_line.empty()) add(text("<pre>{}</pre>", html_escaped(advice.command_line)));
    add("</section>");
  }

  void operator()(const SourceListing& listing) {
    add(text("<details class=\"source\"{}><summary>{}</summary><div class=\"wide\"><table>",
             listing.is_open ? " open" : "", html_escaped(listing.title)));
    double most = 0;
    for (const SourceListing::Line& line : listing.lines) most = std::max(most, line.share.value_or(0));
    for (const SourceListing::Line& line : listing.lines) {
      const double shade = line.share > 0.0 ? 0.35 * *line.share / most : 0;
      add(
          text("<tr style=\"background:rgba(230,159,0,{:.2f})\"><td class=\"number\">{}</td><td>{}</td>"
               "<td class=\"code\">{}</td></tr>",
               shade, line.share ? Cell::percent(line.share).shown : "", html_escaped(line.place),
               html_escaped(line.code)));
    }
    add("</table></div></details>");
  }

  void operator()(const Table& table) { open_figure("", table_html(table)); }
  void operator()(const Drawing& drawing) { open_figure(" drawing", to_svg(drawing)); }

  template <typename Plot>
  void operator()(const Plot& plot) {
    open_figure(" plot", to_svg(std::vector{to_figure(plot)}));
  }

  std::string finish(const Report& report) {
    add("");
    constexpr std::size_t most_links = 30;
    return text(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'\">\n"
        "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<h1>{0}</h1>\n{4}<nav>\n{2}</nav>\n{3}</"
        "body>\n</html>\n",
        html_escaped(report.title), page_style, headings_ > 2 && headings_ <= most_links ? links_ : "", body_,
        opening_html(report));
  }

 private:
  void add(const std::string& markup) {
    if (std::exchange(is_in_figure_, false)) body_ += "</figure>\n";
    if (!markup.empty()) body_ += markup + '\n';
  }

  void open_figure(const char* classes, const std::string& content) {
    add(text("<figure><div class=\"wide{}\">{}</div>", classes, content));
    is_in_figure_ = true;
  }

  std::string body_;
  std::string links_;
  std::size_t headings_ = 0;
  bool is_in_figure_ = false;
};

}  // namespace

std::string to_html(const Report& report) {
  PageWriter writer;
  for (const Block& block : report.blocks) std::visit(writer, block);
  return writer.finish(report);
}

}  // namespace numawise

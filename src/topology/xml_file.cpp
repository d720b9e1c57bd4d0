#include "topology/xml_file.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/input_file.hpp"
#include "base/plain_text.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// What follows the first `end`; nothing if there is none.
std::string_view rest_after(std::string_view source, std::string_view end) {
  const std::size_t at = source.find(end);
  return at == std::string_view::npos ? std::string_view() : source.substr(at + end.size());
}

/// From the root element on; nothing if there is none.
std::string_view from_root_element(std::string_view xml) {
  constexpr std::string_view root = "<topology";
  while (!xml.empty()) {
    if (xml.starts_with(root) && xml.size() > root.size() &&
        (xml[root.size()] == '>' || is_blank(xml[root.size()])))
      break;
    xml =
        xml.starts_with("<!--") ? rest_after(xml, "-->") : xml.substr(std::min(xml.find('<', 1), xml.size()));
  }
  return xml;
}

/// `rest` begins with a value's opening quote, and loses the value.
void move_attribute_value(std::string_view& rest, std::string& out) {
  const std::string_view mark = rest.substr(0, 1);
  const std::string_view value = rest.substr(1, rest.find(mark, 1) - 1);
  out += '"';
  for (const char c : value) out += c == '"' ? "&quot;" : c == '>' ? "&gt;" : std::string_view(&c, 1);
  out += '"';
  rest = rest_after(rest.substr(1), mark);
}

/// `rest` begins with a tag, and loses it. Only one blank before each attribute is left.
void move_tag(std::string_view& rest, std::string& out) {
  for (bool follows_blank = false; !rest.empty();) {
    const char c = rest.front();
    if (c == '"' || c == '\'') {
      move_attribute_value(rest, out);
    } else {
      if (follows_blank && is_letter(c)) out += ' ';
      if (!is_blank(c)) out += c;
      rest.remove_prefix(1);
      if (c == '>') return;
    }
    follows_blank = is_blank(c);
  }
}

constexpr std::string_view closing_root = "</topology>";

/// Without comments, and without what follows the root element.
std::string in_hwloc_spelling(std::string_view rest) {
  std::string out;
  while (!rest.empty() && !out.ends_with(closing_root)) {
    if (rest.starts_with("<!--")) {
      rest = rest_after(rest, "-->");
    } else if (rest.starts_with('<')) {
      move_tag(rest, out);
    } else {
      const std::string_view content = rest.substr(0, rest.find('<'));
      out += content;
      rest.remove_prefix(content.size());
    }
  }
  return out;
}

}  // namespace

TopologyXml read_topology_xml(const std::string& path, const std::string& remedy) {
  constexpr std::size_t limit_bytes = 128'000'000;
  const auto root_text = [&](std::string_view bytes) {
    if (bytes.starts_with("\x1f\x8b")) throw Error(quote(path) + " is compressed", "unpack it with gunzip");
    std::string root(from_root_element(to_plain_utf8(bytes)));
    if (root.empty()) throw Error(quote(path) + " is not a topology in hwloc's XML", remedy);
    return root;
  };
  const std::optional<std::string> bytes = try_read_input(
      path, limit_bytes, [&](std::string_view head, std::size_t& /*limit*/) { root_text(head); });
  if (!bytes && errno == EFBIG) throw Error(quote(path) + " is larger than the limit of 128 MB", remedy);
  if (!bytes) throw errno_error("cannot read topology " + quote(path), remedy);
  TopologyXml xml{in_hwloc_spelling(root_text(*bytes)), ""};
  if (!xml.content.ends_with(closing_root))
    throw Error(quote(path) + " ends before its topology does", "copy or save it again");
  const std::string_view root_tag = std::string_view(xml.content).substr(0, xml.content.find('>'));
  xml.version = split(rest_after(root_tag, " version=\""), '"').front();
  return xml;
}

}  // namespace numawise

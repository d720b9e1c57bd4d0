#include "topology/hwloc_session.hpp"

#include <unistd.h>

#include <cstdlib>

#include <algorithm>
#include <cerrno>
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/input_file.hpp"
#include "base/plain_text.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "base/thread_affinity.hpp"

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

/// A saved topology, in the spelling that hwloc writes. Without libxml2, hwloc reads no other.
struct TopologyXml {
  std::string content;
  std::string version;  ///< Of the format, as in "2.0"; empty for the first.
};

/// Takes it as editors, mailers, XML libraries and a terminal's log leave it. Throws, from the first bytes if
/// it is long, if the file holds no topology; `remedy` is for that error.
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

/// Sets or removes a variable, and puts the old value back so that a user's command never sees ours.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(old_); }

 private:
  void set(const std::optional<std::string>& value) const {
    if (value) {
      setenv(name_, value->c_str(), 1);
    } else {
      unsetenv(name_);
    }
  }

  const char* name_;
  std::optional<std::string> old_;
};

constexpr const char* description_remedy =
    "give a file saved by 'topo -o FILE.xml', or a description that ends in pu:N, like 'package:2 core:4 "
    "pu:2'";

/// hwloc builds whatever it is asked for, however long that takes, so the size is checked first.
void check_synthetic_size(std::string_view description) {
  std::string levels;
  int depth = 0;
  for (const char c : description) {
    if (c == '(' || c == '[') ++depth;
    levels += depth == 0 ? c : ' ';
    if (c == ')' || c == ']') --depth;
  }
  double cpus = 1;
  for (const std::string_view level : words(levels)) {
    const std::string count(level.substr(level.rfind(':') + 1));
    if (!count.empty() && is_digit(count.front())) cpus *= std::strtod(count.c_str(), nullptr);
  }
  if (cpus > max_cpus) {
    throw Error(text("topology {} has more CPUs than the limit of {}", quote(description), max_cpus),
                "describe a smaller machine");
  }
}

unsigned long flags_for([[maybe_unused]] const TopologySource& source) {
  unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x00020800
  if (source.is_for_placing_only) flags |= HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
  return flags;
}

bool names_a_file(const std::string& description) {
  return description.find(':') == std::string::npos || description.ends_with(".xml") ||
         access(description.c_str(), F_OK) == 0;
}

void load_xml_file(hwloc_topology_t topology, const std::string& path) {
  const TopologyXml xml = read_topology_xml(path, description_remedy);
  if (hwloc_topology_set_xmlbuffer(topology, xml.content.c_str(), static_cast<int>(xml.content.size() + 1)) ==
          0 &&
      hwloc_topology_load(topology) == 0)
    return;
  // From 2.10 on, hwloc reads version 3.0 too.
  if (to_unsigned(split(xml.version, '.').front()) > 2U) {
    throw Error(text("{} is in version {} of hwloc's XML, which the hwloc here cannot read", quote(path),
                     xml.version),
                "export version 2 on that machine: lstopo --export-xml-flags v2 node.xml");
  }
  throw Error(quote(path) + " is not a topology that hwloc can read", description_remedy);
}

void load_description(hwloc_topology_t topology, const std::string& description) {
  if (names_a_file(description)) return load_xml_file(topology, description);
  check_synthetic_size(description);
  if (hwloc_topology_set_synthetic(topology, description.c_str()) != 0 || hwloc_topology_load(topology) != 0)
    throw Error("bad topology description " + quote(description), description_remedy);
}

}  // namespace

HwlocSession::HwlocSession(const TopologySource& source) : handle_(nullptr, hwloc_topology_destroy) {
  // Plugins take longer to load than the whole topology does.
  const ScopedVariable plugins("HWLOC_PLUGINS_PATH", "");
  const ScopedVariable errors("HWLOC_HIDE_ERRORS", "2");
  // Its own parser reads XML the same everywhere. With libxml2, older ones refuse a buffer's closing NUL.
  const ScopedVariable parser("HWLOC_LIBXML", "0");
  // Launchers leave these in a job's environment; they would pass off another view as this machine.
  const ScopedVariable xml("HWLOC_XMLFILE", std::nullopt);
  const ScopedVariable synthetic("HWLOC_SYNTHETIC", std::nullopt);
  const ScopedVariable components("HWLOC_COMPONENTS", std::nullopt);
  const ScopedVariable this_system("HWLOC_THISSYSTEM", std::nullopt);
  const ScopedVariable cpuid("HWLOC_CPUID_PATH", std::nullopt);
  const ScopedVariable allow("HWLOC_ALLOW", std::nullopt);
  const ScopedVariable root("HWLOC_FSROOT", environment_value("NUMAWISE_SYSROOT"));
  // A GPU's memory that the kernel offers as a node is one that policies may name.
  const ScopedVariable gpu_nodes("HWLOC_KEEP_NVIDIA_GPU_NUMA_NODES", "1");

  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw errno_error("cannot start hwloc");
  handle_.reset(topology);
  // The x86 back end runs on every CPU in turn. That is slow, and inside a job it would disturb others.
  const bool visits_cpus = source.with_cache_details && !source.description &&
                           !environment_value("NUMAWISE_SYSROOT") &&
                           own_affinity() == read_system_ids("/sys/devices/system/cpu/online");
  hwloc_topology_set_flags(topology, flags_for(source));
  if (source.is_for_placing_only) {
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L1CACHE, HWLOC_TYPE_FILTER_KEEP_NONE);
  } else {
    hwloc_topology_set_icache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  if (source.with_devices) hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  if (source.description) {
    load_description(topology, *source.description);
    return;
  }
  if (!visits_cpus) hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(topology) != 0)
    throw errno_error("hwloc cannot read this machine", "check that /sys is mounted");
}

std::vector<hwloc_obj_t> HwlocSession::objects(hwloc_obj_type_t type) const {
  std::vector<hwloc_obj_t> found;
  const auto collect = [&](int depth) {
    for (hwloc_obj_t object = hwloc_get_obj_by_depth(get(), depth, 0); object != nullptr;
         object = object->next_cousin) {
      found.push_back(object);
    }
  };
  const int depth = hwloc_get_type_depth(get(), type);
  if (depth == HWLOC_TYPE_DEPTH_MULTIPLE) {
    for (int each = 0; each < hwloc_topology_get_depth(get()); ++each) {
      if (hwloc_get_depth_type(get(), each) == type) collect(each);
    }
  } else if (depth != HWLOC_TYPE_DEPTH_UNKNOWN) {
    collect(depth);
  }
  return found;
}

std::span<const hwloc_info_s> HwlocSession::kind_infos(unsigned kind, int& rank) const {
  unsigned count = 0;
  hwloc_info_s* infos = nullptr;
  hwloc_cpukinds_get_info(get(), kind, nullptr, &rank, &count, &infos, 0);
  return {infos, count};
}

std::string HwlocSession::to_xml(const CpuSet& allowed) const {
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> cpus(hwloc_bitmap_alloc(),
                                                                       hwloc_bitmap_free);
  for (const int cpu : allowed) hwloc_bitmap_set(cpus.get(), static_cast<unsigned>(cpu));
  char* buffer = nullptr;
  int length = 0;
  if (hwloc_topology_allow(get(), cpus.get(), nullptr, HWLOC_ALLOW_FLAG_CUSTOM) != 0 ||
      hwloc_topology_export_xmlbuffer(get(), &buffer, &length, 0) != 0) {
    throw errno_error("hwloc cannot export the topology");
  }
  std::string xml = buffer;
  hwloc_free_xmlbuffer(get(), buffer);
  return xml;
}

std::optional<std::string> info_of(hwloc_obj_t object, const char* name) {
  const char* value = hwloc_obj_get_info_by_name(object, name);
  if (value == nullptr) return std::nullopt;
  return std::string(trim(value));
}

IdSet to_id_set(hwloc_const_bitmap_t bitmap) {
  std::vector<int> ids;
  // A bitmap can be endless.
  for (int id = hwloc_bitmap_first(bitmap); id >= 0 && id < max_cpus; id = hwloc_bitmap_next(bitmap, id)) {
    ids.push_back(id);
  }
  return IdSet(ids);
}

}  // namespace numawise

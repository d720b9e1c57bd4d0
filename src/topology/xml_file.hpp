#pragma once

#include <string>

namespace numawise {

/// A saved topology, in the spelling that hwloc writes. Without libxml2, hwloc reads no other.
struct TopologyXml {
  std::string content;
  std::string version;  ///< Of the format, as in "2.0"; empty for the first.
};

/// Takes it as editors, mailers, XML libraries and a terminal's log leave it. Throws, from the first bytes if
/// it is long, if the file holds no topology; `remedy` is for that error.
TopologyXml read_topology_xml(const std::string& path, const std::string& remedy);

}  // namespace numawise

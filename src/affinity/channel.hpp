#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "base/descriptor.hpp"
#include "channel/layout.h"

namespace numawise {

/// The launcher's side of the shared memory in channel/layout.h. The file has no name in any directory, so
/// nothing is left behind. Offsets count from the start of a section.
class Channel {
 public:
  /// Makes the file. The sections are all zero, and smaller than usual if ulimit -f requires it.
  explicit Channel(const std::set<NumawiseSection>& sections);
  /// Another process's, for reading, by a link in /proc. Null if the link leads to something else.
  static std::optional<Channel> open(const std::string& link);

  /// The value for a section's variable; valid while this process lives.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::uint64_t size_bytes(NumawiseSection section) const;
  /// Throws if the section is smaller.
  void require_room(NumawiseSection section, std::uint64_t bytes) const;

  /// False if the bytes are not all inside the section.
  bool read(NumawiseSection section, std::uint64_t offset, void* place, std::size_t bytes) const;
  void write(NumawiseSection section, std::uint64_t offset, const void* place, std::size_t bytes);
  /// The start of a section, for atomic operations. The caller unmaps it.
  void* map(NumawiseSection section, std::size_t bytes);

 private:
  explicit Channel(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
  NumawiseChannelHeader header_{};
};

}  // namespace numawise

#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/error.hpp"

// Writing files so that a failure or a kill leaves nothing half-written.
namespace numawise {

/// What a write throws if it went to a pipe that nobody reads any more, as after `| head`.
class ReaderHasEnded : public Error {
 public:
  using Error::Error;
};

/// Throws unless replace_file() has the rights that it needs, and some room. Leaves nothing behind.
void check_replaceable(const std::string& path);

/// Afterwards the file holds either all of `bytes` or what it held before. A symbolic link is followed, and
/// a device or pipe is written in place. Another user's file or link in a directory like /tmp is refused.
void replace_file(const std::string& path, std::string_view bytes);

/// replace_file(), for a file that is then appended to.
Descriptor start_file(const std::string& path, std::string_view bytes);

/// Adds all of `record` to that file, or else none of it and throws. `name` is for the error.
void append_record(const Descriptor& file, std::string_view record, std::string_view name);

/// Throws if appended records did not reach the disk. A network file system tells only now.
void finish_file(const Descriptor& file, std::string_view name);

}  // namespace numawise

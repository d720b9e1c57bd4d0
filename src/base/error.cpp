#include "base/error.hpp"

#include <cerrno>
#include <system_error>

#include "base/strings.hpp"

namespace numawise {

Error::Error(const std::string& cause, const std::string& remedy, std::optional<int> exit_status)
    : std::runtime_error(printable(remedy.empty() ? cause : cause + "; " + remedy)),
      exit_status_(exit_status) {}

std::string errno_text(int code) { return std::generic_category().message(code); }

Error errno_error(const std::string& action, const std::string& remedy) {
  const int code = errno;
  return Error(action + ": " + errno_text(code), remedy);
}

}  // namespace numawise

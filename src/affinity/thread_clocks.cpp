#include "affinity/thread_clocks.hpp"

#include <array>
#include <vector>

#include "base/strings.hpp"

namespace numawise {

std::optional<ThreadClocks> parse_schedstat(std::string_view schedstat) {
  const std::vector<std::string_view> fields = words(schedstat);
  if (fields.size() < 2) return std::nullopt;
  const auto seconds = [&](std::size_t i) {
    return static_cast<double>(to_unsigned(fields[i]).value_or(0)) / 1e9;
  };
  return ThreadClocks{seconds(0), seconds(1)};
}

std::optional<ThreadClocks> read_schedstat(const Descriptor& schedstat) {
  std::array<char, 96> line{};
  const ssize_t count = schedstat ? pread(schedstat.get(), line.data(), line.size(), 0) : 0;
  return count > 0 ? parse_schedstat({line.data(), static_cast<std::size_t>(count)}) : std::nullopt;
}

}  // namespace numawise

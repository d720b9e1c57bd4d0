#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

// Time series, as collectors take them.
namespace numawise {

/// A name by Prometheus's conventions, and what turns a value into its base unit.
struct SeriesName {
  std::string name;  ///< Without the prefix "numawise_".
  double factor = 1;
};

/// "page-faults" gives page_faults_total.
SeriesName name_for_event(const std::string& spelling, const std::string& unit);
/// "Memory bandwidth [MBytes/s]" gives memory_bandwidth_bytes_per_second.
SeriesName name_for_metric(const std::string& title, const std::string& unit);

/// Numbers stay numbers, so that CPU 2 comes before CPU 10.
using Labels = std::vector<std::pair<std::string, std::variant<int, std::string>>>;

/// The values of one moment. A name that ends in _total is a counter, and any other a gauge.
class Snapshot {
 public:
  /// The first value of a series stands; false if this one differs from it.
  bool add(const std::string& name, const std::string& help, const Labels& labels, double value);

  [[nodiscard]] std::string to_prometheus() const;
  /// A line for each set of labels.
  [[nodiscard]] std::string to_influx(const std::string& host, std::int64_t unix_nanoseconds) const;

 private:
  struct Family {
    std::string help;
    std::map<Labels, double> values{};
  };
  std::map<std::string, Family> families_;
};

/// Each NUMA node's memory, and the kernel's statistics of where allocations went.
void add_numa_statistics(Snapshot& snapshot);

}  // namespace numawise

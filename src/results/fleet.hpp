#pragma once

#include <map>
#include <unordered_map>

#include "results/figures.hpp"

namespace numawise {

/// Many nodes' runs. Only their medians are kept, so ten thousand fit a small memory.
class Fleet {
 public:
  struct Member {
    std::string file;
    std::string host;
    std::vector<float> values{};  ///< By figure of its group; zero for one that it lacks.
    std::size_t failed_checks = 0;
    bool was_busy = false;
  };

  struct Figure {
    std::string label;
    const Measure* measure = nullptr;
    std::map<std::string, std::size_t> variants{};  ///< With the number of members that ran each.
  };

  /// Runs that can be compared: of one kind, on the same CPUs of machines with one fingerprint.
  struct Group {
    std::string fingerprint;
    std::string cpu_name;
    std::string experiment;
    std::string cpus;
    std::vector<Member> members{};
    std::vector<Figure> figures{};
    std::unordered_map<std::string, std::size_t> positions{};  ///< In `figures`, by label.

    /// Over the members that have the figure.
    [[nodiscard]] Summary spread_of(std::size_t figure) const;
    /// Whether enough of them share a figure.
    [[nodiscard]] bool can_have_outliers() const;
  };

  /// A member, with its worst figure.
  struct Outlier {
    const Group* group = nullptr;
    const Member* member = nullptr;
    const Figure* figure = nullptr;  ///< Null if it has only failed a check.
    double value = 0;
    double median = 0;
    double shortfall = 0;     ///< By what share it is slower than the median.
    std::size_t figures = 0;  ///< In how many it stands out.
  };

  /// Fewer cannot outvote one of their number.
  static constexpr std::size_t fewest_members = 3;

  /// Throws if the document has no figures.
  void add(const std::string& file, const Value& document);

  /// The largest first.
  [[nodiscard]] std::vector<const Group*> groups() const;

  /// The worst first. A figure stands out if it is slower than its group's median by more than `tolerance`,
  /// and by more than five of the group's standard deviations, as its middle half gives them. Members that
  /// failed a check lead the list.
  [[nodiscard]] std::vector<Outlier> outliers(double tolerance) const;

 private:
  std::map<std::string, Group> groups_;
};

}  // namespace numawise

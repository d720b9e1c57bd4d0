#pragma once

#include <map>
#include <unordered_map>

#include "report/report.hpp"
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

    static void map_json(auto& json, auto& self) {
      json("host", self.host);
      json("file", self.file);
    }
  };

  struct Figure {
    std::string label;
    const Measure* measure = nullptr;
    std::map<std::string, std::size_t> variants{};  ///< With the number of members that ran each.
    Summary spread{};                               ///< Over the members that have it.

    static void map_json(auto& json, auto& self) {
      json("label", self.label);
      json(self.measure->key, self.spread);
      json("variants", self.variants);
    }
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

    static void map_json(auto& json, auto& self) {
      json("fingerprint", self.fingerprint);
      json("cpu", self.cpu_name);
      json("experiment", self.experiment);
      json("cpu_list", self.cpus);
      json("members", self.members);
      json("figures", self.figures);
    }
  };

  /// A member, with its worst figure.
  struct Outlier {
    const Group* group = nullptr;
    const Member* member = nullptr;
    const Figure* figure = nullptr;  ///< Null if it has only failed a check.
    double value = 0;
    double shortfall = 0;     ///< By what share it is slower than the median.
    std::size_t figures = 0;  ///< In how many it stands out.

    static void map_json(auto& json, auto& self) {
      Member::map_json(json, *self.member);
      json("fingerprint", self.group->fingerprint);
      json("failed_checks", self.member->failed_checks);
      json("was_busy", self.member->was_busy);
      json("figures", self.figures);
      if (self.figure == nullptr) return;
      json("label", self.figure->label);
      json("measure", self.figure->measure->key);
      json("value", self.value);
      json("median", self.figure->spread.median);
      json("shortfall", self.shortfall);
      json.derived("variants_differ", [&] { return self.figure->variants.size() > 1; });
    }
  };

  /// Fewer cannot outvote one of their number.
  static constexpr std::size_t fewest_members = 3;

  void add(const SavedRun& run);

  /// Call it once, after the last add(). A figure stands out if it is slower than its group's median by more
  /// than `tolerance`, and by more than five of the group's standard deviations, as its middle half gives
  /// them.
  void judge();

  double tolerance = 0.1;
  std::vector<Group> groups;      ///< The largest first.
  std::vector<Outlier> outliers;  ///< Members that failed a check, and then the worst first.
  std::size_t judged = 0;
  std::size_t unjudged = 0;  ///< Members of groups in which too few share a figure.

  static void map_json(auto& json, auto& self) {
    json("groups", self.groups);
    json("outliers", self.outliers);
    json("unjudged", self.unjudged);
  }

 private:
  std::map<std::string, Group> growing_groups_;
};

Report fleet_report(const Fleet& fleet);

}  // namespace numawise

#pragma once

#include "bench/experiment.hpp"

namespace numawise {

/// One figure for each of some cases under each of some conditions, as a table and as bars.
class Comparison {
 public:
  /// `titles` are those of the case, the condition and the figure.
  Comparison(const std::string& title, const std::vector<std::string>& titles, std::string unit,
             int decimals);

  void add(const std::string& its_case, const std::string& condition, const CpuList& cpus,
           const Summary& figure);
  void add_missing(const std::string& what, const std::string& why);
  void present(Report& report) const;

 private:
  Table table_;
  BarChart chart_;
  Fields missing_;
};

}  // namespace numawise

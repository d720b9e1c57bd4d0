#pragma once

#include "analysis/function_result.hpp"
#include "recording/observer.hpp"

namespace numawise {

/// Sums the samples by instruction and by call stack.
class FunctionObserver : public RunObserver {
 public:
  struct Seconds {
    double all = 0;
    double for_runtime = 0;
  };

  explicit FunctionObserver(Symbols& symbols) : symbols_(symbols) {}

  void sampled(const Sample& sample) override;

  /// Reads debug information, for about a second at most. Adds a note for what it could not name.
  [[nodiscard]] FunctionProfile result(std::vector<std::string>& notes) const;

 private:
  Symbols& symbols_;
  std::unordered_map<CallTree::Label, Seconds> instructions_;
  CallTree stacks_;
};

}  // namespace numawise

#pragma once

#include "arrays/access_record.hpp"
#include "instructions/loop_shape.hpp"
#include "recording/finding.hpp"

namespace numawise {

/// A loop of the user's own code that has a good part of the samples.
struct HotLoop {
  SourcePlace place{};
  LoopShape shape{};
  double seconds = 0;         ///< CPU time.
  double memory_seconds = 0;  ///< The part of it at accesses that range over more than the inner caches hold.
};

struct VectorUse {
  std::vector<HotLoop> loops{};      ///< The hottest first.
  double sampled_seconds = 0;        ///< In all code.
  unsigned cpu_vector_bytes = 0;     ///< The widest that this CPU has.
  unsigned useful_vector_bytes = 0;  ///< The widest that compilers would choose for it.
};

/// Finds the hot loops, and whether they wait for memory.
class VectorUseObserver : public RunObserver {
 public:
  void sampled(const Sample& sample) override;
  void add(const ResolvedAccess& resolved);
  /// After the run. Throws with the reason if this installation cannot decode.
  [[nodiscard]] VectorUse use(Symbols& symbols) const;

 private:
  /// How one instruction's address changes from one sample of a thread to the next.
  struct Strides {
    std::size_t thread = 0;  ///< It follows one thread for as long as that executes the instruction.
    double time = 0;
    std::uint64_t address = 0;
    double seconds = 0;
    double steps = 0;
    double far_steps = 0;
  };

  [[nodiscard]] double memory_seconds_in(ObjectId object, CodeRange loop) const;

  std::map<CodeAddress, double> seconds_at_;
  std::map<CodeAddress, Strides> strides_;
  double sampled_seconds_ = 0;
};

std::optional<Finding> narrow_vectors_finding(const VectorUse& use, double wall_seconds);

}  // namespace numawise

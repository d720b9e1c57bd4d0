#pragma once

#include <random>

#include "arrays/page_survey.hpp"

namespace numawise {

/// Finds the allocation behind each sample, who touched its pages first, and where those are.
class AllocationObserver : public RunObserver {
 public:
  /// The listener is told of each sample at a memory access, a moment after the sample.
  explicit AllocationObserver(const RecordingContext& context, AccessListener listener = {});

  void process_started(const RecordedProcess& process) override;
  void thread_started(const RecordedThread& thread) override;
  void before_samples(double now) override;
  void sampled(const Sample& sample) override;
  void looked(double now, std::span<const RecordedThread* const> threads) override;
  void process_exiting(const RecordedProcess& process) override;
  void thread_ended(const RecordedThread& thread) override;
  void process_ended(const RecordedProcess& process) override;

  /// Call it once, after the recording has finished. It reads debug information.
  AccessRecord finish();
  /// What was lost, for the report.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  /// A sample that waits for its turn among the look's other events.
  struct WaitingAccess {
    const RecordedThread* thread = nullptr;
    double time = 0;
    double seconds = 0;
    int cpu = 0;
    Registers registers{};
    std::vector<CodeAddress> frames{};
    MemoryAccess access{};
  };

  struct Fork {
    double time = 0;
    std::size_t parent = 0;
    std::size_t child = 0;
  };

  void catch_up();
  void apply_events_until(double time);
  void resolve(const WaitingAccess& waiting);
  void note_filling(const WaitingAccess& waiting, Touch touch, Site& site);
  void locate_accesses();
  void count_access(const SeenAccess& access);
  void keep_access(const SeenAccess& access);
  void summarize();
  [[nodiscard]] int node_of_cpu(int cpu) const;

  RecordingContext context_;
  AccessListener listener_;
  double began_at_;
  std::unique_ptr<AddressSource> addresses_;
  std::string why_no_addresses_;
  CallStacks stacks_;
  AllocationSites sites_;
  AllocationLog log_;
  FaultSampler fault_sampler_;
  PageSurvey survey_;
  PageSurvey::Processes processes_;

  /// All events up to this time have been read.
  double read_until_ = 0;
  std::deque<BlockEvent> block_events_;
  std::deque<PageFault> faults_;
  std::vector<WaitingAccess> waiting_;
  std::deque<Fork> forks_;
  bool has_new_events_ = false;
  /// By process. Until finish(), their rows are sites.
  std::map<std::size_t, std::vector<SeenAccess>> unlocated_;

  AccessRecord record_;
  double kept_share_ = 1;
  double access_seconds_ = 0;
  std::minstd_rand random_;
};

}  // namespace numawise

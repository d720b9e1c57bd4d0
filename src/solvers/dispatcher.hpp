#pragma once

#include "include/numawise/queues.hpp"
#include "solvers/policy.hpp"
#include "solvers/work_log.hpp"

namespace numawise {

/// Runs a solver's scripts on one runtime's threads.
class Dispatcher {
 public:
  using Afterwards = std::function<void(std::size_t thread)>;

  struct Context {
    const RunPolicy& policy;
    const CpuList& cpus;
    const Solver& solver;
    const SolverMemory& memory;
    WorkLog& log;
  };

  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  virtual ~Dispatcher() = default;

  /// Runs it under the policy's schedule. Returns the seconds taken.
  double work(const Script& script, const Afterwards& afterwards = {});
  /// Runs it in the shares that decide where first touch puts the pages.
  void place(const Script& script);
  /// Runs it block by block, on the first CPU.
  void run_on_one_thread(const Script& script);

  /// Call it when pages have moved.
  virtual void forget_pages();
  /// Since construction; null for a schedule without locality queues.
  [[nodiscard]] virtual std::optional<FetchCounts> counts() const;

  /// The shares of the weighted schedule.
  std::vector<double> weights;

 protected:
  /// The order and the homes of a loop's blocks, which are worked out once.
  struct LoopOrder {
    std::vector<std::size_t> order{};                  ///< Of submission.
    std::vector<std::optional<std::size_t>> homes{};   ///< By block, under locality queues.
    std::vector<std::vector<std::size_t>> by_queue{};  ///< The same by domain, global last, each in order.
  };

  explicit Dispatcher(const Context& context);

  virtual double run(const Script& script, bool is_placing, const Afterwards& afterwards) = 0;

  /// A script with its places in the log.
  using Stages = Sequence<WorkLog::Stage>;
  Stages stages_of(const Script& script);
  void enqueue_all(std::size_t loop);

  const RunPolicy& policy_;
  const CpuList& cpus_;
  const Solver& solver_;
  WorkLog& log_;
  LocalityQueues queues_;
  std::vector<LoopOrder> plans_;

 private:
  void find_homes(const Script& script);

  const SolverMemory& memory_;
};

std::unique_ptr<Dispatcher> make_team_dispatcher(const Dispatcher::Context& context);
std::unique_ptr<Dispatcher> make_tbb_dispatcher(const Dispatcher::Context& context);
/// Why there is no TBB; empty if there is.
std::string tbb_obstacle();

}  // namespace numawise

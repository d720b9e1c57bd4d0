#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/reading.hpp"
#include "kernels/dispatch.hpp"
#include "memory/census.hpp"
#include "memory/mapping.hpp"
#include "report/statistics.hpp"

namespace numawise {

enum class StreamMode {
  throughput,  ///< Each thread sweeps arrays of its own, and waits for no other.
  shared,      ///< The threads divide one loop among them, with a barrier after each sweep.
};

/// Reads throughput or shared.
StreamMode parse_stream_mode(std::string_view word);
const char* name_of(StreamMode mode);

/// Over all threads. The bytes leave out write-allocate traffic.
struct Work {
  double updates = 0;  ///< Iterations of the loop.
  double flops = 0;
  double bytes = 0;
};

struct StreamPlan {
  CompiledKernel candidates;
  CpuList cpus;
  Placement placement;
  std::size_t lines = 0;  ///< In each array of each thread.
  StreamMode mode = StreamMode::throughput;
  HugePages huge_pages = HugePages::automatic;

  /// Over all arrays and threads.
  [[nodiscard]] std::uint64_t size_bytes() const;
  [[nodiscard]] Work work_per_sweep() const;
};

/// Rounds the size down to whole lines in each array of each thread. Null: a size well past the caches.
StreamPlan plan_stream(CompiledKernel candidates, const Topology& topology, CpuList cpus, Placement placement,
                       std::optional<std::uint64_t> size_bytes);

struct Sampling {
  std::size_t samples = 15;
  double total_seconds = 0.2;  ///< What the samples should take together; each is at least one sweep.
  std::optional<std::size_t> sweeps{};  ///< In each sample, in place of a calibrated number.
  double trial_seconds = 0.12;          ///< Roughly what choosing a variant may take; more beyond the caches.
  const std::atomic<bool>* interrupt = nullptr;  ///< Polled between trials and between samples.
  /// Called around the samples, while the threads sleep. Between the two they do timed_work() and no other.
  std::function<void(const std::vector<pid_t>& thread_ids)> before_samples{};
  std::function<void()> after_samples{};

  [[nodiscard]] bool is_interrupted() const { return interrupt != nullptr && *interrupt; }
};

struct StreamResult {
  struct Trial {
    std::string variant;
    double bytes_per_s = 0;
  };

  bool interrupted = false;  ///< Then nothing else is valid.
  CompiledVariant variant{};
  std::vector<Trial> trials{};  ///< Fastest first; empty if there was no choice.
  std::size_t sweeps = 0;       ///< In each sample.
  std::vector<double> seconds{};
  bool verified = false;
  PageCensus pages{};
  /// The share of pages on another node than their thread. All pages are swept equally often.
  Reading remote_share{};
  Reading huge_page_share{};
  Reading clock_hz{};                   ///< The median over threads and samples, under the kernel's load.
  std::vector<std::string> warnings{};  ///< About noise and other work on the machine.
};

/// What all the samples did together.
Work timed_work(const StreamPlan& plan, const StreamResult& result);
/// The rate of something that each sweep does so much of, such as Work::bytes.
Summary rate_of(const StreamResult& result, double amount_per_sweep);

/// Throws if the arrays would not fit this machine's memory.
void check_stream_fits(const StreamPlan& plan);

/// Call check_stream_fits() first. `topology` must be this machine's.
StreamResult run_stream(const StreamPlan& plan, const Topology& topology, const Sampling& sampling);

}  // namespace numawise

// Locality queues schedule work dynamically, but prefer to run it on the NUMA node that holds its data. The
// method is from a paper by Wittmann and Hager. Link with -lnumawise; see numawise(3).
#ifndef NUMAWISE_QUEUES_HPP
#define NUMAWISE_QUEUES_HPP

#include <memory>

#include "domains.hpp"

#pragma GCC visibility push(default)
namespace numawise {

/// Holds one first-in, first-out queue for each domain, and one global queue. The queues hold blocks. A block
/// is a number of your choice that stands for a piece of work, such as an index.
///
/// Any thread may call any function at any time. Whatever a thread wrote before it enqueued a block is
/// visible to the thread that dequeues that block. It is an error to name a domain that does not exist.
class LocalityQueues {
 public:
  explicit LocalityQueues(Domains domains = Domains(), Steal steal = Steal::nearest);
  LocalityQueues(const LocalityQueues&) = delete;
  LocalityQueues& operator=(const LocalityQueues&) = delete;
  ~LocalityQueues();

  [[nodiscard]] const Domains& domains() const;

  /// Adds a block to the queue of a domain, or to the global queue if `domain` is empty. Use
  /// Domains::of_pages() to find the domain that holds the block's data.
  void enqueue(std::size_t block, std::optional<std::size_t> domain) { enqueue(&block, 1, domain); }
  void enqueue(const std::size_t* blocks, std::size_t count, std::optional<std::size_t> domain);

  /// Takes the oldest block of this domain. If there is none, it takes one from the global queue, or else
  /// steals one from another domain. It never waits, and returns nothing if each queue was empty when it
  /// looked.
  std::optional<std::size_t> dequeue(std::size_t domain) {
    std::size_t block = 0;
    if (dequeue(domain, &block, 1) == 0) return std::nullopt;
    return block;
  }
  /// Does the same for the domain of the calling thread.
  std::optional<std::size_t> dequeue() { return dequeue(domains().of_caller()); }
  /// Takes up to `most` blocks from one queue, and returns how many it took. This is cheaper if each block is
  /// very little work.
  std::size_t dequeue(std::size_t domain, std::size_t* blocks, std::size_t most);

  /// Takes a block, and waits if there is none yet. Use this in a task, when you submit one task after each
  /// enqueue(): stealing then guarantees that every task gets a block. It is an error to call this with
  /// Steal::off.
  std::size_t dequeue_for_task();

  /// Returns how many blocks have been taken since construction. The counts are exact only while no thread is
  /// dequeuing.
  [[nodiscard]] FetchCounts counts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif

// Locality queues, after Wittmann and Hager: dynamic scheduling that keeps work beside its pages. Link with
// -lnumawise; see numawise(3).
#ifndef NUMAWISE_QUEUES_HPP
#define NUMAWISE_QUEUES_HPP

#include <memory>

#include "domains.hpp"

#pragma GCC visibility push(default)
namespace numawise {

/// A first-in, first-out queue for each domain, and a global one. A block is any number of your choice, such
/// as an index. Any thread may call any function at any time, and what it wrote before putting a block in is
/// visible to the one that takes it out. A domain that does not exist is an error.
class LocalityQueues {
 public:
  explicit LocalityQueues(Domains domains = Domains(), Steal steal = Steal::nearest);
  LocalityQueues(const LocalityQueues&) = delete;
  LocalityQueues& operator=(const LocalityQueues&) = delete;
  ~LocalityQueues();

  [[nodiscard]] const Domains& domains() const;

  /// A null domain means the global queue. Domains::of_pages() finds the domain from the block's data.
  void enqueue(std::size_t block, std::optional<std::size_t> domain) { enqueue(&block, 1, domain); }
  void enqueue(const std::size_t* blocks, std::size_t count, std::optional<std::size_t> domain);

  /// The oldest block of that domain, else a global one, else a stolen one. Null if each of those queues was
  /// empty when it was looked at; it never waits.
  std::optional<std::size_t> dequeue(std::size_t domain) {
    std::size_t block = 0;
    if (dequeue(domain, &block, 1) == 0) return std::nullopt;
    return block;
  }
  /// For the domain that the calling thread is in.
  std::optional<std::size_t> dequeue() { return dequeue(domains().of_caller()); }
  /// Up to `most` blocks from one queue, which is cheaper for very short ones. Returns how many.
  std::size_t dequeue(std::size_t domain, std::size_t* blocks, std::size_t most);

  /// For a task that was submitted after an enqueue(), as one for each block: waits for a block, which with
  /// stealing is sure to come. With stealing off it is an error.
  std::size_t dequeue_for_task();

  /// Of blocks, since construction. Exact while nobody dequeues.
  [[nodiscard]] FetchCounts counts() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace numawise
#pragma GCC visibility pop

#endif

#include "include/numawise/queues.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/format.hpp"
#include "schedule/block_queue.hpp"

namespace numawise {

struct DomainQueue {
  /// Blocks that this domain's threads took from others. Local ones need no counter, since they are the rest.
  alignas(line_pair_bytes) std::atomic<std::uint64_t> stolen{0};
  std::vector<std::size_t> victims;
  BlockQueue blocks;
};

[[noreturn, gnu::cold]] static void refuse_domain(std::size_t domain, std::size_t count) {
  throw Error(text("there is no domain {} among {}", domain, count));
}

struct LocalityQueues::State {
  BlockQueue global;
  Domains domains;
  Steal steal;
  std::vector<DomainQueue> queues;

  State(Domains its_domains, Steal its_steal)
      : domains(std::move(its_domains)), steal(its_steal), queues(domains.size()) {
    for (std::size_t domain = 0; domain < queues.size(); ++domain)
      queues[domain].victims = domains.victims(domain, steal);
  }

  DomainQueue& of(std::size_t domain) {
    if (domain >= queues.size()) refuse_domain(domain, queues.size());
    return queues[domain];
  }

  [[gnu::noinline]] std::size_t fetch(std::size_t domain, std::span<std::size_t> blocks) {
    DomainQueue& own = of(domain);
    if (blocks.size() == 1 && own.blocks.has_known_blocks()) BlockQueue::back_off();  // try_pop() has lost.
    if (const std::size_t count = own.blocks.pop(blocks); count > 0) return count;
    if (const std::size_t count = global.pop(blocks); count > 0) return count;
    for (const std::size_t victim : own.victims) {
      const std::size_t count = queues[victim].blocks.pop(blocks);
      if (count == 0) continue;
      own.stolen.fetch_add(count, std::memory_order_relaxed);
      return count;
    }
    return 0;
  }
};

LocalityQueues::LocalityQueues(Domains domains, Steal steal)
    : state_(std::make_unique<State>(std::move(domains), steal)) {}
LocalityQueues::~LocalityQueues() = default;

const Domains& LocalityQueues::domains() const { return state_->domains; }

void LocalityQueues::enqueue(const std::size_t* blocks, std::size_t count,
                             std::optional<std::size_t> domain) {
  (domain ? state_->of(*domain).blocks : state_->global).push({blocks, count});
}

std::size_t LocalityQueues::dequeue(std::size_t domain, std::size_t* blocks, std::size_t most) {
  // The usual case saves no registers, whose stores the atomic step would have to wait for.
  if (most == 1 && domain < state_->queues.size() && state_->queues[domain].blocks.try_pop(*blocks)) return 1;
  return state_->fetch(domain, {blocks, most});
}

std::size_t LocalityQueues::dequeue_for_task() {
  if (state_->steal == Steal::off && state_->queues.size() > 1)
    throw Error("a task cannot count on a block while stealing is off", "use dequeue()");
  // One look may find nothing: others can empty the queues it has yet to try, while those it has tried
  // refill.
  for (;; std::this_thread::yield()) {
    if (const std::optional<std::size_t> block = dequeue()) return *block;
  }
}

FetchCounts LocalityQueues::counts() const {
  FetchCounts counts{.global = state_->global.popped()};
  for (const DomainQueue& queue : state_->queues) counts.stolen += queue.stolen;
  for (const DomainQueue& queue : state_->queues) counts.local += queue.blocks.popped();
  counts.local -= counts.stolen;
  return counts;
}

}  // namespace numawise

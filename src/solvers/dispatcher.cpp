#include "solvers/dispatcher.hpp"

#include <algorithm>

#include "schedule/team.hpp"

namespace numawise {
namespace {

std::vector<std::size_t> submission_order(const BlockLoop& loop, bool has_slowest_innermost) {
  const auto [slow, middle, fast] = loop.counts;
  std::vector<std::size_t> order(loop.size());
  for (std::size_t n = 0; n < order.size(); ++n)
    order[n] = has_slowest_innermost ? (n % slow * middle + n / slow % middle) * fast + n / slow / middle : n;
  return order;
}

}  // namespace

Dispatcher::Dispatcher(const Context& context)
    : weights(context.cpus.size(), 1),
      policy_(context.policy),
      cpus_(context.cpus),
      solver_(context.solver),
      log_(context.log),
      queues_(Domains::of_cpus(cpus_), policy_.steal),
      memory_(context.memory) {
  for (const BlockLoop& loop : solver_.loops())
    plans_.push_back({submission_order(loop, policy_.order == BlockOrder::kji)});
}

double Dispatcher::work(const Script& script, const Afterwards& afterwards) {
  if (policy_.schedule == Schedule::queues) find_homes(script);
  return run(script, false, afterwards);
}

void Dispatcher::place(const Script& script) { run(script, true, {}); }

void Dispatcher::run_on_one_thread(const Script& script) {
  const Stages stages = stages_of(script);
  Team({cpus_.front()}).run([&](std::size_t) {
    stages.for_each([](const WorkLog::Stage& stage) {
      for (std::size_t block = 0; block < stage.blocks; ++block) stage.phase->run(block);
      if (stage.phase->afterwards) stage.phase->afterwards();
    });
  });
}

void Dispatcher::forget_pages() {
  for (LoopOrder& plan : plans_) plan.homes.clear();
}

std::optional<FetchCounts> Dispatcher::counts() const {
  return policy_.schedule == Schedule::queues ? std::optional(queues_.counts()) : std::nullopt;
}

Dispatcher::Stages Dispatcher::stages_of(const Script& script) {
  const auto staged = [&](const std::vector<const Phase*>& phases) {
    std::vector<WorkLog::Stage> stages;
    for (const Phase* phase : phases)
      stages.push_back(log_.stage(*phase, solver_.loops()[phase->loop].size()));
    return stages;
  };
  return {staged(script.opening), staged(script.cycle), script.repeats};
}

void Dispatcher::enqueue_all(std::size_t loop) {
  const std::vector<std::vector<std::size_t>>& lists = plans_[loop].by_queue;
  for (std::size_t queue = 0; queue < lists.size(); ++queue)
    queues_.enqueue(lists[queue].data(), lists[queue].size(),
                    queue + 1 < lists.size() ? std::optional(queue) : std::nullopt);
}

/// A block's home is the domain that holds most of the bytes which it accesses, over all phases of the
/// script.
void Dispatcher::find_homes(const Script& script) {
  const Domains& domains = queues_.domains();
  std::map<std::size_t, std::vector<const Phase*>> phases_by_loop;
  for (const std::vector<const Phase*>* phases : {&script.opening, &script.cycle}) {
    for (const Phase* phase : *phases) {
      if (plans_[phase->loop].homes.empty()) phases_by_loop[phase->loop].push_back(phase);
    }
  }
  if (phases_by_loop.empty()) return;
  const PageMap pages(memory_.arrays());
  for (const auto& [loop, phases] : phases_by_loop) {
    LoopOrder& plan = plans_[loop];
    plan.homes.resize(plan.order.size());
    plan.by_queue.assign(domains.size() + 1, {});
    for (const std::size_t block : plan.order) {
      std::vector<double> bytes(domains.size());
      for (const Phase* phase : phases) {
        for (const auto& [node, there] : pages.traffic(*phase, block)) bytes[domains.of_node(node)] += there;
      }
      const auto most = std::ranges::max_element(bytes);
      if (*most > 0) plan.homes[block] = static_cast<std::size_t>(most - bytes.begin());
      plan.by_queue[plan.homes[block].value_or(domains.size())].push_back(block);
    }
  }
}

}  // namespace numawise

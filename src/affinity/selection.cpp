#include "affinity/selection.hpp"

#include <algorithm>
#include <cstdlib>

#include "affinity/domains.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "shim/protocol.h"

namespace numawise {
namespace {

constexpr std::size_t max_entries = NUMAWISE_PIN_MAX_ENTRIES;

/// "N, S0 to S1, M0 to M3".
std::string summarize_names(const std::vector<Domain>& domains) {
  std::vector<std::string> runs;
  for (auto first = domains.begin(); first != domains.end();) {
    const auto end =
        std::find_if(first, domains.end(), [&](const Domain& d) { return d.letter != first->letter; });
    runs.push_back(end - first == 1 ? first->name : text("{} to {}", first->name, (end - 1)->name));
    first = end;
  }
  return join(runs, ", ");
}

/// Deals `count` threads out to the domains in turn, passing over those that are full.
std::vector<std::size_t> deal(const std::vector<const Domain*>& domains, std::size_t count) {
  std::vector<std::size_t> quotas(domains.size());
  for (std::size_t i = 0; count > 0; i = (i + 1) % domains.size()) {
    if (quotas[i] == domains[i]->compact.size()) continue;
    ++quotas[i];
    --count;
  }
  return quotas;
}

class Selector {
 public:
  Selector(const CpuExpression& expression, const Topology& topology, bool oversubscribe)
      : expression_(expression),
        domains_(list_domains(topology)),
        online_(topology.online_cpus()),
        allowed_(topology.allowed_cpus()),
        oversubscribe_(oversubscribe) {}

  CpuSelection select() && {
    for (const Part& part : expression_.parts) add(part);
    if (counted_within_cpuset_) {
      selection_.notes.push_back(
          text("only CPUs {} are allowed here, so plain numbers count within them and {} means CPUs {}; "
               "write P:LIST for Linux's CPU numbers",
               allowed_.to_list(), quote(expression_.source), join(selection_.cpus, ",")));
    }
    note_cpus_left_out();
    return std::move(selection_);
  }

 private:
  using Form = CpuExpression::Form;
  using Part = CpuExpression::Part;

  void add(const Part& part) {
    switch (part.form) {
      case Form::plain: return allowed_ == online_ ? add_physical(part) : add_within_cpuset(part);
      case Form::physical: return add_physical(part);
      case Form::whole: return add_all(domain(part.domain).compact);
      case Form::indexed: return add_indexed(part);
      case Form::strided: return add_strided(part);
      default: return add_spread(part);
    }
  }

  void add_cpu(int cpu) {
    if (selection_.cpus.size() == max_entries) {
      throw expression_.error(text("it has more entries than the limit of {}", max_entries), "shorten it");
    }
    selection_.cpus.push_back(cpu);
  }

  void add_all(const CpuList& cpus) {
    for (const int cpu : cpus) add_cpu(cpu);
  }

  template <typename Lookup>
  void add_ranges(const Part& part, Lookup cpu_for) {
    for (const auto& [first, last, step] : part.ranges) {
      const int direction = last < first ? -1 : 1;
      for (int distance = 0; distance <= std::abs(last - first); distance += step) {
        add_cpu(cpu_for(first + direction * distance));
      }
    }
  }

  void add_physical(const Part& part) {
    add_ranges(part, [&](int cpu) {
      if (allowed_.contains(cpu)) return cpu;
      const char* fault = online_.contains(cpu) ? "is not allowed here" : "does not exist or is offline";
      throw expression_.error(text("CPU {} {}", cpu, fault), "the allowed CPUs are " + allowed_.to_list());
    });
  }

  void add_within_cpuset(const Part& part) {
    const CpuList& cpus = domains_.front().cores_first;
    counted_within_cpuset_ = true;
    add_ranges(part, [&](int index) {
      if (static_cast<std::size_t>(index) < cpus.size()) return cpus[static_cast<std::size_t>(index)];
      throw expression_.error(
          text("plain numbers count within the allowed CPUs ({}), and {} is past their end",
               allowed_.to_list(), index),
          text("use 0 to {}, or P:LIST for Linux's CPU numbers", cpus.size() - 1));
    });
  }

  void add_indexed(const Part& part) {
    const Domain& within = domain(part.domain);
    const CpuList& cpus = within.cores_first;
    add_ranges(part, [&](int index) {
      if (static_cast<std::size_t>(index) < cpus.size()) return cpus[static_cast<std::size_t>(index)];
      throw expression_.error(text("{} has {}, so there is no index {}", within.name,
                                   count_of(cpus.size(), "allowed CPU"), index),
                              text("use 0 to {}", cpus.size() - 1));
    });
  }

  void add_strided(const Part& part) {
    const Domain& within = domain(part.domain);
    const auto size = static_cast<int>(within.compact.size());
    if (part.offset >= size) {
      throw expression_.error(text("offset {} is past the end of {}", part.offset, within.name),
                              text("use 0 to {}", size - 1));
    }
    const int count = part.count.value_or(size);
    CpuSet taken;
    for (int added = 0, start = part.offset, step = 0; added < count; ++added, ++step) {
      if (step == part.chunk) {
        start += part.stride;
        step = 0;
      }
      if (start + step >= size) {
        start = part.offset;
        step = 0;
      }
      const int position = start + step;
      const int cpu = within.compact[static_cast<std::size_t>(position)];
      if (taken.contains(cpu) && !oversubscribe_) {
        throw expression_.error(
            text("{} do not fit {} in this pattern: CPU {} would be used again after {}",
                 count_of(static_cast<std::size_t>(count), "thread"), within.name, cpu, added),
            text("ask for at most {}, or add --oversubscribe", added));
      }
      taken.insert(cpu);
      add_cpu(cpu);
    }
  }

  void add_spread(const Part& part) {
    const std::vector<const Domain*> domains = matching(part.domain);
    if (part.domain.size() == 1) {
      CpuSet outside = allowed_;
      for (const Domain* each : domains) outside = outside - CpuSet(each->compact);
      outside_domains_ = outside_domains_ | outside;
    }
    std::size_t available = 0;
    for (const Domain* each : domains) available += each->compact.size();
    const std::size_t count = part.count ? static_cast<std::size_t>(*part.count) : available;
    if (count > available) {
      throw expression_.error(
          text("{} threads do not fit the {} of {}", count, count_of(available, "allowed CPU"), part.domain),
          text("ask for at most {}", available));
    }
    const std::vector<std::size_t> quotas = deal(domains, count);
    if (part.form == Form::scatter) return add_in_turn(domains, quotas);
    for (std::size_t i = 0; i < domains.size(); ++i) {
      const CpuList& order = part.form == Form::balanced ? domains[i]->compact : domains[i]->cores_first;
      const CpuSet chosen(CpuList(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(quotas[i])));
      for (const int cpu : domains[i]->compact) {
        if (chosen.contains(cpu)) add_cpu(cpu);
      }
    }
  }

  void note_cpus_left_out() {
    const CpuSet left_out = outside_domains_ - CpuSet(selection_.cpus);
    if (left_out.empty()) return;
    selection_.notes.push_back(text(
        "CPUs {0} are in none of the domains of {1}, so they are left out; append @P:{0} to use them too",
        left_out.to_list(), quote(expression_.source)));
  }

  void add_in_turn(const std::vector<const Domain*>& domains, const std::vector<std::size_t>& quotas) {
    const std::size_t rounds = std::ranges::max(quotas);
    for (std::size_t round = 0; round < rounds; ++round) {
      for (std::size_t i = 0; i < domains.size(); ++i) {
        if (round < quotas[i]) add_cpu(domains[i]->cores_first[round]);
      }
    }
  }

  [[nodiscard]] const Domain& domain(const std::string& name) const {
    const auto found = std::ranges::find(domains_, name, &Domain::name);
    if (found == domains_.end()) {
      throw expression_.error("there is no domain " + quote(name),
                              "the domains are " + summarize_names(domains_));
    }
    if (found->compact.empty()) {
      throw expression_.error(text("{} has none of the allowed CPUs ({})", name, allowed_.to_list()),
                              "pin -p lists the CPUs of each domain");
    }
    return *found;
  }

  /// The domains that a name or a letter stands for. No two share a CPU, although GPUs often share theirs.
  [[nodiscard]] std::vector<const Domain*> matching(const std::string& prefix) const {
    std::vector<const Domain*> found;
    CpuSet covered;
    for (const Domain& each : domains_) {
      if (prefix.size() != 1 || each.letter != prefix.front() || each.compact.empty()) continue;
      const CpuSet cpus(each.compact);
      if (std::ranges::any_of(cpus, [&](int cpu) { return covered.contains(cpu); })) continue;
      covered = covered | cpus;
      found.push_back(&each);
    }
    return found.empty() ? std::vector{&domain(prefix)} : found;
  }

  const CpuExpression& expression_;
  std::vector<Domain> domains_;
  CpuSet online_;
  CpuSet allowed_;
  bool oversubscribe_;
  bool counted_within_cpuset_ = false;
  CpuSet outside_domains_;  ///< What M:scatter and its like could not reach.
  CpuSelection selection_;
};

}  // namespace

CpuSelection select_cpus(const CpuExpression& expression, const Topology& topology, bool oversubscribe) {
  return Selector(expression, topology, oversubscribe).select();
}

CpuExpression with_own_cpus_by_number(CpuExpression expression, const CpuSet& allowed) {
  bool can_be_positions = true;
  for (const CpuExpression::Part& part : expression.parts) {
    if (part.form != CpuExpression::Form::plain) continue;
    for (const auto& [first, last, step] : part.ranges) {
      for (int distance = 0; distance <= std::abs(last - first); distance += step) {
        const int number = last < first ? first - distance : first + distance;
        if (!allowed.contains(number)) return expression;
        can_be_positions &= static_cast<std::size_t>(number) < allowed.size();
      }
    }
  }
  for (CpuExpression::Part& part : expression.parts) {
    if (!can_be_positions && part.form == CpuExpression::Form::plain)
      part.form = CpuExpression::Form::physical;
  }
  return expression;
}

CpuSet repeated_cpus(const CpuList& cpus) {
  CpuSet seen;
  CpuSet repeated;
  for (const int cpu : cpus) (seen.contains(cpu) ? repeated : seen).insert(cpu);
  return repeated;
}

}  // namespace numawise

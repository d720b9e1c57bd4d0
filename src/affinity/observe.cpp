#include "affinity/observe.hpp"

#include <algorithm>
#include <thread>

#include "affinity/intentions.hpp"
#include "affinity/processes.hpp"
#include "affinity/watch.hpp"
#include "base/clock.hpp"
#include "base/thread_affinity.hpp"

namespace numawise {

Audit audit_running(pid_t process) {
  // Read first: they are gone if the process ends meanwhile.
  const std::optional<PinRequest> request = read_pin_request(process);
  LedgerContents ledger = read_ledger_of(process);
  Watch watch(false);
  watch.look({process}, false);
  std::this_thread::sleep_for(std::chrono::milliseconds(250));
  watch.look({process}, false);
  if (LedgerContents later = read_ledger_of(process); !later.entries.empty()) {
    std::erase_if(later.entries, [&](const auto& entry) {
      return std::ranges::count(ledger.entries, entry.tid, &NumawiseLedgerEntry::tid) > 0;
    });
    ledger.entries.insert(ledger.entries.end(), later.entries.begin(), later.entries.end());
  }
  Audit audit = watch.audit();
  audit.is_running = true;
  add_intentions(audit, request, ledger);
  return audit;
}

AuditedRun audit_command(Child& child, const PinRequest& request, ObserversLedger& ledger) {
  const CpuSet spare = own_affinity() - CpuSet(request.cpus);
  if (!spare.empty()) bind_thread(0, spare);
  ProcessTree tree(child.pid());

  Watch watch(true);
  const double start = monotonic_seconds();
  const auto look = [&] {
    ledger.serve([&](bool is_awaited) { watch.look(tree.refresh(), is_awaited); });
    tree.reap_orphans();
  };
  EventLoop::Timer& next_look = child.events().after(0, {});
  next_look.action = [&] {
    const double before = monotonic_seconds();
    look();
    // Often enough for short runs, and never for more than a small share of the time.
    const double after = monotonic_seconds();
    next_look.restart(std::max(std::clamp((after - start) / 20, 0.005, 1.0),
                               std::min(10 * (after - before), (after - start) / 4)));
  };
  // A process of the command is about to exit, or has exited.
  child.events().on_signals(signal_set({SIGURG, SIGCHLD}), [&](const auto&) { next_look.restart(0); });
  child.start();
  child.await_end();
  look();
  const ChildEnd end = child.wait();
  AuditedRun run{watch.audit(), end};
  add_intentions(run.audit, request, ledger.read());
  return run;
}

}  // namespace numawise

#include "common/pinning.hpp"

#include "affinity/launch.hpp"
#include "affinity/obstacle.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {

void add_pinning_options(Usage& usage) {
  usage.options.insert(
      usage.options.end(),
      {{"", "main", "now|lazy",
        "pin the main thread at start, or when the first\nworker appears (default: lazy)"},
       {"", "worker", "LIB", "threads that this library starts get a CPU each", true},
       {"", "helper", "LIB", "threads that this library starts get the whole list", true},
       {"s", "skip", "MASK", "hexadecimal; bit i leaves the i-th thread created\non the whole list"}});
}

void require_for_pinning_options(const Tool& tool, bool is_met, std::string_view need) {
  for (const char* option : {"main", "worker", "helper", "skip"}) tool.require(option, is_met, need);
}

PinRequest pin_request(const Tool& tool, const CpuList& cpus) {
  const Arguments& arguments = tool.arguments();
  const std::string main = lower(arguments.value("main").value_or("lazy"));
  if (main != "now" && main != "lazy")
    throw Error("bad value " + quote(main) + " for --main", "use now or lazy");
  return {.cpus = cpus,
          .main_now = main == "now",
          .skip_mask = parse_skip_mask(arguments.value("skip").value_or("0")),
          .worker_libraries = arguments.values("worker"),
          .helper_libraries = arguments.values("helper")};
}

PinPlan pin_plan(const Tool& tool, PinRequest request) {
  const CpuList& cpus = request.cpus;
  const CpuSet set(cpus);
  if (set.size() > 1 || request.ledger_path) {
    const std::string& program = tool.arguments().command.front();
    const std::optional<PinningObstacle> obstacle = find_pinning_obstacle(program);
    if (obstacle && set.size() > 1) {
      tool.warn(
          text("{} {}, so its threads, other than OpenMP's, are confined to CPUs {} but not pinned; while it "
               "runs, run pin --pid PID -c P:{}",
               quote(program), obstacle->description, set.to_list(), join(cpus, ",")));
    }
    request.can_preload = !obstacle || obstacle->tolerates_preload;
  }
  PinPlan plan = plan_pinning_here(request);
  tool.detail("pinning to CPUs " + join(cpus, ","));
  for (const auto& [name, value] : plan.variables) {
    if (value) tool.detail(text("{}={}", name, *value));
  }
  return plan;
}

}  // namespace numawise

#include "common/pinning.hpp"

#include "affinity/launch.hpp"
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

PinPlan pin_plan(const Tool& tool, const CpuList& cpus) {
  const Arguments& arguments = tool.arguments();
  const std::string main = lower(arguments.value("main").value_or("lazy"));
  if (main != "now" && main != "lazy")
    throw Error("bad value " + quote(main) + " for --main", "use now or lazy");
  PinPlan plan = plan_pinning_here({.cpus = cpus,
                                    .main_now = main == "now",
                                    .skip_mask = parse_skip_mask(arguments.value("skip").value_or("0")),
                                    .worker_libraries = arguments.values("worker"),
                                    .helper_libraries = arguments.values("helper")});
  tool.detail("pinning to CPUs " + join(cpus, ","));
  for (const auto& [name, value] : plan.variables) {
    if (value) tool.detail(text("{}={}", name, *value));
  }
  return plan;
}

}  // namespace numawise

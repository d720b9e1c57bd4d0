#include "common/pinning.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/units.hpp"

namespace numawise {

void declare_rank_options(CommandLine& line, RankOptions& options,
                          const std::function<bool()>& meets_other_ranks) {
  const auto has_ranks = [&options, meets_other_ranks] {
    return options.layout || (meets_other_ranks && meets_other_ranks());
  };
  line.value("--ranks", "LAYOUT", options.layout,
             "under mpirun or srun, give each rank its own cores: auto; S:2:4 for 2 ranks of 4 threads on "
             "each socket; G:1 for one at each GPU; or a list for each rank, as in 0-3_4-7")
      .excludes({"--cpus", "--pin", "--pid", "--perfpid", "--status"});
  line.flag("--gpus", options.gpus, "also give each rank the nearest of the job's GPUs");
  line.value("--gpus-per-rank", "N", options.gpus_per_rank, "or the nearest N",
             count_up_to("--gpus-per-rank", max_cpus));
  line.flag("--nics", options.nics, "also give each rank its nearest network card");
  for (const char* name : {"--gpus", "--gpus-per-rank", "--nics"})
    line[name].needs("--ranks", [&options] { return options.layout.has_value(); });
  line.value("--local-size", "N", options.local_size,
             "the number of ranks on each machine, if the launcher does not say",
             count_up_to("--local-size", max_cpus))
      .needs("--ranks", has_ranks);
  line.value("--rank-timeout", "TIME", options.timeout_seconds,
             "how long a machine's ranks wait for each other at the start (default: 10s)", parse_seconds)
      .needs("--ranks", has_ranks);
}

void declare_pinning_options(CommandLine& line, PinRequest& request, const Option::Condition& need) {
  line.value("--main", "now|lazy", request.main_now,
             "pin the main thread at the start, or when the first worker thread appears (default: lazy)",
             one_of<bool>("--main", {{"now", true}, {"lazy", false}}));
  line.values("--worker", "LIB", request.worker_libraries, "threads that this library starts get a CPU each");
  line.values("--helper", "LIB", request.helper_libraries,
              "threads that this library starts may use all CPUs of the list");
  line.value("-s,--skip", "MASK", request.skip_mask,
             "hexadecimal; if bit i is set, the i-th thread created may use all CPUs of the list",
             parse_skip_mask);
  for (const char* name : {"--main", "--worker", "--helper", "--skip"}) line[name].conditions.push_back(need);
}

void declare_memory_options(CommandLine& line, MemoryRequest& request) {
  line.value("--mem", "POLICY", request.policy,
             "first-touch, interleave[:NODES], membind:NODES or preferred:NODE");
  line.flag("--no-numa-balancing", request.no_numa_balancing, "keep Linux from moving this program's pages");
}

void refuse_command_when_planning(const Tool& tool) {
  if (!tool.shared.only_plans() || tool.command().empty()) return;
  throw Error(text("--topology and --allowed only plan, so {} was not run", quote(tool.command().front())),
              "leave out the command to see the plan, or those options to run it");
}

}  // namespace numawise

// libFuzzer targets for each parser of ours; NUMAWISE_FUZZ names one. Bad input may throw Error, and nothing
// else.
#include <sys/mman.h>

#include <cstdlib>
#include <map>

#include "affinity/launcher.hpp"
#include "affinity/processes.hpp"
#include "affinity/rank_layout.hpp"
#include "affinity/selection.hpp"
#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "base/units.hpp"
#include "counters/event_spec.hpp"
#include "counters/group.hpp"
#include "counters/series.hpp"
#include "include/numawise/pattern.hpp"
#include "kernels/emit.hpp"
#include "measure/stream_plan.hpp"
#include "memory/census.hpp"
#include "model/ecm.hpp"
#include "model/health.hpp"
#include "model/roofline.hpp"
#include "report/report.hpp"
#include "results/fleet.hpp"
#include "results/merged_ranks.hpp"
#include "results/page.hpp"
#include "solvers/jacobi_plan.hpp"
#include "solvers/sparse_matrix.hpp"
#include "topology/load.hpp"

namespace numawise {
namespace {

const Topology& machine() {
  static const Topology topology = load_topology({"package:2 l3:2 [numa] core:3 pu:2", "0-20"});
  return topology;
}

template <typename... Readers>
void try_each(const Readers&... readers) {
  const auto attempt = [](const auto& reader) {
    try {
      reader();
    } catch (const Error&) {
      return;
    }
  };
  (attempt(readers), ...);
}

void expressions(const std::string& input) {
  try_each([&] { select_cpus(parse_cpu_expression(input), machine(), input.size() % 2 == 0); },
           [&] {
             plan_ranks({RankLayout::parse(input),
                         {machine().allowed_cpus(), {0, 1, 2}, {2, 3}},
                         0,
                         input.size() % 2 == 0},
                        machine());
           });
}

void sizes(const std::string& input) {
  try_each([&] { parse_size_bytes(input); }, [&] { parse_seconds(input); }, [&] { parse_bytes_per_s(input); },
           [&] { parse_flops_per_s(input); }, [&] { parse_hertz(input); },
           [&] { parse_count(input, 100, "n"); },
           [&] {
             plan_jacobi(GridSize::parse(input, "n"), static_cast<Scheme>(input.size() % 4), {},
                         {16'000, 500'000}, 3);
           });
}

void workgroups(const std::string& input) {
  static const Kernel kernel = parse_kernel({"k", "loop a[i] = b[i]"});
  try_each([&] { parse_workgroup(input, input.size() % 2 == 0, kernel, machine(), false); },
           [&] { parse_placement(input, machine(), machine().allowed_cpus()); });
}

void groups(const std::string& input) {
  static const CounterHost host;
  try_each(
      [&] {
        lint_group({"g", input}, host);
      },
      [&] { parse_event_spec(input); },
      [&] {
        const Group group = parse_group({"g", input}, host);
        derive(group, std::vector(group.counters.size(), Reading::of(2)), 1, {});
        for (const Group::Derived& metric : group.metrics) name_for_metric(metric.name, metric.unit);
      });
}

void formulas(const std::string& input) {
  const auto parsed = parse_formula(input);
  if (const auto* formula = std::get_if<Formula>(&parsed))
    (void)formula->evaluate(std::vector(formula->variables.size(), 1.5));
}

void kernels(const std::string& input) {
  try_each([&] {
    const Kernel kernel = parse_kernel({"k", input});
    const std::vector<Variant> variants = variants_of(kernel);
    emit_variants(kernel, std::span(variants).subspan(input.size() % variants.size(), 1), "k");
    model_of_kernel(kernel, nullptr);
  });
}

void patterns(const std::string& input) {
  static const std::vector<double> array(std::size_t{12} * 10);
  try_each(
      [&] {
        Pattern::array(array.data(), sizeof(double), {12, 10}, input, {{0, 3}});
      },
      [&] {
        Pattern::array(array.data(), sizeof(double), {12, 10}, input, {{0, 3}, {0, 2}});
      });
}

void matrices(const std::string& input) {
  try_each([&] { parse_matrix_market("m", input); });
}

void saved_results(const std::string& input) {
  Value document;
  Profile profile;
  try_each([&] { document = parse_json(input); }, [&] { to_json(document); },
           [&] { profile = from_value<Profile>(document); }, [&] { compare_equipment(profile, profile); },
           [&] {
             Fleet fleet;
             for (int i = 0; i < 3; ++i) fleet.add(saved_run("f", document));
             fleet.judge();
             to_text(fleet_report(fleet));
           },
           [&] {
             const Descriptor file(memfd_create("rank", 0));
             write_all(file.get(), input, "to memory");
             merge_ranks({"/proc/self/fd/" + std::to_string(file.get())});
           },
           [&] { predict_ecm(model_of_jacobi(3, {LayerCondition::rows}, false), machine_model_of(profile)); },
           [&] { to_html({.blocks = {roofline_plot("r", ceilings_of(profile), false, {})}}); });
}

void pages(const std::string& input) {
  try_each([&] {
    const Value document = parse_json(input);
    const Report report = page_of(document);
    const std::size_t form = input.size() % 3;
    form == 0 ? to_html(report) : form == 1 ? to_text(report) : to_csv(report);
  });
}

void system_text(const std::string& input) {
  try_each([&] { parse_stat(input); }, [&] { parse_numa_maps(input); },
           [&] { field_number(input, "MemFree"); }, [&] { IdSet::from_list(input); },
           [&] { parse_cpu_identity(input); }, [&] { parse_terms(input); }, [&] { tasks_on_node(input, 3); });
}

}  // namespace
}  // namespace numawise

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace numawise;
  static const auto target =
      std::map<std::string, void (*)(const std::string&)>{
          {"expressions", expressions},     {"sizes", sizes},
          {"workgroups", workgroups},       {"groups", groups},
          {"formulas", formulas},           {"kernels", kernels},
          {"patterns", patterns},           {"matrices", matrices},
          {"saved_results", saved_results}, {"pages", pages},
          {"system_text", system_text}}
          .at(environment_value("NUMAWISE_FUZZ").value_or(""));
  target({bytes, size});
  return 0;
}

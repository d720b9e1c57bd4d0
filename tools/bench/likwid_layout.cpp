#include "bench/likwid_layout.hpp"

#include <algorithm>
#include <set>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/likwid_text.hpp"
#include "topology/nominal_clock.hpp"

namespace numawise {
namespace {

std::string likwid_name_of(const std::string& variant) { return variant.substr(0, variant.rfind("_scalar")); }

/// Over all samples. As in LIKWID, cycles are divided by the elements of all threads.
Fields likwid_figures(const StreamPlan& plan, const KernelPoint& point) {
  const Kernel& kernel = plan.kernel();
  const Workgroup& first = plan.workgroups.front();
  const std::size_t sweeps = point.steps * point.seconds->samples;
  const Work each = plan.work_per_sweep();
  const auto times = static_cast<double>(sweeps);
  const Work work{each.updates * times, each.flops * times, each.bytes * times};
  const double seconds = point.total_seconds;
  const double cycles = seconds * *point.clock_hz;
  const double cycles_per_line = cycles * static_cast<double>(kernel.updates_per_line()) / work.updates;
  Fields figures{
      "LIKWID",
      {{"Cycles", Cell::fixed(cycles, 0)},
       {"CPU Clock", Cell::fixed(nominal_clock_hz().value, 0)},
       {"Cycle Clock", Cell::fixed(point.clock_hz, 0)},
       {"Time", Cell::scientific(seconds, 6).shown + " sec"},
       {"Iterations", sweeps * plan.cpus().size()},
       {"Iterations per thread", sweeps},
       {"Inner loop executions", first.lines},
       {"Size (Byte)", plan.size_bytes()},
       {"Size per thread", first.size_bytes(kernel) / first.cpus.size()},
       {"Number of Flops", Cell::fixed(work.flops, 0)},
       {"MFlops/s", in_millions(work.flops / seconds)},
       {"Data volume (Byte)", Cell::fixed(work.bytes, 0)},
       {"MByte/s", in_millions(work.bytes / seconds)},
       {"Cycles per update", Cell::fixed(cycles_per_line / static_cast<double>(kernel.line_elements()), 6)},
       {"Cycles per cacheline", Cell::fixed(cycles_per_line, 6)},
       {"Loads per update", kernel.loads()},
       {"Stores per update", kernel.stores()},
       {"Load bytes per element", kernel.loads() * kernel.element_bytes()},
       {"Store bytes per elem.", kernel.stores() * kernel.element_bytes()}}};
  if (kernel.loads() > 0 && kernel.stores() > 0) {
    figures.rows.emplace_back(
        "Load/store ratio",
        Cell::fixed(static_cast<double>(kernel.loads()) / static_cast<double>(kernel.stores()), 2));
  }
  for (const char* label : {"Instructions", "UOPs"}) figures.rows.emplace_back(label, "n/a (-g counts them)");
  return figures;
}

std::string likwid_setup(const StreamPlan& plan, const KernelPoint& point) {
  std::string lines = text(
      "{0}LIKWID MICRO BENCHMARK\nTest: {1}\n{0}Using {2} work groups\nUsing {3} threads\n{0}{0}",
      likwid_rule(), printable(likwid_name_of(point.variant)), plan.workgroups.size(), plan.cpus().size());
  for (std::size_t number = 0, global = 0; number < plan.workgroups.size(); ++number) {
    const Workgroup& group = plan.workgroups[number];
    const std::size_t length = group.lines * plan.kernel().line_elements();
    for (std::size_t thread = 0; thread < group.cpus.size(); ++thread) {
      lines +=
          text("Group: {} Thread {} Global Thread {} running on hwthread {} - Vector length {} Offset {}\n",
               number, thread, global++, group.cpus[thread], length, thread * length);
    }
  }
  return lines + likwid_rule();
}

}  // namespace

Report run_as_likwid(Report report, const StreamPlan& plan, const KernelPoint& point, bool is_text) {
  const Fields figures = likwid_figures(plan, point);
  // A script that greps for a label, or for MByte/s, must find one line.
  std::set<std::string> left_out{"Samples"};
  for (const auto& row : figures.rows) left_out.insert(row.first);
  if (is_text) left_out.insert({"Test", "Write-allocate"});
  if (point.seconds->samples == 1) left_out.insert({"Range", "95% interval"});
  for (Block& block : report.blocks) {
    if (auto* fields = std::get_if<Fields>(&block))
      std::erase_if(fields->rows, [&](const auto& row) { return left_out.contains(row.first); });
  }
  if (is_text) {
    const std::string lines =
        likwid_setup(plan, point) + likwid_lines(figures, likwid_value_column) + likwid_rule();
    report.blocks.emplace_back(Lines{{std::string(trim(lines))}});
  } else {
    report.blocks.emplace_back(figures);
  }
  return report;
}

Report kernels_as_likwid(Report report) {
  Lines lines;
  for (const CompiledKernel& compiled : built_in_kernels()) {
    for (const auto& [variant, name, loop] : compiled.variants) {
      if (!runs_here(variant) || !variant.is_plain() || (variant.set->is_scalar() && variant.uses_fma))
        continue;
      lines.lines.push_back(text("{} - {} ({})", likwid_name_of(name), compiled.kernel.about,
                                 variant.description(compiled.kernel)));
    }
  }
  std::ranges::sort(lines.lines);
  report.blocks.front() = lines;
  return report;
}

Report kernel_as_likwid(const Kernel& kernel, const std::string& name) {
  const std::size_t element = kernel.element_bytes();
  Lines facts{{"Name: " + printable(name), "Description: " + printable(kernel.about),
               text("Number of streams: {}", kernel.arrays.size()),
               text("Loop stride: {}", kernel.line_elements()),
               text("Data Type: {} precision float", kernel.is_single ? "Single" : "Double"),
               text("Flops per element: {}", kernel.flops()),
               text("Bytes per element: {}", (kernel.loads() + kernel.stores()) * element)}};
  if (kernel.loads() > 0) facts.lines.push_back(text("Load bytes per element: {}", kernel.loads() * element));
  if (kernel.stores() > 0)
    facts.lines.push_back(text("Store bytes per element: {}", kernel.stores() * element));
  facts.lines.insert(facts.lines.end(),
                     {text("Load Ops: {}", kernel.loads()), text("Store Ops: {}", kernel.stores())});
  for (const char* label : {"Constant instructions", "Loop instructions", "Loop micro Ops (μOPs)"})
    facts.lines.push_back(text("{}: n/a (the compiler decides)", label));
  return {.blocks = {facts}};
}

Report domains_as_likwid(const std::vector<Domain>& domains) {
  Report report = domains_report(domains);
  Lines lines{{text("Number of Domains {}", domains.size())}};
  for (std::size_t i = 0; i < domains.size(); ++i) {
    const std::string tag = text("Tag {}: {}", domains[i].name, join(domains[i].compact, " "));
    lines.lines.push_back(text("Domain {}:\n\t{}", i, trim(tag)));
  }
  report.blocks.front() = lines;
  return report;
}

}  // namespace numawise

#include "base/format.hpp"
#include "measure/kernel_run.hpp"

namespace numawise {
namespace {

Value kernel_value(const CompiledKernel& compiled) {
  const Kernel& kernel = compiled.kernel;
  Value::Array variants;
  for (const CompiledVariant& each : compiled.variants) {
    variants.emplace_back(Value::Object{{"name", each.name}, {"runs_here", runs_here(each.variant)}});
  }
  return Value::Object{{"name", kernel.name},
                       {"about", kernel.about},
                       {"loop", kernel.loop},
                       {"precision", kernel.is_single ? "single" : "double"},
                       {"arrays", kernel.arrays},
                       {"loads_per_update", kernel.loads()},
                       {"stores_per_update", kernel.stores()},
                       {"flops_per_update", kernel.flops()},
                       {"bytes_per_update", kernel.bytes()},
                       {"variants", variants}};
}

}  // namespace

Report kernels_listing() {
  Value::Array data;
  Lines lines;
  Table table{.names = {"Kernels"}, .columns = {"Kernel", "About", "Loop"}, .style = Table::Style::csv_only};
  for (const CompiledKernel& compiled : built_in_kernels()) {
    const Kernel& kernel = compiled.kernel;
    data.push_back(kernel_value(compiled));
    lines.lines.push_back(text("{} - {}{}: {}", kernel.name, kernel.about,
                               kernel.is_single ? ", single precision" : "", kernel.loop));
    table.rows.push_back({kernel.name, kernel.about, kernel.loop});
  }
  return {"kernels", {{"kernels", data}}, {lines, table}};
}

Report kernel_description(const std::string& name) {
  const CompiledKernel compiled = find_kernel(name);
  const Kernel& kernel = compiled.kernel;
  const Fields facts{"Kernel",
                     {{"Name", kernel.name},
                      {"Description", kernel.about},
                      {"Loop", kernel.loop},
                      {"Data type", kernel.is_single ? "single" : "double"},
                      {"Arrays", kernel.arrays.size()},
                      {"Loads per update", kernel.loads()},
                      {"Stores per update", kernel.stores()},
                      {"Flops per update", kernel.flops()},
                      {"Bytes per update", kernel.bytes()}}};
  Table variants{{"Variants"}, {"Variant", "Runs here", "Code"}};
  for (const CompiledVariant& each : compiled.variants) {
    variants.rows.push_back(
        {each.name, runs_here(each.variant) ? "yes" : "no", each.variant.description(kernel)});
  }
  return {"kernels", {{"kernels", Value::Array{kernel_value(compiled)}}}, {facts, variants}};
}

}  // namespace numawise

#include "kernels/loop_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"

namespace numawise {

LoopModel model_of_kernel(const Kernel& kernel, const Variant* variant) {
  if (kernel.gathered)
    throw Error(text("{} reads at random places, and the models hold only for streams", kernel.name),
                "see bench latency");
  const auto flops = static_cast<double>(kernel.flops());
  const auto divisions =
      static_cast<double>(kernel.repeats) * static_cast<double>(std::ranges::count(kernel.loop, '/'));
  const bool fuses = kernel.can_fuse() && (variant == nullptr || variant->uses_fma);
  const double others = std::max(0.0, flops - divisions);
  LoopModel loop{.name = kernel.name + (variant != nullptr ? variant->suffix() : ""),
                 .formula = kernel.loop,
                 .is_single = kernel.is_single,
                 .updates_per_line = static_cast<double>(kernel.updates_per_line()),
                 .flops = flops,
                 .operations = fuses ? std::ceil(others / 2) : others,
                 .divisions = divisions,
                 .loads = static_cast<double>(kernel.loads()),
                 .stores = static_cast<double>(kernel.stores())};
  double allocated = kernel.written && !kernel.is_in_place() ? 1 : 0;
  if (variant != nullptr) {
    allocated = variant->write_allocate_bytes(kernel) / static_cast<double>(kernel.access_bytes());
    loop.bypasses_caches = variant->stores != StoreKind::regular;
    loop.instruction_bytes =
        variant->set->is_scalar() ? kernel.element_bytes() : variant->set->register_bytes;
  }
  // One instruction does all that such a loop wants of a line.
  if (kernel.steps_by_line) loop.instruction_bytes = line_bytes;
  loop.traffic = {{loop.loads, allocated, loop.stores}};
  return loop;
}

LoopModel model_of_jacobi(int dimensions, const std::vector<LayerCondition>& conditions,
                          bool has_nontemporal_stores) {
  const double neighbours = 2.0 * dimensions;
  LoopModel loop{.name = "jacobi",
                 .formula = text("b = c * (the sum of {} neighbours in a)", 2 * dimensions),
                 .flops = neighbours,
                 .operations = neighbours,
                 .loads = neighbours,
                 .stores = 1,
                 .bypasses_caches = has_nontemporal_stores,
                 .traffic_depends_on_caches = true};
  for (const LayerCondition condition : conditions) {
    const double lines_without_allocation = bytes_per_update(dimensions, condition, true) / sizeof(double);
    loop.traffic.push_back({lines_without_allocation - 1, has_nontemporal_stores ? 0.0 : 1.0, 1});
  }
  return loop;
}

}  // namespace numawise

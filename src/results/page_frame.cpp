#include "results/page_frame.hpp"

#include <algorithm>

#include "measure/point.hpp"
#include "results/figures.hpp"
#include "results/saved_file.hpp"

namespace numawise {
namespace {

Fields machine_fields(const Value& document) {
  const auto head = from_value<SavedHead>(document);
  const MachineSettings machine = head.machine.value_or(MachineSettings());
  Fields fields{"Machine"};
  const auto add = [&](const char* label, const Value& value) {
    if (!value.is_null()) fields.rows.emplace_back(label, value.shown());
  };
  add("Host", text_or_null(machine.host));
  add("CPU", head.machine ? machine.cpu_name : head.cpu_name);
  add("Fingerprint", head.fingerprint);
  add("Measured", head.time);
  if (kind_of(document) == "profile") add("Disturbed", count_warnings(document).disturbance());
  if (!head.machine) return fields;
  fields.rows.insert(fields.rows.end(), {{"CPUs", head.cpus.value_or(machine.allowed_cpus).to_list()},
                                         {"Kernel", text_or_null(machine.kernel).shown()},
                                         {"Governor", machine.governor.value_or("n/a")},
                                         {"Huge pages", machine.transparent_huge_pages.value_or("n/a")},
                                         {"NUMA balancing", Value(machine.numa_balancing).shown()}});
  add("Turbo", head.settings["turbo"]);
  return fields;
}

}  // namespace

Report framed_page(const Report& view, const Value& document) {
  Report page{.blocks = {Heading{"Machine"}, machine_fields(document)},
              .title = view.title,
              .summary = view.summary,
              .doubts = view.doubts};
  std::ranges::copy(view.blocks, std::back_inserter(page.blocks));
  std::ranges::copy(view.figures, std::back_inserter(page.blocks));
  return page;
}

}  // namespace numawise

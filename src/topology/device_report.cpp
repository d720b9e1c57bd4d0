#include "topology/device_report.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/terminal.hpp"
#include "report/text_layout.hpp"

namespace numawise {
namespace {

Value device_data(const Device& device, const char* type, const std::string& domain,
                  const Topology& topology) {
  return Value::Object{{"type", type},
                       {"domain", text_or_null(domain)},
                       {"bus_id", device.bus_id},
                       {"model", device.model},
                       {"names", device.names},
                       {"cpus", device.near_cpus},
                       {"numa_nodes", topology.nodes_of(device.near_cpus)}};
}

}  // namespace

Lines device_overview(const Topology& topology) {
  constexpr std::size_t least_model_columns = 12;
  Table table{{"Devices"}, {"Device", "Names", "NUMA node", "Nearest cores"}};
  std::vector<std::string> models;
  for (const std::vector<Device>* devices : {&topology.devices, &topology.disks}) {
    for (const Device& device : *devices) {
      const std::string kind = device.kind == Device::Kind::gpu       ? text("GPU G{}", table.rows.size())
                               : device.kind == Device::Kind::network ? "Network"
                                                                      : "Disk";
      table.rows.push_back({kind, device.names.empty() ? device.bus_id : join(device.names, " "),
                            topology.nodes_of(device.near_cpus).to_ranges(), device.near_cpus.to_ranges()});
      models.push_back(device.model.value_or("n/a"));
    }
  }
  if (table.rows.empty()) return {{"No GPU, network card or disk was found.", ""}};
  // The models get the room that is left.
  const std::size_t width = terminal_columns().value_or(screen_columns);
  std::size_t used = 0;
  for (const std::string& line : narrow_table(table, models.size(), width).lines)
    used = std::max(used, text_width(line) + 2);
  if (used + least_model_columns <= width) {
    table.columns.emplace_back("Model");
    for (std::size_t i = 0; i < models.size(); ++i)
      table.rows[i].emplace_back(cut_in_middle(models[i], width - used));
  }
  Lines lines = narrow_table(table, models.size(), width);
  lines.lines.emplace_back();
  return lines;
}

void add_devices(Report& report, const Topology& topology) {
  Value::Array data;
  report.blocks.emplace_back(Heading{"Devices"});
  if (topology.devices.empty()) report.blocks.emplace_back(Lines{{"No GPU or network card was found."}});
  for (const Device& device : topology.devices) {
    const bool is_gpu = device.kind == Device::Kind::gpu;
    const std::string domain = is_gpu ? text("G{}", data.size()) : "";  // GPUs come first.
    data.push_back(device_data(device, is_gpu ? "gpu" : "network", domain, topology));
    Fields fields{"Device", {{"Device", is_gpu ? "GPU " + domain : "Network card"}}};
    if (device.bus_id)
      fields.rows.insert(fields.rows.end(), {{"Bus address", device.bus_id}, {"Model", device.model}});
    if (!device.names.empty()) fields.rows.emplace_back("Names", join(device.names, " "));
    fields.rows.insert(fields.rows.end(),
                       {{"Nearest CPUs", device.near_cpus.to_list()},
                        {"Nearest domains", topology.nodes_of(device.near_cpus).to_list()}});
    report.blocks.emplace_back(std::move(fields));
  }
  Value::Array disks;
  Table table{{"Disks"}, {"Name", "Model", "Nearest CPUs", "Nearest domains"}, {}, Table::Style::csv_only};
  for (const Device& disk : topology.disks) {
    disks.push_back(device_data(disk, "disk", "", topology));
    table.rows.push_back({disk.names.front(), disk.model, disk.near_cpus.to_list(),
                          topology.nodes_of(disk.near_cpus).to_list()});
  }
  if (!disks.empty()) report.blocks.emplace_back(std::move(table));
  report.data.insert(report.data.end(), {{"devices", data}, {"disks", disks}});
}

}  // namespace numawise

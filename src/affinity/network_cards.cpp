#include "affinity/network_cards.hpp"

#include <algorithm>

#include "affinity/rank_shares.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"

namespace numawise {
namespace {

constexpr unsigned cray_vendor = 0x17db;
constexpr unsigned amazon_vendor = 0x1d0f;

/// The better ones come later.
enum class Network { ethernet, rdma_over_ethernet, fabric };

struct CardOffer {
  NetworkCard card;
  Network network = Network::ethernet;
  std::uint64_t speed = 0;  ///< Comparable within one network; 0 if it is not known.
};

std::string number_at_end(const std::string& name) {
  return name.substr(name.find_last_not_of("0123456789") + 1);
}

NetworkCard rdma_card(const Device& device, const std::string& name, const std::string& port) {
  const std::string with_port = text("{}:{}", name, port);
  NetworkCard card{name,
                   device.near_cpus,
                   {{"UCX_NET_DEVICES", with_port},
                    {"NCCL_IB_HCA", text("={}", with_port)},
                    {"FI_VERBS_DEVICE_NAME", name}}};
  if (name.starts_with("hfi1_")) card.variables["FI_OPX_HFI_SELECT"] = number_at_end(name);
  if (device.vendor_id == amazon_vendor) card.variables["FI_EFA_IFACE"] = name;
  return card;
}

void offer_rdma_ports(const Device& device, bool is_live, std::vector<CardOffer>& offers) {
  for (const std::string& name : device.rdma_names) {
    if (!is_live) {
      offers.push_back(
          {rdma_card(device, name, "1"), device.is_ethernet ? Network::rdma_over_ethernet : Network::fabric});
      continue;
    }
    const std::string ports = text("/sys/class/infiniband/{}/ports", name);
    for (const std::string& port : list_system_directory(ports)) {
      const auto fact = [&](const char* file) {
        return read_system_text(text("{}/{}/{}", ports, port, file)).value_or("");
      };
      if (!fact("state").ends_with(" ACTIVE")) continue;
      const std::string rate = fact("rate");  // "200 Gb/sec (4X HDR)"
      offers.push_back({rdma_card(device, name, port),
                        fact("link_layer") == "Ethernet" ? Network::rdma_over_ethernet : Network::fabric,
                        to_unsigned(rate.substr(0, rate.find_first_of(". "))).value_or(0)});
    }
  }
}

/// hwloc does not know Slingshot's own name for a card. In a recording it is taken to have the number of the
/// card's interface.
std::optional<std::string> slingshot_name(const Device& device, const std::string& interface, bool is_live) {
  if (!is_live) {
    return device.vendor_id == cray_vendor ? std::optional(text("cxi{}", number_at_end(interface)))
                                           : std::nullopt;
  }
  const std::vector<std::string> names =
      list_system_directory(text("/sys/class/net/{}/device/cxi", interface));
  return names.empty() ? std::nullopt : std::optional(names.front());
}

void offer_interfaces(const Device& device, bool is_live, std::vector<CardOffer>& offers) {
  for (const std::string& name : device.names) {
    const std::string directory = text("/sys/class/net/{}", name);
    // A driver that does not watch its link says "unknown".
    const std::string state = is_live ? read_system_text(directory + "/operstate").value_or("") : "up";
    if (std::ranges::count(device.rdma_names, name) > 0 || (state != "up" && state != "unknown")) continue;
    if (const std::optional<std::string> own = slingshot_name(device, name, is_live)) {
      offers.push_back({{*own, device.near_cpus, {{"FI_CXI_DEVICE_NAME", *own}}}, Network::fabric});
      continue;
    }
    const Environment variables{
        {"UCX_NET_DEVICES", name}, {"NCCL_SOCKET_IFNAME", text("={}", name)}, {"FI_TCP_IFACE", name}};
    const std::string speed = is_live ? read_system_text(directory + "/speed").value_or("") : "";
    offers.push_back(
        {{name, device.near_cpus, variables}, Network::ethernet, to_unsigned(speed).value_or(0)});
  }
}

}  // namespace

std::vector<NetworkCard> usable_network_cards(const Topology& topology, bool is_live,
                                              const Environment& environment) {
  std::vector<CardOffer> offers;
  for (const Device& device : topology.devices) {
    if (device.kind != Device::Kind::network) continue;
    offer_rdma_ports(device, is_live, offers);
    offer_interfaces(device, is_live, offers);
  }
  if (offers.empty())
    throw Error("--nics finds no network card with a link", "see topo --devices, or leave it out");
  const std::string listed = variable_in(environment, "UCX_NET_DEVICES").value_or("all");
  std::erase_if(offers, [&](const CardOffer& offer) {
    const std::optional<std::string> name = variable_in(offer.card.variables, "UCX_NET_DEVICES");
    return name && listed != "all" && std::ranges::count(split(listed, ','), *name) == 0;
  });
  if (offers.empty())
    throw Error(text("--nics finds none of the cards in UCX_NET_DEVICES={}", printable(listed)),
                "list cards with a link, as in mlx5_0:1,mlx5_1:1, or unset it");
  const auto merit = [](const CardOffer& offer) { return std::pair(offer.network, offer.speed); };
  const auto best = merit(*std::ranges::max_element(offers, {}, merit));
  std::vector<NetworkCard> cards;
  for (CardOffer& offer : offers) {
    if (merit(offer) == best) cards.push_back(std::move(offer.card));
  }
  return cards;
}

std::vector<NetworkCard> plan_network_cards(const Topology& topology, const std::vector<CpuList>& ranks,
                                            const std::vector<NetworkCard>& cards) {
  std::vector<PlaceCosts> choices;
  for (const CpuList& cpus : ranks) {
    PlaceCosts& costs = choices.emplace_back();
    for (const NetworkCard& card : cards) {
      const std::size_t place = costs.size();
      costs[place] = cost_of_reaching(topology, CpuSet(cpus), card.near_cpus);
    }
    const std::int64_t least = std::ranges::min_element(costs, {}, &PlaceCosts::value_type::second)->second;
    std::erase_if(costs, [&](const auto& choice) { return choice.second > least; });
  }
  std::vector<NetworkCard> chosen;
  for (const std::size_t place : assign_evenly(choices, cards.size())) chosen.push_back(cards[place]);
  return chosen;
}

}  // namespace numawise

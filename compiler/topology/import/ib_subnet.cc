#include "compiler/topology/import/ib_subnet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "compiler/support/text.h"

namespace collc::importing {
namespace {

/// First words that look like a host's name, but that several machines have. A host numbers its adapters, so
/// two cards that are both "ubuntu mlx5_0" are in different hosts.
std::set<std::string_view> shared_names(const Subnet& subnet) {
  std::set<std::string_view> shared;
  std::map<std::string_view, std::string_view> cards;  // by description
  for (const auto& [id, device] : subnet.devices) {
    const std::optional<std::string_view> host = host_in(device.description);
    if (!device.is_in_host() || !host || *host == device.description) continue;
    if (cards.emplace(device.description, device.card()).first->second != device.card()) shared.insert(*host);
  }
  return shared;
}

/// A managed switch describes itself as "MF0;leaf1:MQM9700/U1".
std::string_view switch_in(std::string_view description) {
  if (!description.starts_with("MF0;")) return description;
  take_until(description, ';');
  return take_until(description, ':');
}

/// The vertex of each device, by id.
using VertexNames = std::map<std::string, std::string>;

/// Gives the hosts in rank order. Those with no name come last, so that a small job has none of them.
std::vector<std::string> name_hosts(ForeignFile& file, const Subnet& subnet, VertexNames& names) {
  std::set<std::string, bool (*)(std::string_view, std::string_view)> named(naturally_less);
  const std::set<std::string_view> shared = shared_names(subnet);
  std::set<std::string_view> first_words;
  for (const auto& [id, device] : subnet.devices)
    first_words.insert(host_in(device.description).value_or(""));
  std::map<std::string_view, std::string> owners;  // by card
  for (const auto& [id, device] : subnet.devices) {
    const std::optional<std::string_view> host = host_in(device.description);
    if (!device.is_in_host() || !host || shared.contains(*host)) continue;
    // Drivers differ in whether they give a host's domain.
    const std::string_view bare = host->substr(0, host->find('.'));
    const bool is_known_bare = !bare.empty() && first_words.contains(bare) && !shared.contains(bare);
    names[id] = owners[device.card()] =
        *named.insert(file.name(device.line, is_known_bare ? bare : *host)).first;
  }
  std::map<std::string_view, std::string> unnamed;  // by card
  for (const auto& [id, device] : subnet.devices) {
    if (!device.is_in_host() || names.contains(id)) continue;
    const auto owner = owners.find(device.card());
    names[id] = owner != owners.end() ? owner->second : unnamed.emplace(device.card(), id).first->second;
  }
  std::vector<std::string> hosts(named.begin(), named.end());
  for (const auto& [card, id] : unnamed) {
    if (!named.contains(id)) hosts.push_back(id);
  }
  std::sort(hosts.begin() + std::ssize(named), hosts.end(), naturally_less);
  if (!unnamed.empty()) {
    file.note(fmt::format(
        "no name of one host is in the description of {}; each counts as a host, after the others",
        counted(std::ssize(unnamed), "adapter")));
  }
  return hosts;
}

/// By description where that is unique, which it is not for unmanaged switches, and otherwise by id.
void name_switches(const ForeignFile& file, const Subnet& subnet, VertexNames& names) {
  const auto label = [&](const IbDevice& device) {
    const std::string_view name = switch_in(device.description);
    return name.empty() ? device.id : file.name(device.line, name);
  };
  std::map<std::string, int> uses;
  for (const auto& [id, host] : names) ++uses[host];
  for (const auto& [id, device] : subnet.devices) {
    if (!device.is_adapter) ++uses[label(device)];
  }
  for (const auto& [id, device] : subnet.devices) {
    if (device.is_adapter) continue;
    std::string name = label(device);
    if (uses[name] > 1) {
      for (name = id; !uses.emplace(name, 1).second;) name += '\'';
    }
    names[id] = name;
  }
}

}  // namespace

std::optional<double> rate_of_port(std::string_view word) {
  constexpr std::array<std::pair<std::string_view, double>, 9> kGigabitsOfLane{{{"SDR", 2},
                                                                                {"DDR", 4},
                                                                                {"QDR", 8},
                                                                                {"FDR10", 10},
                                                                                {"FDR", 14.0625 * 64 / 66},
                                                                                {"EDR", 25},
                                                                                {"HDR", 50},
                                                                                {"NDR", 100},
                                                                                {"XDR", 200}}};
  const std::string lower = lower_case(word);
  std::string_view generation = lower;
  const std::int64_t lanes = parse_integer(take_until(generation, 'x')).value_or(0);
  for (const auto& [name, gigabits] : kGigabitsOfLane) {
    if (lanes >= 1 && lanes <= 12 && equal_ignoring_case(generation, name)) return lanes * gigabits * 1e9 / 8;
  }
  return std::nullopt;
}

std::optional<std::string_view> host_in(std::string_view description) {
  constexpr std::array<std::string_view, 8> kNoHosts{
      "", "localhost", "localhost.localdomain", "(none)", "mellanox", "nvidia", "qlogic", "voltaire"};
  const std::string_view word = take_word(description);
  const bool is_part_number = word.starts_with("MT") && word.size() >= 6 && is_digits(word.substr(2));
  const bool is_adapter = word.starts_with("HCA-") || word.starts_with("mlx4_") || word.starts_with("mlx5_");
  if (is_part_number || is_adapter || std::ranges::count(kNoHosts, lower_case(word)) > 0) return std::nullopt;
  return word;
}

void Subnet::add_cable(const ForeignFile& file, IbCable cable) {
  if (std::max(devices.size(), cables.size()) > kMostLinks)
    file.refuse(cable.line, fmt::format("there are more than {} devices or cables", with_commas(kMostLinks)));
  const std::size_t index = plugged.emplace(cable.near, cables.size()).first->second;
  if (plugged.emplace(cable.far, cables.size()).first->second != index) {
    file.refuse(cable.line, fmt::format("an earlier line has another cable in port {} of {} or port {} of {}",
                                        cable.near.number, in_quotes(cable.near.device), cable.far.number,
                                        in_quotes(cable.far.device)));
  }
  if (index == cables.size()) return cables.push_back(std::move(cable));
  if (!cables[index].rate) cables[index].rate = cable.rate;
}

LinkList Subnet::wire_up(ForeignFile& file) const {
  if (cables.empty()) file.refuse(0, "it lists no cable; were the ports down when ibnetdiscover ran?");
  VertexNames names;
  LinkList list{.nodes = name_hosts(file, *this, names), .links = {}};
  name_switches(file, *this, names);
  for (const IbCable& cable : cables) {
    const auto from = names.find(cable.near.device);
    const auto to = names.find(cable.far.device);
    if (from == names.end() || to == names.end() || from->second == to->second) continue;
    const double rate =
        cable.rate ? *cable.rate
                   : file.missing_bandwidth(cable.line, "this cable has no known rate, such as 4xEDR");
    file.add_link(cable.line, list, {from->second, to->second, file.missing_latency(), rate});
  }
  return list;
}

}  // namespace collc::importing

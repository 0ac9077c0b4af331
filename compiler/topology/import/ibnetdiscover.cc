// What ibnetdiscover prints: a line for each device, and below it one for each port with a cable.
//
//   Switch 36 "S-0002c90300a1b2c0"                 # "leaf1" enhanced port 0 lid 2 lmc 0
//   [1]  "H-0002c90300d4e5f0"[1](2c90300d4e5f1)    # "n01 mlx5_0" lid 7 4xEDR
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "compiler/support/text.h"
#include "compiler/topology/import/formats.h"

namespace collc::importing {
namespace {

struct IbDevice {
  int line;
  bool is_adapter;
  std::string id;
  std::string_view description;
  std::string_view system{};  ///< a GUID that the functions of one card share

  std::string_view card() const { return system.empty() ? id : system; }
  /// SHARP's reduction engines show as adapters, but are parts of switches.
  bool is_in_host() const { return is_adapter && !description.ends_with("Aggregation Node"); }
};

struct IbPort {
  std::string device;
  int number;
  auto operator<=>(const IbPort&) const = default;
};

struct IbCable {
  int line;
  IbPort near;
  IbPort far;
  std::optional<double> rate;
};

struct Subnet {
  std::map<std::string, IbDevice> devices;  ///< by id
  std::vector<IbCable> cables;              ///< each once, though both of its ends list it
};

/// Bytes a second of data, after the line code, for a word such as 4xEDR.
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

std::optional<double> rate_in(std::string_view comment) {
  comment.remove_prefix(comment.rfind('"') + 1);  // a description may hold anything
  while (!comment.empty()) {
    if (const std::optional<double> rate = rate_of_port(take_word(comment))) return rate;
  }
  return std::nullopt;
}

IbDevice read_device(const ForeignFile& file, const Line& line) {
  std::string_view rest = line.text;
  const std::string kind = lower_case(take_word(rest));
  take_word(rest);
  IbDevice device{line.number,
                  kind == "ca" || kind == "hca",
                  file.name(line.number, take_enclosed(rest, '"', '"').value_or("")),
                  {}};
  take_until(rest, '"');
  device.description = trimmed(rest.substr(0, rest.rfind('"')));
  return device;
}

bool is_port_line(std::string_view text) { return is_digits(take_enclosed(text, '[', ']').value_or("")); }

IbCable read_cable(const ForeignFile& file, const Line& line, const std::string& device) {
  constexpr int kLastPort = 255;
  std::string_view rest = line.text;
  const std::optional<std::string_view> port = take_enclosed(rest, '[', ']');
  rest.remove_prefix(std::min(rest.find_first_of("\"#"), rest.size()));  // a GUID, or a chassis's own number
  const std::optional<std::string_view> peer = take_enclosed(rest, '"', '"');
  const std::optional<std::string_view> peer_port = take_enclosed(rest, '[', ']');
  if (!port || !peer || !peer_port)
    file.refuse(line.number,
                fmt::format("{} lacks the cable's other end, as in \"S-...\"[1]", in_quotes(line.text)));
  return {line.number, IbPort{device, file.integer(line.number, "the port", *port, 0, kLastPort)},
          IbPort{file.name(line.number, *peer),
                 file.integer(line.number, "the peer's port", *peer_port, 0, kLastPort)},
          rate_in(rest)};
}

/// `plugged` has the index of the cable in each port.
void add_cable(const ForeignFile& file, IbCable cable, std::map<IbPort, std::size_t>& plugged,
               Subnet& subnet) {
  const std::size_t index = plugged.emplace(cable.near, subnet.cables.size()).first->second;
  if (plugged.emplace(cable.far, subnet.cables.size()).first->second != index) {
    file.refuse(cable.line, fmt::format("an earlier line has another cable in port {} of {} or port {} of {}",
                                        cable.near.number, in_quotes(cable.near.device), cable.far.number,
                                        in_quotes(cable.far.device)));
  }
  if (index == subnet.cables.size()) return subnet.cables.push_back(std::move(cable));
  if (!subnet.cables[index].rate) subnet.cables[index].rate = cable.rate;
}

/// Other lines, such as GUIDs, headings and warnings from standard error, may come anywhere.
Subnet read_subnet(const ForeignFile& file) {
  Subnet subnet;
  std::map<IbPort, std::size_t> plugged;
  std::string current;
  std::string_view system;
  for (LineReader lines = file.lines(); const auto line = lines.next();) {
    if (line->text.starts_with("sysimgguid=")) {
      system = without_comment(line->text);
      if (system == "sysimgguid=0x0") system = {};
    } else if (marks_ibnetdiscover(line->text)) {
      IbDevice device = read_device(file, *line);
      device.system = std::exchange(system, {});
      current = device.id;
      if (!subnet.devices.emplace(current, std::move(device)).second)
        file.refuse(line->number, fmt::format("{} is described twice", in_quotes(current)));
    } else if (!current.empty() && is_port_line(line->text)) {
      add_cable(file, read_cable(file, *line, current), plugged, subnet);
    }
    if (std::max(subnet.devices.size(), subnet.cables.size()) > kMostLinks)
      file.refuse(line->number,
                  fmt::format("there are more than {} devices or cables", with_commas(kMostLinks)));
  }
  for (const IbCable& cable : subnet.cables) {
    if (subnet.devices.contains(cable.far.device)) continue;
    file.refuse(cable.line,
                fmt::format("this cable leads to {}, which is not described; is the file cut short?",
                            in_quotes(cable.far.device)));
  }
  return subnet;
}

/// A host describes its adapters as "n01 mlx5_0". Until it does, they have their maker's words.
std::optional<std::string_view> host_in(std::string_view description) {
  constexpr std::array<std::string_view, 8> kNoHosts{
      "", "localhost", "localhost.localdomain", "(none)", "mellanox", "nvidia", "qlogic", "voltaire"};
  const std::string_view word = take_word(description);
  const bool is_part_number = word.starts_with("MT") && word.size() >= 6 && is_digits(word.substr(2));
  const bool is_adapter = word.starts_with("HCA-") || word.starts_with("mlx4_") || word.starts_with("mlx5_");
  if (is_part_number || is_adapter || std::ranges::count(kNoHosts, lower_case(word)) > 0) return std::nullopt;
  return word;
}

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
  std::map<std::string_view, std::string> owners;  // by card
  for (const auto& [id, device] : subnet.devices) {
    const std::optional<std::string_view> host = host_in(device.description);
    if (!device.is_in_host() || !host || shared.contains(*host)) continue;
    names[id] = owners[device.card()] = *named.insert(file.name(device.line, *host)).first;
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

bool marks_ibnetdiscover(std::string_view line) {
  const std::string kind = lower_case(take_word(line));
  return (kind == "switch" || kind == "ca" || kind == "hca" || kind == "rt") && is_digits(take_word(line)) &&
         trimmed(line).starts_with('"');
}

LinkList read_ibnetdiscover(ForeignFile& file) {
  const Subnet subnet = read_subnet(file);
  if (subnet.cables.empty()) file.refuse(0, "it lists no cable; were the ports down when ibnetdiscover ran?");
  VertexNames names;
  LinkList list{.nodes = name_hosts(file, subnet, names), .links = {}};
  name_switches(file, subnet, names);
  for (const IbCable& cable : subnet.cables) {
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

// What ibnetdiscover prints: a line for each device, and below it one for each port with a cable.
//
//   Switch 36 "S-0002c90300a1b2c0"                 # "leaf1" enhanced port 0 lid 2 lmc 0
//   [1]  "H-0002c90300d4e5f0"[1](2c90300d4e5f1)    # "n01 mlx5_0" lid 7 4xEDR
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/support/text.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/ib_subnet.h"

namespace collc::importing {
namespace {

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
  std::string_view rest = line.text;
  const std::optional<std::string_view> port = take_enclosed(rest, '[', ']');
  rest.remove_prefix(std::min(rest.find_first_of("\"#"), rest.size()));  // a GUID, or a chassis's own number
  const std::optional<std::string_view> peer = take_enclosed(rest, '"', '"');
  const std::optional<std::string_view> peer_port = take_enclosed(rest, '[', ']');
  if (!port || !peer || !peer_port)
    file.refuse(line.number,
                fmt::format("{} lacks the cable's other end, as in \"S-...\"[1]", in_quotes(line.text)));
  return {line.number, IbPort{device, file.integer(line.number, "the port", *port, 0, kLastIbPort)},
          IbPort{file.name(line.number, *peer),
                 file.integer(line.number, "the peer's port", *peer_port, 0, kLastIbPort)},
          rate_in(rest)};
}

/// Other lines, such as GUIDs, headings and warnings from standard error, may come anywhere.
Subnet read_subnet(const ForeignFile& file) {
  Subnet subnet;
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
      subnet.add_cable(file, read_cable(file, *line, current));
    }
    if (subnet.devices.size() > kMostLinks)
      file.refuse(line->number, fmt::format("there are more than {} devices", with_commas(kMostLinks)));
  }
  for (const IbCable& cable : subnet.cables) {
    if (subnet.devices.contains(cable.far.device)) continue;
    file.refuse(cable.line,
                fmt::format("this cable leads to {}, which is not described; is the file cut short?",
                            in_quotes(cable.far.device)));
  }
  return subnet;
}

}  // namespace

bool marks_ibnetdiscover(std::string_view line) {
  const std::string kind = lower_case(take_word(line));
  return (kind == "switch" || kind == "ca" || kind == "hca" || kind == "rt") && is_digits(take_word(line)) &&
         trimmed(line).starts_with('"');
}

LinkList read_ibnetdiscover(ForeignFile& file) { return read_subnet(file).wire_up(file); }

}  // namespace collc::importing

// What `ibnetdiscover -p` prints: a line for each port, with its kind, LID, number, GUID, width and speed.
//
//   CA 2 1 0x0002c90300d4e5f1 4x EDR - SW 1 7 0x0002c90300a1b2c0 ( 'n01 mlx5_0' - 'leaf1' )
#include <fmt/core.h>

#include "compiler/support/text.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/ib_subnet.h"

namespace collc::importing {
namespace {

struct PortEnd {
  std::string kind;
  std::string_view number;
  std::string guid;
};

std::optional<PortEnd> take_port_end(std::string_view& text) {
  PortEnd end{lower_case(take_word(text)), "", ""};
  const std::string_view lid = take_word(text);
  end.number = take_word(text);
  end.guid = lower_case(take_word(text));
  const bool is_device = end.kind == "ca" || end.kind == "sw" || end.kind == "rt";
  return is_device && is_digits(lid) && is_digits(end.number) && end.guid.starts_with("0x")
             ? std::optional(end)
             : std::nullopt;
}

class PortListReader {
 public:
  explicit PortListReader(const ForeignFile& file) : file_(file) {}

  Subnet read() && {
    for (LineReader lines = file_.lines(); const auto line = lines.next();) read_port(*line);
    return std::move(subnet_);
  }

 private:
  void read_port(const Line& line) {
    std::string_view rest = line.text;
    const std::optional<PortEnd> near = take_port_end(rest);
    if (!near) return;
    const std::string_view width = take_word(rest);
    const std::optional<double> rate = rate_of_port(fmt::format("{}{}", width, take_word(rest)));
    if (take_word(rest) != "-") return;  // it has no cable
    const std::optional<PortEnd> far = take_port_end(rest);
    const std::size_t first = rest.find('\'');
    const std::size_t between = rest.find("' - '", first + 1);
    if (!far || between == std::string_view::npos || rest.rfind('\'') <= between + 4) {
      file_.refuse(
          line.number,
          fmt::format("{} lacks the cable's other end, or the two descriptions; is the file cut short?",
                      in_quotes(line.text)));
    }
    const IbPort near_port = add_port(line.number, *near, rest.substr(0, between).substr(first + 1));
    const IbPort far_port = add_port(line.number, *far, rest.substr(0, rest.rfind('\'')).substr(between + 5));
    subnet_.add_cable(file_, {line.number, near_port, far_port, rate});
  }

  /// Each port of an adapter has its own GUID. Those with one description and different numbers are one
  /// card's.
  IbPort add_port(int line, const PortEnd& end, std::string_view description) {
    IbPort port{file_.name(line, end.guid), file_.integer(line, "the port", end.number, 0, kLastIbPort)};
    const auto [device, is_new] = subnet_.devices.try_emplace(
        port.device, IbDevice{line, end.kind == "ca", port.device, trimmed(description)});
    if (is_new && host_in(description))
      device->second.system = fmt::format("{} {}", description, cards_[{description, port.number}]++);
    return port;
  }

  const ForeignFile& file_;
  Subnet subnet_;
  std::map<std::pair<std::string_view, int>, int> cards_;  ///< how many have each description and port
};

}  // namespace

bool marks_ib_ports(std::string_view line) { return take_port_end(line).has_value(); }

LinkList read_ib_ports(ForeignFile& file) { return PortListReader(file).read().wire_up(file); }

}  // namespace collc::importing

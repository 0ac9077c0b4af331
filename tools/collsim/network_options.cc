#include "tools/collsim/network_options.h"

#include <fmt/core.h>

#include "compiler/schedule/text.h"
#include "compiler/schedule/units.h"

namespace collc::cli {

NetworkOptions::NetworkOptions(CommandLine& line) {
  line.option("--latency", "TIME", "Of a flat network with no other cost (default: 2us)",
              [this](const std::string& text) { latency_ = parse_time(text); });
  line.option("--bandwidth", "RATE", "Of each rank's full-duplex link in it (default: 100Gbit)",
              [this](const std::string& text) { bandwidth_ = parse_rate(text); });
}

Network NetworkOptions::network(int /*ranks_per_node*/) const {
  return Network::textbook(latency_, bandwidth_);
}

std::string describe(const Network& network) {
  if (std::holds_alternative<LinkList>(network.topology)) return printable(network.name);
  return fmt::format(
      "{} ({}, {:.4g} Gbit/s{})", printable(network.name), format_time(network.wire.latency),
      network.wire.bandwidth * 8e-9,
      network.ranks_per_node > 1 ? fmt::format(", {} ranks a node", network.ranks_per_node) : "");
}

}  // namespace collc::cli

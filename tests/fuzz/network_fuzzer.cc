// Whatever the bytes, reading ends in a network or a refusal; an imported network is sound;
// and a network file of ours is never taken for a foreign one.
#include <algorithm>
#include <cstdlib>
#include <set>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/topology/import/import.h"
#include "compiler/topology/network_file.h"

namespace {

bool is_sound(const collc::LinkList& list) {
  const std::set<std::string> nodes(list.nodes.begin(), list.nodes.end());
  if (nodes.empty() || nodes.size() != list.nodes.size() || nodes.size() > collc::limits::kRanks)
    return false;
  std::vector<std::string> hosted;
  for (const std::vector<std::string>& host : list.hosts)
    hosted.insert(hosted.end(), host.begin(), host.end());
  const auto is_cable = [](const collc::LinkList::Link& link) {
    return link.from != link.to && link.bandwidth > 0 && link.bandwidth < collc::kUnlimited &&
           link.latency >= 0 && link.latency < collc::kUnlimited;
  };
  return (hosted.empty() || hosted == list.nodes) && std::ranges::all_of(list.links, is_cable);
}

/// True even where the foreign reader refuses it.
bool is_foreign(const collc::TextFile& file, const collc::ImportOptions& options) {
  try {
    const std::optional<collc::Network> network = import_network(file, options);
    if (network && !is_sound(std::get<collc::LinkList>(network->topology))) std::abort();
    return network.has_value();
  } catch (const collc::UsageError&) {
    return true;
  }
}

bool is_ours(const collc::TextFile& file) {
  try {
    parse_network(file);
    return true;
  } catch (const collc::Error&) {
    return false;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  collc::TextFile file;
  try {
    file = collc::decode_text("fuzz", {data, size});
  } catch (const collc::MalformedError&) {
    return 0;
  }
  collc::ImportOptions options;
  if (size % 4 != 0) options.bandwidth = 12.5e9;
  if (size % 3 == 0) options.latency = 1e-6;
  const bool foreign = is_foreign(file, options);
  if (is_ours(file) && foreign) std::abort();
  return 0;
}

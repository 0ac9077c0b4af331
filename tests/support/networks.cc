#include "tests/support/networks.h"

#include <fmt/core.h>

#include <array>
#include <fstream>
#include <random>
#include <sstream>

#include "compiler/topology/network_file.h"
#include "tests/support/corpus.h"

namespace collc::test {

Network network_from(const std::string& text) { return parse_network({"x.toml", "format = 1\n" + text}); }

Network network_of(int nodes, const std::string& cables) {
  LinkList list;
  for (int node = 0; node < nodes; ++node) list.nodes.push_back(std::to_string(node));
  std::istringstream words(cables);
  for (std::string word; words >> word;) {
    const std::size_t dash = word.find('-');
    const std::size_t colon = word.find(':');
    list.links.push_back({word.substr(0, dash), word.substr(dash + 1, colon - dash - 1), 1e-6,
                          1e9 * std::stod(word.substr(colon + 1))});
  }
  return {.name = "x", .topology = list};
}

Network random_network(unsigned seed, int nodes, int switches) {
  constexpr std::array kRates{5.0, 10.0, 12.5, 25.0, 25.0, 50.0, 100.0};
  std::mt19937 random(seed);  // its raw numbers are the same everywhere
  const int vertices = nodes + switches;
  std::vector<std::string> names;
  for (int vertex = 0; vertex < vertices; ++vertex) {
    names.push_back(fmt::format("{}{}", vertex < nodes ? "" : "s", vertex));
    std::swap(names.back(), names[random() % names.size()]);
  }
  std::string cables;
  const auto join = [&](std::size_t a, std::size_t b) {
    if (a != b) cables += fmt::format("{}-{}:{} ", names[a], names[b], kRates[random() % kRates.size()]);
  };
  for (int vertex = 1; vertex < vertices; ++vertex) join(vertex, random() % vertex);
  for (auto more = random() % (std::size_t{2} * vertices); more > 0; --more) {
    const std::size_t a = random() % vertices;
    join(a, random() % vertices);
  }
  return network_of(nodes, cables);
}

std::vector<KnownNetwork> known_networks() {
  std::vector<KnownNetwork> networks;
  const std::filesystem::path folder = beside_corpus("networks");
  if (folder.empty()) return networks;
  std::ifstream table(folder / "optima.tsv");
  std::string name;
  std::getline(table, name);
  for (KnownNetwork each{}; table >> name >> each.ranks >> each.allgather >> each.broadcast;) {
    each.path = folder / name;
    networks.push_back(each);
  }
  return networks;
}

}  // namespace collc::test

#include "runtime/transport/hosts.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <map>

namespace collc {
namespace {

struct ProcessLocation {
  std::array<char, 64> host_name;
  std::array<char, 40> kernel;  ///< the boot id: containers on one machine share it, and so the processors
  ino_t ipc_namespace;
  cpu_set_t processors;

  auto host() const { return std::tuple(host_name, kernel, ipc_namespace); }
};

/// What cannot be found out stays zero, which only makes ranks look more alike;
/// links test sharing for themselves.
ProcessLocation own_whereabouts() {
  ProcessLocation here{};
  if (gethostname(here.host_name.data(), here.host_name.size() - 1) != 0) here.host_name = {};
  std::ifstream("/proc/sys/kernel/random/boot_id").read(here.kernel.data(), here.kernel.size());
  if (struct stat file{}; stat("/proc/self/ns/ipc", &file) == 0) here.ipc_namespace = file.st_ino;
  if (sched_getaffinity(0, sizeof(here.processors), &here.processors) != 0) {
    std::memset(&here.processors, 0xff, sizeof(here.processors));
  }
  return here;
}

}  // namespace

Hosts Hosts::discover(Bootstrap& bootstrap) {
  const ProcessLocation here = own_whereabouts();
  Hosts hosts;
  std::map<decltype(here.host()), int> node_numbers;
  cpu_set_t processors = here.processors;
  int sharing_processors = 0;
  for (const std::string& bytes : bootstrap.allgather({reinterpret_cast<const char*>(&here), sizeof(here)})) {
    ProcessLocation there{};
    std::memcpy(&there, bytes.data(), sizeof(there));
    const auto [node, is_new] = node_numbers.try_emplace(there.host(), static_cast<int>(hosts.nodes.size()));
    if (is_new) {
      hosts.nodes.emplace_back();
      hosts.names.emplace_back(there.host_name.data());
    }
    hosts.nodes[node->second].push_back(static_cast<int>(hosts.node_of.size()));
    hosts.node_of.push_back(node->second);
    if (there.kernel != here.kernel) continue;
    ++sharing_processors;
    CPU_OR(&processors, &processors, &there.processors);
  }
  hosts.oversubscribed = sharing_processors > CPU_COUNT(&processors);
  hosts.any_oversubscribed =
      std::ranges::count(bootstrap.allgather(hosts.oversubscribed ? "yes" : ""), "yes") > 0;
  return hosts;
}

int Hosts::most_ranks() const {
  return static_cast<int>(std::ranges::max(nodes, {}, &std::vector<int>::size).size());
}

int Hosts::position(int rank) const {
  return static_cast<int>(std::ranges::lower_bound(neighbours(rank), rank) - neighbours(rank).begin());
}

}  // namespace collc

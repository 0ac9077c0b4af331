#include "compiler/topology/import/nccl_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/support/text.h"
#include "compiler/topology/import/nccl_rates.h"

namespace collc::importing {
namespace {

using pugi::xml_node;

constexpr int kMostCpus = 256;  // of one host
constexpr int kDeepestPci = 32;

bool is_nic_class(std::string_view code) { return code.starts_with("0x02"); }

/// Broadcom's switches show as two levels, with links between them that do not exist.
bool is_inside_switch(xml_node outer, xml_node inner) {
  const auto is = [](xml_node pci, std::string_view device, std::string_view subsystem) {
    return attribute(pci, "vendor") == "0x1000" && attribute(pci, "subsystem_vendor") == "0x1000" &&
           attribute(pci, "device") == device && attribute(pci, "subsystem_device").starts_with(subsystem);
  };
  return (is(outer, "0xc010", "0xa") && is(inner, "0xc010", "0xa")) ||
         (is(outer, "0xc030", "0x0") && is(inner, "0xc030", "0x1"));
}

/// Whether this is a part of the machine in a place where a reader of the tree would miss it.
bool is_misplaced(xml_node node) {
  const std::string_view name = node.name();
  const std::string_view parent = node.parent().name();
  if (name == "cpu") return parent != "system";
  if (name == "gpu") return parent != "pci";
  if (name == "net") return parent != "nic";
  if (name == "nic") return parent != "pci" && parent != "cpu";
  if (name == "nvlink" || name == "xgmi" || name == "c2c") return parent != "gpu";
  if (name != "pci") return false;
  const bool is_switch_and_device = node.child("pci") && (node.child("gpu") || node.child("nic"));
  return (parent != "pci" && parent != "cpu") || is_switch_and_device;
}

/// The <cpu> elements of each host. NCCL writes several hosts if NVLink joins them.
std::vector<std::vector<xml_node>> cpus_by_host(xml_node system) {
  std::vector<std::vector<xml_node>> hosts;
  std::map<std::string, std::size_t> by_hash;
  for (const xml_node cpu : system.children("cpu")) {
    const std::string hash = lower_case(attribute(cpu, "host_hash"));
    const std::size_t host = hash.empty() ? 0 : by_hash.emplace(hash, by_hash.size()).first->second;
    if (host == hosts.size()) hosts.emplace_back();
    hosts[host].push_back(cpu);
  }
  return hosts;
}

class NcclTreeReader {
 public:
  NcclTreeReader(ForeignFile& file, const NcclDocument& xml, LinkList& list)
      : file_(file), xml_(xml), list_(list) {}

  NcclTree read() {
    if (const xml_node stray = xml_.system().find_node(is_misplaced)) {
      xml_.refuse(stray, fmt::format("this <{}> is out of place; CPUs hold PCIe switches and devices, and a "
                                     "device holds a <gpu> with its links or a <nic> with its <net>s",
                                     stray.name()));
    }
    const std::vector<std::vector<xml_node>> hosts = cpus_by_host(xml_.system());
    for (const std::vector<xml_node>& cpus : hosts)
      read_host(cpus, hosts.size() > 1 ? fmt::format("tray{} ", host()) : "");
    return std::move(tree_);
  }

 private:
  int host() const { return static_cast<int>(tree_.first_cpus.size()); }

  void read_host(const std::vector<xml_node>& cpus, const std::string& prefix) {
    cpus_.clear();
    switches_.clear();
    peer_links_.clear();
    for (const xml_node cpu : cpus) read_cpu(cpu, prefix);
    join_peer_switches();
    tree_.first_cpus.push_back(cpus_[0]);
  }

  void join(xml_node at, const std::string& from, const std::string& to, double rate) {
    file_.add_link(xml_.line_of(at), list_, {from, to, kPcieLatency, rate});
  }

  void read_cpu(xml_node cpu, const std::string& prefix) {
    const int numa_node = xml_.integer(cpu, "numaid", -1);
    const std::string name = prefix + (numa_node < 0 ? "cpu" : fmt::format("cpu{}", numa_node));
    if (std::ranges::count(cpus_, name) == 0) add_cpu(cpu, name);
    for (const xml_node pci : cpu.children("pci")) read_pci(pci, name, name, 1);
    for (const xml_node nic : cpu.children("nic"))
      tree_.nics.push_back({{}, nic, host(), "", name, name, kLocalRate});
  }

  void add_cpu(xml_node cpu, const std::string& name) {
    if (cpus_.size() == kMostCpus) xml_.refuse(cpu, fmt::format("there are more than {} <cpu>", kMostCpus));
    const double rate = cpu_link_rate(attribute(cpu, "arch"), attribute(cpu, "vendor"),
                                      xml_.integer(cpu, "familyid", 0), xml_.integer(cpu, "modelid", 0));
    if (rate == kLocalRate && !cpus_.empty())
      file_.note("its CPUs are of an unknown kind, so the links between them are taken never to limit");
    for (const std::string& other : cpus_) join(cpu, other, name, rate);
    cpus_.push_back(name);
  }

  double pcie_rate(xml_node pci) {
    constexpr int kUsualLanes = 16;
    const std::optional<double> lane = pcie_lane_rate(attribute(pci, "link_speed"));
    const int lanes = xml_.integer(pci, "link_width", 0);
    if (!lane) file_.note("a PCIe link of unknown speed is taken to have 8 GT/s, as in NCCL");
    return (lanes > 0 ? lanes : kUsualLanes) * lane.value_or(kUsualLaneRate);
  }

  void read_pci(xml_node pci, const std::string& parent, const std::string& cpu, int depth) {
    if (depth > kDeepestPci)
      xml_.refuse(pci, fmt::format("<pci> nests deeper than the limit of {}", kDeepestPci));
    const std::string bus_id = xml_.bus_id(pci, "busid");
    const std::string_view code = attribute(pci, "class");
    if (pci.child("pci")) {
      const std::string& name = add_switch(pci, bus_id, parent);
      for (const xml_node link : pci.children("pcilink")) peer_links_.emplace_back(link, name);
      for (const xml_node child : pci.children("pci")) read_pci(child, name, cpu, depth + 1);
    } else if (pci.child("gpu") || (is_gpu_class(code) && !pci.child("nic"))) {
      tree_.gpus.push_back({pci, pci.child("gpu"), host(), bus_id, parent, cpu, pcie_rate(pci)});
    } else if (pci.child("nic") || is_nic_class(code)) {
      xml_node nic = pci.child("nic");
      do {
        tree_.nics.push_back({pci, nic, host(), bus_id, parent, cpu, pcie_rate(pci)});
      } while ((nic = nic.next_sibling("nic")));
    }
  }

  const std::string& add_switch(xml_node pci, const std::string& bus_id, const std::string& parent) {
    const auto [entry, is_new] = switches_.emplace(bus_id, parent);
    if (is_new && !is_inside_switch(pci.parent(), pci)) {
      entry->second = fmt::format("pci{}", real_switches_++);
      join(pci, parent, entry->second, pcie_rate(pci));
    }
    return entry->second;
  }

  /// A <pcilink> says that two switches are parts of one chip. Both of them list it.
  void join_peer_switches() {
    std::set<std::pair<std::string, std::string>> joined;
    for (const auto& [link, name] : peer_links_) {
      const auto peer = switches_.find(xml_.bus_id(link, "target"));
      if (peer == switches_.end() || peer->second == name) continue;
      if (joined.insert(std::minmax(name, peer->second)).second) join(link, name, peer->second, kLocalRate);
    }
  }

  ForeignFile& file_;
  const NcclDocument& xml_;
  LinkList& list_;
  NcclTree tree_;
  int real_switches_ = 0;

  // Of the host that is being read.
  std::vector<std::string> cpus_;
  std::map<std::string, std::string> switches_;               ///< names, by bus id
  std::vector<std::pair<xml_node, std::string>> peer_links_;  ///< with the switches that list them
};

}  // namespace

NcclTree read_nccl_tree(ForeignFile& file, const NcclDocument& xml, LinkList& list) {
  return NcclTreeReader(file, xml, list).read();
}

}  // namespace collc::importing

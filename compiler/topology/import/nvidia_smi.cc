// What `nvidia-smi topo -m` prints: for each pair of a host's GPUs and NICs, the best way between them.
//
//         GPU0  GPU1  NIC0  CPU Affinity
//   GPU0   X    NV4   PIX   0-15
#include <fmt/core.h>

#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <map>

#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/nccl_rates.h"
#include "compiler/topology/import/nccl_tree.h"

namespace collc::importing {
namespace {

constexpr std::size_t kMostSmiDevices = 256;
/// The most that one GPU has. A row with more counts the same links to a switch again and again.
constexpr int kMostNvLinks = 18;
/// The matrix has no rates. These are NCCL's for an A100, PCIe 4 with 16 lanes, and AMD's sockets.
constexpr double kUsualNvLinkRate = 20e9;
constexpr double kUsualPcieRate = 24e9;
constexpr double kUsualSocketRate = 16e9;

struct Way {
  enum class Kind : std::uint8_t { self, pcie_switch, cpu, other_cpu, nvlink };

  bool operator==(const Way&) const = default;

  Kind kind;
  int nvlinks = 0;
};

struct SmiDevice {
  bool is_gpu() const { return name.starts_with("gpu"); }

  std::string name;
  int line = 0;
  std::vector<Way> ways{};
  std::string_view processors{};
};

Way read_way(const ForeignFile& file, int line, std::string_view cell) {
  using enum Way::Kind;
  constexpr std::array<std::pair<std::string_view, Way::Kind>, 7> kWays{{{"x", self},
                                                                         {"pix", pcie_switch},
                                                                         {"pxb", pcie_switch},
                                                                         {"phb", cpu},
                                                                         {"node", cpu},
                                                                         {"sys", other_cpu},
                                                                         {"soc", other_cpu}}};
  const std::string word = lower_case(cell);
  for (const auto& [name, kind] : kWays) {
    if (word == name) return {kind};
  }
  if (word.starts_with("nv"))
    return {nvlink, file.integer(line, "the number of NVLinks", cell.substr(2), 1, 999)};
  file.refuse(line, cell.empty() ? "this row has fewer cells than there are devices"
                                 : fmt::format("{} is none of X, NV#, PIX, PXB, PHB, NODE and SYS; save what "
                                               "`nvidia-smi topo -m` prints",
                                               in_quotes(cell)));
}

std::vector<SmiDevice> read_matrix(const ForeignFile& file) {
  LineReader lines = file.lines();
  std::optional<Line> heading = lines.next();
  while (heading && !marks_nvidia_smi(heading->text)) heading = lines.next();
  std::vector<SmiDevice> devices;
  std::string_view names = heading.value().text;
  for (std::string name; !(name = lower_case(take_word(names))).empty() && name != "cpu" && name != "numa";) {
    if (devices.size() == kMostSmiDevices)
      file.refuse(heading->number, fmt::format("there are more than {} devices", kMostSmiDevices));
    if (std::ranges::count(devices, name, &SmiDevice::name) > 0)
      file.refuse(heading->number, in_quotes(name) + " is there twice");
    devices.push_back({file.name(heading->number, name)});
  }
  for (SmiDevice& device : devices) {
    const std::optional<Line> row = lines.next();
    std::string_view cells = row ? row->text : "";
    if (!equal_ignoring_case(take_word(cells), device.name))
      file.refuse(row ? row->number : 0,
                  fmt::format("the row of {} is missing; is the file cut short?", in_quotes(device.name)));
    device.line = row->number;
    while (device.ways.size() < devices.size())
      device.ways.push_back(read_way(file, device.line, take_word(cells)));
    device.processors = take_word(cells);
  }
  return devices;
}

class SmiWiring {
 public:
  explicit SmiWiring(ForeignFile& file) : file_(file), devices_(read_matrix(file)) {}

  LinkList lay_out() && {
    for_each_pair([&](std::size_t a, std::size_t b, Way way) {
      if (way != devices_[b].ways[a] || way.kind == Way::Kind::self)
        file_.refuse(
            devices_[b].line,
            fmt::format("the rows of {} and {} disagree on the way between them, or have an X for it",
                        in_quotes(devices_[a].name), in_quotes(devices_[b].name)));
    });
    for (const SmiDevice& device : devices_) {
      if (device.is_gpu()) list_.nodes.push_back(device.name);
    }
    list_.hosts = {list_.nodes};
    plug_into_pcie();
    join_gpus();
    for (const SmiDevice& device : devices_) {
      if (device.is_gpu()) continue;
      file_.add_link(device.line, list_, {device.name, "network", file_.missing_latency(), kUsualPcieRate});
      list_.outside = {"network"};
    }
    file_.note(fmt::format(
        "it has no rates, so PCIe links and NICs are taken to have {}, and the way between two CPUs {}",
        format_rate(kUsualPcieRate), format_rate(kUsualSocketRate)));
    return std::move(list_);
  }

 private:
  template <class Visit>
  void for_each_pair(Visit visit) const {
    for (std::size_t b = 0; b < devices_.size(); ++b) {
      for (std::size_t a = 0; a < b; ++a) visit(a, b, devices_[a].ways[b]);
    }
  }

  /// NVLink hides how two GPUs lie on PCIe. That then shows in their ways to NICs, and in their processors.
  void plug_into_pcie() {
    boost::disjoint_sets_with_storage<> of_switch(devices_.size());
    boost::disjoint_sets_with_storage<> of_cpu(devices_.size());
    for_each_pair([&](std::size_t a, std::size_t b, Way way) {
      if (way.kind == Way::Kind::pcie_switch) of_switch.union_set(a, b);
      if (way.kind == Way::Kind::nvlink ? devices_[a].processors == devices_[b].processors
                                        : way.kind <= Way::Kind::cpu)
        of_cpu.union_set(a, b);
    });
    std::vector<int> sharing(devices_.size());
    for (std::size_t device = 0; device < devices_.size(); ++device) ++sharing[of_switch.find_set(device)];
    std::map<std::size_t, std::string> cpus;
    std::map<std::size_t, std::string> switches;
    const auto join = [&](const std::string& from, const std::string& to, double rate) {
      file_.add_link(0, list_, {from, to, kPcieLatency, rate});
    };
    for (std::size_t device = 0; device < devices_.size(); ++device) {
      auto [parent, is_new] = cpus.emplace(of_cpu.find_set(device), fmt::format("cpu{}", cpus.size()));
      for (const auto& [other, name] : cpus) {
        if (is_new && other != parent->first) join(name, parent->second, kUsualSocketRate);
      }
      if (const std::size_t group = of_switch.find_set(device); sharing[group] > 1) {
        const std::string& cpu = parent->second;
        std::tie(parent, is_new) = switches.emplace(group, fmt::format("pci{}", switches.size()));
        if (is_new) join(cpu, parent->second, kUsualPcieRate);
      }
      join(parent->second, devices_[device].name, kUsualPcieRate);
    }
  }

  double nvlink_rate() {
    if (const std::optional<double> given = file_.use_bandwidth_option()) return *given;
    file_.note(fmt::format("one NVLink is taken to have {}; --bandwidth sets another",
                           format_rate(kUsualNvLinkRate)));
    return kUsualNvLinkRate;
  }

  void join_gpus() {
    std::vector<int> in_all(devices_.size());
    std::vector<int> most(devices_.size());
    for (std::size_t device = 0; device < devices_.size(); ++device) {
      for (const Way way : devices_[device].ways) {
        in_all[device] += way.nvlinks;
        most[device] = std::max(most[device], way.nvlinks);
      }
    }
    const auto join = [&](std::size_t device, const std::string& far_end, int links) {
      if (links > 0)
        file_.add_link(devices_[device].line, list_,
                       {devices_[device].name, far_end, kPcieLatency / 2, links * nvlink_rate()});
    };
    if (std::ranges::max(in_all) <= kMostNvLinks)
      return for_each_pair(
          [&](std::size_t a, std::size_t b, Way way) { join(a, devices_[b].name, way.nvlinks); });
    file_.note(
        "its GPUs have more NVLinks than could each go to a peer, so they are taken to go to a switch");
    for (std::size_t device = 0; device < devices_.size(); ++device) join(device, "nvswitch", most[device]);
  }

  ForeignFile& file_;
  std::vector<SmiDevice> devices_;
  LinkList list_;
};

}  // namespace

bool marks_nvidia_smi(std::string_view line) {
  if (!equal_ignoring_case(take_word(line), "GPU0")) return false;
  const std::string next = lower_case(take_word(line));
  return next == "cpu" || (!next.empty() && std::isalpha(static_cast<unsigned char>(next[0])) != 0 &&
                           is_digits(next.substr(next.size() - 1)));
}

LinkList read_nvidia_smi(ForeignFile& file) { return SmiWiring(file).lay_out(); }

}  // namespace collc::importing

// The skeleton of the hosts in NCCL's XML: their CPUs, the PCIe switches below those, and what is plugged in.
#pragma once

#include <string>
#include <vector>

#include "compiler/topology/import/nccl_document.h"

namespace collc::importing {

/// For each link of PCIe or between CPUs. The file has none; this is a round figure.
inline constexpr double kPcieLatency = 500e-9;

/// A GPU or a NIC.
struct NcclDevice {
  pugi::xml_node pci;      ///< empty for a NIC that is on no PCI bus
  pugi::xml_node element;  ///< its <gpu> or <nic>; empty if only its PCI class tells what it is
  int host;
  std::string bus_id;  ///< unique only within the host
  std::string parent;  ///< the switch or CPU above it
  std::string cpu;
  double rate;  ///< of the link to its parent
};

struct NcclTree {
  std::vector<std::string> first_cpus;  ///< by host
  std::vector<NcclDevice> gpus;
  std::vector<NcclDevice> nics;
};

/// Adds the links between CPUs and switches to `list`, but not those of the devices.
NcclTree read_nccl_tree(ForeignFile& file, const NcclDocument& xml, LinkList& list);

/// A PCI class, such as "0x030200". AMD's largest GPUs call themselves accelerators.
inline bool is_gpu_class(std::string_view code) {
  return code.starts_with("0x03") || code.starts_with("0x12");
}

}  // namespace collc::importing

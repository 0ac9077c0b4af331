// For each format: whether a line gives it away, and its reader.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/topology/import/foreign_file.h"
#include "compiler/topology/network.h"

namespace collc::importing {

bool marks_nccl_xml(std::string_view line);
LinkList read_nccl_xml(ForeignFile& file);

bool marks_ibnetdiscover(std::string_view line);
LinkList read_ibnetdiscover(ForeignFile& file);

bool marks_ib_ports(std::string_view line);
LinkList read_ib_ports(ForeignFile& file);

bool marks_nvidia_smi(std::string_view line);
LinkList read_nvidia_smi(ForeignFile& file);

bool marks_slurm_yaml(std::string_view line);
LinkList read_slurm_yaml(ForeignFile& file);

bool marks_slurm(std::string_view line);
LinkList read_slurm(ForeignFile& file);

bool marks_simai(std::string_view line);
LinkList read_simai(ForeignFile& file);

bool marks_astra_sim(std::string_view line);
LinkList read_astra_sim(ForeignFile& file);

/// For the formats that say only how many nodes a host has. The last may have fewer.
inline std::vector<std::vector<std::string>> consecutive_hosts(const std::vector<std::string>& nodes,
                                                               int each) {
  std::vector<std::vector<std::string>> hosts((nodes.size() + each - 1) / each);
  for (std::size_t node = 0; node < nodes.size(); ++node) hosts[node / each].push_back(nodes[node]);
  return hosts;
}

}  // namespace collc::importing

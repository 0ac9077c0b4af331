#include "compiler/topology/import/import.h"

#include <fmt/ranges.h>

#include <array>
#include <boost/pending/disjoint_sets.hpp>
#include <unordered_map>

#include "collc/error.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/import/formats.h"

namespace collc {
namespace importing {
namespace {

struct Format {
  std::string_view name;
  bool (*is_marked_by)(std::string_view line);
  LinkList (*read)(ForeignFile& file);
  std::string_view node;    ///< what its nodes are
  std::int64_t most_bytes;  ///< less where a parser builds a tree many times the size of the text
};

constexpr std::array<Format, 8> kFormats{{
    {"NCCL topology XML", marks_nccl_xml, read_nccl_xml, "GPU", 4 << 20},
    {"ibnetdiscover output", marks_ibnetdiscover, read_ibnetdiscover, "host", kLargestImportedFile},
    {"ibnetdiscover -p output", marks_ib_ports, read_ib_ports, "host", kLargestImportedFile},
    {"nvidia-smi topo -m output", marks_nvidia_smi, read_nvidia_smi, "GPU", 1 << 20},
    {"Slurm topology.yaml", marks_slurm_yaml, read_slurm_yaml, "host", 1 << 20},
    {"Slurm topology.conf", marks_slurm, read_slurm, "host", 16 << 20},
    {"SimAI link list", marks_simai, read_simai, "GPU", kLargestImportedFile},
    {"ASTRA-sim network YAML", marks_astra_sim, read_astra_sim, "NPU", 64 << 10},
}};

/// Only within a string of several lines can a line of TOML look foreign. A network file of ours that has
/// such a string opens it first, and one with a key of Slurm's has stated its format or topology by then.
bool marks_toml(std::string_view line) {
  if (line.find(R"(""")") != std::string_view::npos || line.find("'''") != std::string_view::npos)
    return true;
  const std::string_view key = trimmed(line.substr(0, line.find('=')));
  return key != line && (key == "format" || key == "topology");
}

/// The first line that gives anything away decides, since a prompt or a warning may come before it.
const Format* recognise(std::string_view text) {
  for (LineReader lines(text); const auto line = lines.next();) {
    for (const Format& format : kFormats) {
      if (format.is_marked_by(line->text)) return &format;
    }
    if (marks_toml(line->text)) break;
  }
  return nullptr;
}

/// Islands are no error: a site may have several fabrics, and a job may fit in the first.
void note_islands(ForeignFile& file, const LinkList& list) {
  std::unordered_map<std::string_view, std::size_t> numbers;
  const auto number = [&](std::string_view name) {
    return numbers.emplace(name, numbers.size()).first->second;
  };
  boost::disjoint_sets_with_storage<> islands(list.nodes.size() + 2 * list.links.size());
  for (const LinkList::Link& link : list.links) islands.union_set(number(link.from), number(link.to));
  const std::size_t first = islands.find_set(number(list.nodes[0]));
  for (const std::string& node : list.nodes) {
    if (islands.find_set(number(node)) == first) continue;
    return file.note(fmt::format("the network is in several parts: no path leads from {} to {}",
                                 in_quotes(list.nodes[0]), in_quotes(node)));
  }
}

LinkList read_as(const Format& format, ForeignFile& file) {
  if (std::ssize(file.text()) > format.most_bytes) {
    file.refuse(0, fmt::format("the file is larger than the limit of {} for {}",
                               format_size(static_cast<double>(format.most_bytes)), format.name));
  }
  LinkList list = format.read(file);
  if (list.nodes.empty()) file.refuse(0, fmt::format("this {} has no {}", format.name, format.node));
  if (list.nodes.size() > limits::kRanks) {
    file.refuse(0, fmt::format("its {} are above the limit of {}",
                               counted(std::ssize(list.nodes), format.node), with_commas(limits::kRanks)));
  }
  note_islands(file, list);
  return list;
}

}  // namespace
}  // namespace importing

void refuse_unknown_kind(const TextFile& file) {
  std::vector<std::string_view> names(importing::kFormats.size());
  std::ranges::transform(importing::kFormats, names.begin(), &importing::Format::name);
  throw UsageError(
      fmt::format("{}: error: this is no known kind of network file. Those are: collc's TOML, {}",
                  printable(file.name), fmt::join(names, ", ")));
}

std::optional<Network> import_network(const TextFile& file, const ImportOptions& options) {
  importing::ForeignFile foreign(file, options);
  const importing::Format* format = importing::recognise(foreign.text());
  if (format == nullptr) return std::nullopt;
  Network network{.name = file.name, .topology = read_as(*format, foreign)};
  network.reducing_switches = foreign.reducing_switches();
  foreign.deliver_notes();
  return network;
}

}  // namespace collc

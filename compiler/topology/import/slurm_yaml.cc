// Slurm's topology.yaml: a list of topologies, each a tree, a list of blocks, or something with no switches.
#include <fmt/ranges.h>

#include "compiler/support/text.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/slurm_wiring.h"
#include "compiler/topology/import/yaml_document.h"

namespace collc::importing {
namespace {

/// Keys may have any letter case. The result is undefined if there is none.
YAML::Node member_of(const YAML::Node& map, std::string_view key) {
  for (auto entry = map.begin(); map.IsMap() && entry != map.end(); ++entry) {
    if (equal_ignoring_case(entry->first.Scalar(), key)) return entry->second;
  }
  return YAML::Node(YAML::NodeType::Undefined);
}

std::string name_of_topology(const YAML::Node& topology) {
  return in_quotes(member_of(topology, "topology").Scalar());
}

YAML::Node choose_topology(ForeignFile& file, const YAML::Node& all) {
  if (!all.IsSequence() || all.size() == 0) file.refuse(0, "it must be a list of topologies");
  const auto marked = std::find_if(all.begin(), all.end(), [](const YAML::Node& topology) {
    return equal_ignoring_case(member_of(topology, "cluster_default").Scalar(), "true");
  });
  const YAML::Node chosen = marked != all.end() ? *marked : all[0];
  if (all.size() > 1) {
    file.note(fmt::format("of its {} topologies, only {} is read, as the {}", all.size(),
                          name_of_topology(chosen), marked != all.end() ? "cluster_default" : "first"));
  }
  return chosen;
}

/// Slurm takes a hostlist, and people also write a list of those.
std::vector<std::string> names_at(const ForeignFile& file, const YAML::Node& value) {
  if (!value || value.IsNull()) return {};
  std::string hostlist = value.Scalar();
  for (const YAML::Node& part : value) {
    if (!value.IsSequence() || !part.IsScalar())
      file.refuse(line_of(value), "names must be a hostlist, such as n[1-4]");
    if (hostlist.size() > file.text().size()) file.refuse(line_of(value), "aliases make this list too long");
    hostlist += (hostlist.empty() ? "" : ",") + part.Scalar();
  }
  return names_in_hostlist(file, line_of(value), hostlist);
}

SlurmSwitch read_yaml_switch(const ForeignFile& file, const YAML::Node& entry, bool is_block) {
  const std::vector<std::string> keys = is_block ? std::vector<std::string>{"block", "nodes"}
                                                 : std::vector<std::string>{"switch", "nodes", "children"};
  for (auto field = entry.begin(); entry.IsMap() && field != entry.end(); ++field) {
    const std::string key = field->first.Scalar();
    if (std::ranges::count(keys, lower_case(key)) > 0) continue;
    file.refuse(line_of(field->first), fmt::format("{} is none of the keys {}{}", in_quotes(key),
                                                   fmt::join(keys, ", "), did_you_mean(key, keys)));
  }
  const YAML::Node name = member_of(entry, keys[0]);
  if (!name.IsScalar())
    file.refuse(line_of(entry), fmt::format("this entry needs a name, as in \"- {}: a\"", keys[0]));
  return {line_of(entry), file.name(line_of(entry), name.Scalar()), is_block,
          names_at(file, member_of(entry, "nodes")), names_at(file, member_of(entry, "children"))};
}

}  // namespace

bool marks_slurm_yaml(std::string_view line) {
  const std::string key = line.starts_with("- ") ? yaml_key(trimmed(line.substr(1))) : "";
  return key == "topology" || key == "cluster_default" || key == "tree" || key == "block" || key == "flat";
}

LinkList read_slurm_yaml(ForeignFile& file) {
  const YAML::Node topology = choose_topology(file, parse_yaml(file, marks_slurm_yaml));
  const bool has_blocks = member_of(topology, "block").IsDefined();
  const YAML::Node entries = has_blocks ? member_of(member_of(topology, "block"), "blocks")
                                        : member_of(member_of(topology, "tree"), "switches");
  if (!entries.IsSequence()) {
    file.refuse(
        line_of(topology),
        fmt::format(
            "the topology {} has neither a tree with switches nor a block with blocks; no other kind is read",
            name_of_topology(topology)));
  }
  SlurmSwitches switches(file);
  for (const YAML::Node& entry : entries) switches.add(read_yaml_switch(file, entry, has_blocks));
  return switches.wire_up();
}

}  // namespace collc::importing

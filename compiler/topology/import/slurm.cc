// Slurm's topology.conf for the tree and block plugins, and what `scontrol show topology` prints for them.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "collc/error.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "compiler/topology/import/formats.h"
#include "compiler/topology/import/hostlist.h"

namespace collc::importing {
namespace {

/// A block is taken to be a switch.
struct SlurmSwitch {
  int line = 0;
  std::string name{};
  bool is_block = false;
  std::vector<std::string> nodes{};
  std::vector<std::string> switches{};
  std::optional<double> rate{};   ///< a LinkSpeed with a unit
  std::optional<double> speed{};  ///< one without
};

/// By key, in lower case.
using Parameters = std::map<std::string, std::string_view>;

/// The key in lower case, if `text` starts with "Key=".
std::optional<std::string> first_key(std::string_view text) {
  const std::string_view key = text.substr(0, std::ranges::find_if_not(text, is_word_part) - text.begin());
  if (key.empty() || !trimmed(text.substr(key.size())).starts_with('=')) return std::nullopt;
  return lower_case(key);
}

/// A line that ends in a backslash goes on in the next.
std::string continued(std::string_view first, LineReader& lines) {
  std::string whole;
  for (std::string_view part = without_comment(first);;) {
    whole += part;
    if (!part.ends_with('\\')) return whole;
    whole.pop_back();
    const std::optional<Line> line = lines.next();
    part = line ? without_comment(line->text) : "";
    if (first_key(part) && !whole.empty() && !whole.ends_with(',')) whole += ' ';
  }
}

Parameters split_parameters(const ForeignFile& file, int line, std::string_view text) {
  // The last four are scontrol's.
  static const std::vector<std::string> kKeys{"switchname", "switches",       "nodes", "linkspeed",
                                              "blockname",  "blocksizes",     "level", "blockindex",
                                              "blocksize",  "aggregatedblock"};
  Parameters parameters;
  while (!(text = trimmed(text)).empty()) {
    const std::optional<std::string> key = first_key(text);
    if (!key) file.refuse(line, fmt::format("{} is not of the form Key=value", in_quotes(text)));
    const std::string spelling = in_quotes(trimmed(take_until(text, '=')));
    if (std::ranges::count(kKeys, *key) == 0) {
      file.refuse(line, fmt::format("{} is no key of a tree or block topology{}", spelling,
                                    did_you_mean(*key, kKeys)));
    }
    std::optional<std::string_view> value = take_enclosed(text, '"', '"');
    if (!value) value = first_key(text) ? "" : take_word(text);
    if (value->find('=') != std::string_view::npos)
      file.refuse(line, fmt::format("the value {} runs into the next key", in_quotes(*value)));
    if (!parameters.emplace(*key, *value).second)
      file.refuse(line, fmt::format("{} is there twice", spelling));
  }
  return parameters;
}

void read_link_speed(const ForeignFile& file, std::string_view text, SlurmSwitch& into) {
  if (const std::optional<double> speed = parse_number(text); speed && *speed >= 0) {
    if (*speed > 0) into.speed = speed;
    return;
  }
  try {
    into.rate = parse_rate(text);
  } catch (const UsageError&) {
    file.refuse(into.line,
                fmt::format("LinkSpeed is {}, which is neither a number nor a rate such as 100Gbit",
                            in_quotes(text)));
  }
}

std::vector<std::string> distinct(std::vector<std::string> names) {
  std::ranges::sort(names, naturally_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

SlurmSwitch read_switch(const ForeignFile& file, int line, Parameters parameters) {
  SlurmSwitch result{.line = line, .is_block = parameters.contains("blockname")};
  if (result.is_block == parameters.contains("switchname"))
    file.refuse(line, "a line needs either SwitchName or BlockName");
  result.name = file.name(line, parameters[result.is_block ? "blockname" : "switchname"]);
  const auto names = [&](const std::string& key) {
    return distinct(expand_hostlist(file, line, parameters[key] == "(null)" ? "" : parameters[key]));
  };
  result.switches = names("switches");
  // scontrol, which prints a Level, lists with each switch all the nodes below it.
  if (result.switches.empty() || !parameters.contains("level")) result.nodes = names("nodes");
  // It also prints LinkSpeed=1 for a switch that has none.
  const bool is_default = parameters.contains("level") && parameters["linkspeed"] == "1";
  if (!is_default && !parameters["linkspeed"].empty()) read_link_speed(file, parameters["linkspeed"], result);
  return result;
}

/// A prompt or a warning, as opposed to a damaged first line.
bool is_preamble(std::string_view line) {
  const std::string text = lower_case(line);
  return !first_key(text) && !text.starts_with("include ") && text.find("nodes=") == std::string::npos &&
         text.find("switches=") == std::string::npos;
}

std::vector<SlurmSwitch> read_switches(const ForeignFile& file) {
  std::vector<SlurmSwitch> switches;
  std::size_t names = 0;
  for (LineReader lines = file.lines(); const auto line = lines.next();) {
    if (switches.empty() && is_preamble(line->text)) continue;
    const std::string text = continued(line->text, lines);
    if (lower_case(text).starts_with("include "))
      file.refuse(line->number, "Include is not followed; save what `scontrol show topology` prints instead");
    const Parameters parameters = split_parameters(file, line->number, text);
    const bool only_groups_blocks = parameters.contains("aggregatedblock") ||
                                    (parameters.contains("blocksizes") && parameters.size() == 1);
    if (only_groups_blocks) continue;
    const SlurmSwitch& added = switches.emplace_back(read_switch(file, line->number, parameters));
    if ((names += 1 + added.nodes.size() + added.switches.size()) > kMostLinks)
      file.refuse(line->number,
                  fmt::format("there are more names than the limit of {}", with_commas(kMostLinks)));
  }
  return switches;
}

class SlurmWiring {
 public:
  SlurmWiring(ForeignFile& file, const std::vector<SlurmSwitch>& switches)
      : file_(file), switches_(switches) {
    for (const SlurmSwitch& each : switches) {
      if (!branches_.emplace(each.name, Branch{&each}).second)
        file.refuse(each.line, fmt::format("{} is defined twice", in_quotes(each.name)));
      hosts_.insert(each.nodes.begin(), each.nodes.end());
      if (each.speed && !each.nodes.empty())
        host_speed_ = std::min(*each.speed, host_speed_.value_or(kUnlimited));
    }
  }

  LinkList lay_out() {
    list_.nodes.assign(hosts_.begin(), hosts_.end());
    std::ranges::sort(list_.nodes, naturally_less);
    count_parents();
    for (const SlurmSwitch* each : children_first()) join_children(*each);
    return std::move(list_);
  }

 private:
  struct Branch {
    const SlurmSwitch* definition;
    int parents = 0;
    double rate_below = 0;  ///< of all the links to its children
  };

  void count_parents() {
    for (const SlurmSwitch& parent : switches_) {
      for (const std::string& child : parent.switches) {
        const auto branch = branches_.find(child);
        if (branch == branches_.end()) {
          file_.refuse(parent.line,
                       fmt::format("Switches has {}, which no SwitchName defines", in_quotes(child)));
        }
        ++branch->second.parents;
      }
    }
  }

  std::vector<const SlurmSwitch*> children_first() const {
    std::vector<const SlurmSwitch*> order;
    std::map<std::string_view, int> parents_seen;
    for (const SlurmSwitch& each : switches_) {
      if (branches_.at(each.name).parents == 0) order.push_back(&each);
    }
    std::ranges::reverse(order);
    for (std::size_t next = 0; next < order.size(); ++next) {
      const std::vector<std::string>& children = order[next]->switches;
      std::for_each(children.rbegin(), children.rend(), [&](const std::string& child) {
        const Branch& branch = branches_.at(child);
        if (++parents_seen[child] == branch.parents) order.push_back(branch.definition);
      });
    }
    for (const SlurmSwitch& each : switches_) {
      if (parents_seen[each.name] < branches_.at(each.name).parents)
        file_.refuse(each.line, fmt::format("the switches above {} form a loop", in_quotes(each.name)));
    }
    std::ranges::reverse(order);
    return order;
  }

  /// Slurm keeps the names of hosts and of switches apart. No host's name has a blank.
  std::string vertex(const std::string& name) const {
    return hosts_.contains(name) ? "switch " + name : name;
  }

  double cable_rate(const SlurmSwitch& parent) {
    return file_.missing_bandwidth(
        parent.line, parent.speed
                         ? fmt::format("LinkSpeed={:g} has no unit, and Slurm defines none", *parent.speed)
                         : fmt::format("nothing says how fast the links of {} are", in_quotes(parent.name)));
  }

  /// Of each link below the switch, if its LinkSpeed tells.
  std::optional<double> stated_rate(const SlurmSwitch& parent) {
    if (!parent.speed) return parent.rate;
    if (!host_speed_) {
      file_.note("LinkSpeed is ignored, since no switch with Nodes has one to compare it with");
      return std::nullopt;
    }
    if (parent.speed != host_speed_) {
      file_.note(fmt::format("--bandwidth stands for LinkSpeed={:g}, and other speeds are in proportion",
                             *host_speed_));
    }
    return cable_rate(parent) * (*parent.speed / *host_speed_);
  }

  void join_children(const SlurmSwitch& parent) {
    if (parent.nodes.empty() && parent.switches.empty()) return;
    const std::optional<double> stated = stated_rate(parent);
    const auto join = [&](const std::string& other, double rate) {
      file_.add_link(parent.line, list_, {other, vertex(parent.name), file_.missing_latency(), rate});
    };
    double& rate_below = branches_.at(parent.name).rate_below;
    const auto join_child = [&](const std::string& child, double rate) {
      join(child, rate);
      rate_below += rate;
    };
    for (const std::string& node : parent.nodes) join_child(node, stated ? *stated : cable_rate(parent));
    for (const std::string& name : parent.switches) {
      const Branch& child = branches_.at(name);
      if (stated) {
        join_child(vertex(name), *stated);
      } else if (child.rate_below > 0) {
        // The file does not count cables, and a single one would be a bottleneck that it never stated.
        join_child(vertex(name), child.rate_below / child.parents);
        file_.note("with no LinkSpeed above it, a switch's uplinks are taken to match all its downlinks");
      }
    }
    if (parent.is_block && switches_.size() > 1) {
      join("all blocks", rate_below);
      file_.note("each block is taken to be a switch, joined to the others at the rate of all its hosts");
    }
  }

  ForeignFile& file_;
  const std::vector<SlurmSwitch>& switches_;
  std::set<std::string> hosts_;
  std::map<std::string, Branch> branches_;  ///< by name
  std::optional<double> host_speed_;        ///< the least LinkSpeed of a switch with hosts
  LinkList list_;
};

}  // namespace

bool marks_slurm(std::string_view line) {
  const std::optional<std::string> key = first_key(line);
  return key == "switchname" || key == "blockname" || key == "ringname";
}

LinkList read_slurm(ForeignFile& file) { return SlurmWiring(file, read_switches(file)).lay_out(); }

}  // namespace collc::importing

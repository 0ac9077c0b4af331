#include "compiler/topology/import/slurm_wiring.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/support/text.h"
#include "compiler/topology/import/hostlist.h"

namespace collc::importing {
namespace {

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

std::vector<std::string> names_in_hostlist(const ForeignFile& file, int line, std::string_view hostlist) {
  std::vector<std::string> names = expand_hostlist(file, line, hostlist);
  std::ranges::sort(names, naturally_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

void SlurmSwitches::add(SlurmSwitch added) {
  if ((names_ += 1 + added.nodes.size() + added.switches.size()) > kMostLinks)
    file_.refuse(added.line,
                 fmt::format("there are more names than the limit of {}", with_commas(kMostLinks)));
  switches_.push_back(std::move(added));
}

LinkList SlurmSwitches::wire_up() const { return SlurmWiring(file_, switches_).lay_out(); }

}  // namespace collc::importing

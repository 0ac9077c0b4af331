#include "compiler/language/rank_tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/language/datum.h"
#include "compiler/support/text.h"

namespace collc {

RankTree::RankTree(const std::vector<int>& group, const std::vector<int>& parents) {
  if (group.size() != parents.size()) {
    throw ProgramFault(fmt::format("a tree of {} needs as many parents, but has {}",
                                   counted(std::ssize(group), "rank"), parents.size()));
  }
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (!nodes_.emplace(group[i], Node{parents[i]}).second) {
      throw ProgramFault(fmt::format("rank {} is in the tree twice", group[i]));
    }
    if (parents[i] == group[i]) top_down_.push_back(group[i]);
  }
  if (top_down_.size() != 1) {
    throw ProgramFault(fmt::format("a tree needs one root, which is its own parent, but has {}",
                                   top_down_.empty() ? "none" : "ranks " + listed(top_down_)));
  }
  for (const int rank : group) {
    if (!nodes_.contains(parent(rank))) {
      throw ProgramFault(
          fmt::format("the parent of rank {} is {}, which is not in the group", rank, parent(rank)));
    }
    if (rank != root()) nodes_.at(parent(rank)).children.push_back(rank);
  }

  const std::vector<int> reached = subtree(root());
  if (reached.size() != group.size()) {
    throw ProgramFault(fmt::format("the parents form a cycle: only {} of {} lead to the root", reached.size(),
                                   counted(std::ssize(group), "rank")));
  }
  for (std::size_t i = reached.size() - 1; i > 0; --i)
    nodes_.at(parent(reached[i])).size += node(reached[i]).size;
  for (std::size_t next = 0; next < top_down_.size(); ++next) {
    const std::vector<int>& below = children(top_down_[next]);
    const auto first = top_down_.insert(top_down_.end(), below.begin(), below.end());
    std::stable_sort(first, top_down_.end(), [&](int a, int b) { return node(a).size > node(b).size; });
  }
}

const RankTree::Node& RankTree::node(int rank) const {
  const auto found = nodes_.find(rank);
  if (found == nodes_.end()) throw ProgramFault(fmt::format("rank {} is not in the tree", rank));
  return found->second;
}

std::vector<int> RankTree::subtree(int rank) const {
  std::vector<int> members;
  for (std::vector<int> pending{rank}; !pending.empty();) {
    members.push_back(pending.back());
    pending.pop_back();
    const std::vector<int>& below = children(members.back());
    pending.insert(pending.end(), below.rbegin(), below.rend());
  }
  return members;
}

}  // namespace collc

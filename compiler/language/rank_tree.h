#pragma once

#include <unordered_map>
#include <vector>

namespace collc {

/// A tree whose nodes are ranks. Asking about a rank that is no member is a ProgramFault.
class RankTree {
 public:
  /// `parents[i]` is the parent of `group[i]`. The root is its own parent.
  RankTree(const std::vector<int>& group, const std::vector<int>& parents);

  int root() const { return top_down_[0]; }
  int parent(int rank) const { return node(rank).parent; }
  /// In the order of the group.
  const std::vector<int>& children(int rank) const { return node(rank).children; }
  /// The rank, then the subtree of each child.
  std::vector<int> subtree(int rank) const;
  /// Level by level. Of siblings, the one with the larger subtree comes first, since it has more to do.
  const std::vector<int>& top_down() const { return top_down_; }

 private:
  struct Node {
    int parent;
    int size = 1;
    std::vector<int> children{};
  };

  const Node& node(int rank) const;

  std::unordered_map<int, Node> nodes_;
  std::vector<int> top_down_;
};

}  // namespace collc

// A collective on many ranks, put together from built-in algorithms on small groups of them. Each rank works
// out, lowers and verifies only its own part. docs/scale.md describes the structures, and why the whole is
// right.
#pragma once

#include <string>
#include <vector>

#include "compiler/compose/job_layout.h"
#include "compiler/schedule/schedule.h"

namespace collc {

/// No phase has more ranks.
inline constexpr int kLargestGroup = 32;

/// A built-in algorithm.
struct GroupAlgorithm {
  /// `variant` is such as "ring" or "knomial:radix=4".
  GroupAlgorithm(CollectiveKind its_kind, std::string_view its_variant)
      : kind(its_kind), variant(its_variant), name(std::string(name_of(kind)) + "/" + variant) {}

  CollectiveKind kind;
  std::string variant;
  std::string name;
};

struct Recipe {
  enum class Structure : std::uint8_t {
    tree,       ///< groups have leaders, which form further groups
    chain,      ///< each group's last rank is the next one's first
    star,       ///< the root is in every group
    two_sides,  ///< a binary tree on each side of the root
    rails,      ///< a group shares its data out, and those with the same share form further groups
    butterfly,  ///< groups meet on rails, but every share is all the data
    pairs,      ///< every two ranks
  };

  std::string name;
  Structure structure;
  GroupAlgorithm algorithm;  ///< what a group runs
  /// For an allreduce or a barrier, on rails or in a tree: what a group runs on the way back.
  std::optional<GroupAlgorithm> return_algorithm{};
  bool keeps_rank_order = false;  ///< even if that takes no account of hosts
  /// Whether groups within a host exchange their data directly, in place of those algorithms. What goes to
  /// several of their ranks is then written once. A reduce is no such exchange: its leader would do all the
  /// work.
  bool is_flat_in_hosts = false;
  bool is_pipelined = false;  ///< its algorithms are rings, which send one share at a time to one peer
};

/// What all ranks' parts keep to. Each rank finds the same without seeing the others.
struct PartBounds {
  int longest_message = 1;  ///< in chunks
  int scratch_chunks = 0;   ///< roughly; it only sizes the slices
  int send_queues = 1;
  int queues_per_peer = 1;
  bool in_rank_order = false;
  bool relays_blocks = false;
  std::uint64_t hash = 0;
};

struct VerifiedPart {
  Schedule schedule;  ///< the other ranks have no steps
  PartBounds bounds;
};

struct PartOptions {
  CollectiveKind kind;
  const JobLayout& layout;
  int ranks;
  int rank;
  int root = 0;
  Placement placement = Placement::out_of_place;
};

class GroupFlows;

VerifiedPart compose(const Recipe& recipe, const PartOptions& options, GroupFlows& flows);

}  // namespace collc

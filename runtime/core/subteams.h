// Teams of some of another's ranks. They have its options, and may outlive it.
#pragma once

#include "runtime/core/team.h"

namespace collc {

/// Of these ranks, in this order. It sends nothing: they must agree on a `name` that no other subteam has.
Team::Owner subteam(Team& parent, std::span<const int> ranks, std::uint64_t name);

/// Collective. Of the ranks with this colour, in order of their keys and then of their old ranks.
Team::Owner split(Team& parent, int color, int key);

struct Survivors {
  std::vector<int> ranks;
  std::vector<int> absent;
  std::uint64_t name;  ///< for their subteam
};

/// All ranks that go on call it, and get the same; the team may have failed. A rank is absent if any of them
/// has `excluded` it, if the team's error says so, if it is lost or has left, or if it does not come within
/// the time-out. Throws RunError on a rank that finds itself among those.
Survivors agree_on_survivors(Team& team, std::span<const int> excluded);
/// The subteam of those survivors.
Team::Owner shrink(Team& parent, std::span<const int> excluded);

}  // namespace collc

#pragma once

#include <functional>

#include "compiler/verify/verify.h"
#include "runtime/engine/plan.h"

namespace collc {

/// What one rank keeps of a whole schedule.
struct RankSchedule {
  /// Unless it `verifies`, the parts have only the header. Throws ScheduleError.
  static std::vector<RankSchedule> split(Schedule schedule, std::span<const int> ranks, bool verifies);
  /// For another process of the same build. A declared collective cannot be packed.
  std::string pack();
  static RankSchedule unpack(std::string_view bytes);

  Collective collective() const;
  /// With `mixes_placements`, it fits the plans of ranks that have the other placement.
  Plan plan(Placement placement, bool uneven, bool mixes_placements = false) const;

  Schedule header{};  ///< it has no ranks, and the contents of only this one
  int ranks = 0;
  int rank = 0;
  Rank part{};
  std::uint64_t hash = 0;
  bool reduces = false;
  std::array<std::array<PlanShape, 2>, 2> shapes{};  ///< by placement, and for even and uneven calls
};

/// The ranks of one host, which share the work of reading, compiling and verifying.
struct HostGroup {
  int rank;
  std::vector<int> ranks;  ///< just the one, where that work is small
  std::uint64_t id = 0;    ///< the same for these, and for no other job

  /// The first rank to ask for a key calls `load`, verifies the schedule if it `is_wanted`, and hands out the
  /// parts. No rank waits for one that has not asked yet. An error is not handed on, so each rank meets it
  /// for itself.
  RankSchedule share(std::uint64_t key, const std::function<Schedule()>& load,
                     const std::function<bool(const Schedule&)>& is_wanted = nullptr) const;
};

}  // namespace collc

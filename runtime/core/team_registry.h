#pragma once

#include <unordered_map>

#include "runtime/core/departure.h"

namespace collc {

class Team;

/// Takes control messages to their teams. Ranks make and destroy teams at different times, so a message may
/// also come before its team, or after it.
class TeamRegistry {
 public:
  /// The team then gets what has come for it already.
  void add(MemberId member, Team& team);
  void remove(const Departure& departure);
  bool have_process(ProcessId process) const;
  std::vector<Team*> all() const;
  /// With its ranks, if the team is still here.
  std::string name_of(std::uint64_t team) const;
  void deliver(Peer& from, const Process* sender, ControlMessage message);

 private:
  std::unordered_map<MemberId, Team*> teams_;
  std::deque<Departure> departures_;  ///< the latest
  std::deque<ControlMessage> early_;  ///< the latest for members that are not known
};

}  // namespace collc

#pragma once

#include <unordered_map>

#include "runtime/core/failure_detector.h"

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
  void deliver(const Posted& posted);

 private:
  std::unordered_map<MemberId, Team*> teams_;
  std::deque<Departure> departures_;  ///< the latest
  std::deque<ControlMessage> early_;  ///< the latest for members that are not known
};

}  // namespace collc

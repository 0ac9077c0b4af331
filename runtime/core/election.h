// How the survivors of a team agree on who is absent, although further ranks may be lost meanwhile.
//
// The lowest rank that is not known to be absent leads. Everybody sends it the ranks that they miss, and it
// sends back all of those once every other rank has voted or is absent. If the leader is lost, the next one
// asks again. Whoever has the old leader's decision replies with that, also after it has gone on, and whoever
// votes again will no longer take it. So all who go on have the same.
#pragma once

#include <set>

#include "runtime/core/control_message.h"
#include "runtime/core/lru_cache.h"

namespace collc {

/// A process's latest elections, since messages may come before it joins one, and after.
class BallotBox {
 public:
  struct Mail {
    std::map<int, ControlMessage> unread;  ///< the weightiest from each rank
    std::optional<ControlMessage> decision;
  };

  Mail& of(std::uint64_t election);
  void receive(Peer& from, const ControlMessage& message);

 private:
  LruCache<std::uint64_t, Mail> elections_{64};
};

/// One rank's part. It knows nothing of transports or clocks.
class Election {
 public:
  class Ranks {
   public:
    virtual void send(int rank, const ControlMessage& message) = 0;
    /// Whether it is known to have died or left.
    virtual bool is_gone(int rank) = 0;

   protected:
    ~Ranks() = default;
  };
  struct Terms {
    std::uint64_t id;
    int rank;
    int size;
    double timeout;  ///< after which a silent rank is absent; 0 is none
  };

  /// The references must outlive it.
  Election(const Terms& terms, std::set<int> absent, BallotBox& box, Ranks& ranks);

  /// For when `seconds` more have passed. The absent ranks, once they are decided; this one may be among
  /// them.
  std::optional<std::set<int>> advance(double seconds);

 private:
  struct Partner {
    bool has_voted = false;
    double silent = 0;  ///< seconds since its last vote
    double gone = 0;    ///< seconds since it was found dead
    double until_next_vote = 0;
  };

  ControlMessage message(ControlMessage::Kind kind) const;
  bool read_mail();
  int leader() const;
  void watch(int rank, double seconds);
  std::set<int> decide();

  Terms terms_;
  std::set<int> absent_;
  BallotBox& box_;
  Ranks& ranks_;
  std::map<int, Partner> partners_;
  double elapsed_ = 0;
};

}  // namespace collc

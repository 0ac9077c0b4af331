// Makes sure that a team's collectives end: it finds lost and silent peers, and ranks that are in different
// calls. None of this costs anything until a call has stalled.
#pragma once

#include "runtime/core/departure.h"
#include "runtime/core/inquest.h"

namespace collc {

class FailureDetector {
 public:
  /// The arguments must outlive it.
  FailureDetector(const Membership& team, QueuePool& queues) : team_(team), queues_(queues) {}

  std::uint64_t next_call() const { return history_.calls; }
  void begin_call(CallSignature signature) { history_.add(signature); }

  /// A probe, an answer or a goodbye. Throws if it is bad news.
  void receive(const ControlMessage& message);
  /// For a call that has made no progress for `stalled` seconds. Throws if it never will. A `timeout` of 0 is
  /// none.
  void inspect(double stalled, double timeout, const std::function<std::set<int>()>& awaited,
               const std::function<Standing()>& standing);

  /// Why it will send no more, if that is known: the first line of an error.
  std::optional<std::string> absence_of(int peer);

  /// It waits for nobody. `failed` is whether our last call never ended.
  Departure departure(bool failed) const;
  Departure say_goodbye(bool failed);

 private:
  struct PeerState {
    double probed_at = 0;
    bool answered = true;
    std::uint64_t passed_call = 0;  ///< that it has once said was long over for it
    bool was_lost = false;          ///< at the last look
    std::optional<ControlMessage> goodbye{};
  };

  void answer(int peer, const CallHistory& theirs);
  void note_answer(int peer, std::string_view body);
  void look_for_goodbye(int peer);
  void check_those_who_left() const;
  void check_loss(int peer);
  void probe(int peer, double interval);

  const Membership& team_;
  QueuePool& queues_;
  CallHistory history_;
  std::map<int, PeerState> peers_;
  double looked_at_ = 0;
  Inquest inquest_{Traffic::collectives};
};

}  // namespace collc

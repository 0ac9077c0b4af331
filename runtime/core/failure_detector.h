// Makes sure that a team's calls end: it finds lost and silent peers, and ranks that are in different calls,
// and tells every rank. None of this costs anything until a call has stalled.
#pragma once

#include <functional>

#include "runtime/core/control_message.h"
#include "runtime/core/queue_pool.h"
#include "runtime/engine/executor.h"

namespace collc {

/// What the process remembers of a member that has left, to answer for it.
struct Departure {
  ControlMessage goodbye_to(MemberId receiver) const;
  /// Nobody waits in a last call that disagrees, so no call can throw. It is printed instead.
  void warn_if_it_contradicts(const ControlMessage& goodbye) const;

  MemberId member;
  int rank;
  CallHistory history;
  bool failed;
};

class FailureDetector {
 public:
  using Waits = std::vector<Executor::Wait>;

  /// The arguments must outlive it.
  FailureDetector(const Membership& team, QueuePool& queues) : team_(team), queues_(queues) {}

  std::uint64_t next_call() const { return history_.calls; }
  void begin_call(CallSignature signature) { history_.add(signature); }

  /// Throws if the message is bad news.
  void receive(const ControlMessage& message);
  /// For a call that has made no progress for `stalled` seconds. Throws if it never will. A `timeout` of 0 is
  /// none.
  void inspect(double stalled, double timeout, const std::function<Waits()>& waits);

  /// Tells the others of an error, found here or heard of.
  void spread_failure(std::string packed_error);
  bool has_heard_of_failure() const { return first_to_fail_.has_value(); }
  /// Whether this is the lowest rank known to have found the error itself.
  bool is_first_to_fail() const { return first_to_fail_ == team_.rank; }
  bool is_suspect(int peer);
  /// Why it will send no more, if that is known.
  std::optional<std::string> absence_of(int peer);

  /// It waits for nobody. `failed` is whether our last call never ended.
  Departure departure(bool failed) const { return {team_.member(team_.rank), team_.rank, history_, failed}; }
  Departure say_goodbye(bool failed);

 private:
  struct PeerState {
    double probed_at = 0;
    bool answered = true;
    std::uint64_t passed_call = 0;  ///< that it has once said was long over for it
    bool was_lost = false;          ///< at the last look
    std::optional<ControlMessage> goodbye{};
  };

  void post(int peer, ControlMessage::Kind kind, std::string body = "");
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
  std::optional<int> first_to_fail_;
  std::string packed_error_;  ///< once it is spread
};

}  // namespace collc

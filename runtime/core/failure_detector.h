// Makes sure that a run ends: it finds lost and silent peers, and ranks that are in different calls,
// and tells every rank. None of this costs anything until a call has stalled.
#pragma once

#include <array>
#include <optional>

#include "runtime/engine/executor.h"
#include "runtime/transport/ucx/endpoint_table.h"

namespace collc {

class FailureDetector {
 public:
  using Waits = std::vector<Executor::Wait>;

  /// A `timeout` of 0 seconds is none.
  FailureDetector(EndpointTable& peers, double timeout)
      : peers_(peers), timeout_(timeout), states_(peers.size()) {}

  std::uint64_t next_call() const { return calls_; }
  void begin_call(CallSignature signature) { history_[calls_++ % history_.size()] = signature; }

  /// Throws if the message is bad news.
  void receive(const Envelope& envelope, const ucx::Arrival& arrival);
  /// For a call that has made no progress for `stalled` seconds. Throws if it never will.
  void inspect(double stalled, const std::function<Waits()>& waits);

  /// Tells the others of an error, which is the one being handled.
  /// Returns whether this is the rank to report it.
  bool spread_failure(const std::string& packed_error);
  /// True once no peer will send us anything more. Call it until then.
  bool say_goodbye();

  bool has_heard_of_failure() const { return first_to_fail_.has_value(); }
  bool is_suspect(int peer) const { return !states_[peer].answered || peers_.status(peer) != UCS_OK; }
  /// Barrier messages from that peer so far.
  std::uint64_t barriers_from(int peer) const { return states_[peer].barriers; }

 private:
  struct PeerState {
    double probed_at = 0;
    bool answered = true;
    bool told_goodbye = false;
    std::optional<std::uint64_t> left_after{};  ///< how many calls it made before it said goodbye
    std::uint64_t barriers = 0;
  };

  void answer_probe(const Envelope& probe);
  void hear_of_failure(const Envelope& envelope, std::string_view packed_error);
  void probe(int peer, double interval);
  bool is_silent(int peer, double interval) const;

  EndpointTable& peers_;
  double timeout_;
  std::vector<PeerState> states_;
  std::uint64_t calls_ = 0;
  std::array<CallSignature, 64> history_{};
  bool ending_ = false;
  double leaving_since_ = 0;
  std::optional<double> alone_since_;
  std::optional<int> first_to_fail_;  ///< the lowest rank known to have found an error itself
};

}  // namespace collc

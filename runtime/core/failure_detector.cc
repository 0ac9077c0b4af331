#include "runtime/core/failure_detector.h"

#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "runtime/core/context.h"
#include "runtime/engine/peer_errors.h"

namespace collc {
namespace {

using Kind = ControlMessage::Kind;

constexpr double kFirstProbeInterval = 0.25;
constexpr double kLongestProbeInterval = 2;
/// Between two looks at the peers that a call waits for.
constexpr double kLookInterval = 0.01;

struct ProbeAnswer {
  std::optional<std::uint64_t> disputed_call;
  std::uint64_t passed_calls;  ///< the prober's, if they are long over here; else 0
};

}  // namespace

void FailureDetector::receive(const ControlMessage& message) {
  const int peer = message.header.source_rank;
  if (message.header.kind == Kind::probe) answer(peer, unpack<CallHistory>(message.body));
  if (message.header.kind == Kind::answer) note_answer(peer, message.body);
  if (message.header.kind == Kind::goodbye) peers_[peer].goodbye = message;
}

// The prober raises any error, since it is in a call, and this rank may not be.
void FailureDetector::answer(int peer, const CallHistory& theirs) {
  const bool is_long_over = history_.calls >= theirs.calls + history_.signatures.size();
  queues_.post(peer, {{Kind::answer},
                      pack(ProbeAnswer{history_.first_difference(theirs), is_long_over ? theirs.calls : 0})});
}

// A peer that has run far ahead has forgotten our call. But all that it sent for it has come by its second
// answer.
void FailureDetector::note_answer(int peer, std::string_view body) {
  PeerState& state = peers_[peer];
  state.answered = true;
  const auto [disputed, passed] = unpack<ProbeAnswer>(body);
  if (disputed) throw Disagreement("", peer, *disputed);
  if (passed == 0 || passed != history_.calls || std::exchange(state.passed_call, passed) != passed) return;
  throw Disagreement(
      fmt::format("rank {} has long finished it, but rank {} still waits for it", peer, team_.rank), peer,
      passed - 1);
}

std::optional<std::string> FailureDetector::absence_of(int peer) {
  look_for_goodbye(peer);
  if (peers_[peer].goodbye)
    return fmt::format("rank {} has left {}", team_.world_rank(peer), team_.processes[peer]->whereabouts());
  const std::optional<std::string> loss = queues_.loss_of(peer);
  return loss ? std::optional(team_.describe_loss(peer, *loss)) : std::nullopt;
}

void FailureDetector::look_for_goodbye(int peer) {
  if (const std::optional<std::string> notice = queues_.notice_of(peer))
    peers_[peer].goodbye = ControlMessage::parse(*notice);
}

void FailureDetector::check_those_who_left() const {
  for (const auto& [peer, state] : peers_) {
    if (!state.goodbye) continue;
    const auto theirs = unpack<LastWords>(state.goodbye->body);
    const std::uint64_t calls = theirs.history.calls;
    if (const auto call = history_.first_difference(theirs.history))
      throw Disagreement("", peer, *call, theirs.arguments_of(*call));
    const auto has_left = [&, peer = peer](const std::string& when) {
      return fmt::format("rank {} has left {} {}", team_.world_rank(peer), when,
                         team_.processes[peer]->whereabouts());
    };
    if (theirs.failed && calls <= history_.calls)
      throw PeerLostError(has_left(fmt::format("in the middle of call {}", calls)), peer);
    if (calls < history_.calls)
      throw MismatchError(has_left("after " + counted(static_cast<std::int64_t>(calls), "call")), peer);
  }
}

// A peer may send its last message and exit. So it is lost only if we still wait for it at the next look.
void FailureDetector::check_loss(int peer) {
  const std::optional<std::string> loss = queues_.loss_of(peer);
  if (std::exchange(peers_[peer].was_lost, loss.has_value()) && loss) throw Unreachable(*loss, peer);
}

void FailureDetector::probe(int peer, double interval) {
  PeerState& state = peers_[peer];
  // One at a time: a peer may be stopped for hours, and must not come back to a flood.
  if (!state.answered || state.goodbye || clock_seconds() - state.probed_at < interval) return;
  state.answered = false;
  state.probed_at = clock_seconds();
  queues_.post(peer, {{Kind::probe}, pack(history_)});
}

void FailureDetector::inspect(double stalled, double timeout, const std::function<std::set<int>()>& awaited,
                              const std::function<Standing()>& standing) {
  const double now = clock_seconds();
  if (stalled == 0) {
    for (auto& [peer, state] : peers_) state.passed_call = 0;
    inquest_ = Inquest(Traffic::collectives);
  }
  if (stalled < kLookInterval || now - looked_at_ < kLookInterval) return;
  looked_at_ = now;
  const std::set<int> peers = awaited();
  for (const int peer : peers) look_for_goodbye(peer);
  check_those_who_left();

  const double first_interval =
      timeout > 0 ? std::min(timeout / 8, kFirstProbeInterval) : kFirstProbeInterval;
  for (const int peer : peers) {
    check_loss(peer);
    if (stalled >= first_interval)
      probe(peer, std::clamp(stalled / 8, first_interval, kLongestProbeInterval));
  }
  inquest_.inspect(queues_, stalled, timeout, standing);
}

Departure FailureDetector::departure(bool failed) const {
  return {team_.processes[team_.rank], team_.id, team_.member(team_.rank), team_.rank,
          LastWords{history_, queues_.context().flight_log().find(team_.id), failed}};
}

Departure FailureDetector::say_goodbye(bool failed) {
  const Departure departure = this->departure(failed);
  queues_.publish(departure.goodbye_to(0).bytes());
  // Across the network a goodbye may need a new connection, so it goes to all only if something has gone
  // wrong.
  const bool tells_all = failed || std::uncaught_exceptions() > 0;
  const int successor = (team_.rank + 1) % team_.size();
  for (int peer = 0; peer < team_.size(); ++peer) {
    const bool is_concerned =
        queues_.contacts().contains(peer) || (queues_.contacts().empty() && peer == successor);
    if (peer == team_.rank || !(is_concerned || tells_all)) continue;
    team_.is_in_shared_memory(peer) ? look_for_goodbye(peer) : queues_.post(peer, departure.goodbye_to(0));
  }
  for (const auto& [peer, state] : peers_) {
    if (state.goodbye) departure.warn_if_it_contradicts(*state.goodbye, *team_.processes[peer]);
  }
  return departure;
}

}  // namespace collc

#include "runtime/core/failure_detector.h"

#include <fmt/core.h>

#include "collc/error.h"
#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"
#include "runtime/transport/shm/notice_board.h"

namespace collc {
namespace {

using Kind = ControlMessage::Kind;

constexpr double kLongestProbeInterval = 0.25;
/// Between two looks at the peers that a call waits for.
constexpr double kLookInterval = 0.01;

static_assert(sizeof(ControlMessage::Header) + sizeof(CallHistory) <= NoticeBoard::kLongestNotice);

}  // namespace

ControlMessage Departure::goodbye_to(MemberId receiver) const {
  return {{.kind = Kind::goodbye, .source_rank = rank, .from = member, .to = receiver, .failed = failed},
          pack(history)};
}

void Departure::warn_if_it_contradicts(const ControlMessage& goodbye) const {
  if (failed || goodbye.header.failed) return;
  if (const auto complaint =
          history.disagreement(rank, unpack<CallHistory>(goodbye.body), goodbye.header.source_rank))
    std::fputs(fmt::format("collc: error: {}\n", *complaint).c_str(), stderr);
}

void FailureDetector::post(int peer, Kind kind, std::string body) {
  const ControlMessage message{
      {kind, team_.rank, team_.member(team_.rank), team_.member(peer), first_to_fail_.value_or(0)},
      std::move(body)};
  queues_.peer(peer).post(message.bytes());
}

void FailureDetector::receive(const ControlMessage& message) {
  const ControlMessage::Header& header = message.header;
  const bool has_failed = !packed_error_.empty();
  if (header.kind == Kind::answer) note_answer(header.source_rank, message.body);
  if (header.kind == Kind::goodbye) peers_[header.source_rank].goodbye = message;
  if (header.kind == Kind::abort) {
    first_to_fail_ = std::min(header.finder, first_to_fail_.value_or(header.finder));
    if (!has_failed) throw_packed_error(message.body);
  }
  if (header.kind != Kind::probe) return;
  if (has_failed) return post(header.source_rank, Kind::abort, packed_error_);
  const auto theirs = unpack<CallHistory>(message.body);
  if (const auto complaint = history_.disagreement(team_.rank, theirs, header.source_rank))
    throw MismatchError(*complaint);
  const bool is_long_over = history_.calls >= theirs.calls + history_.signatures.size();
  post(header.source_rank, Kind::answer, is_long_over ? pack(theirs.calls) : "");
}

// A peer that has run far ahead has forgotten our call. But all that it sent for it has come by its second
// answer.
void FailureDetector::note_answer(int peer, std::string_view body) {
  PeerState& state = peers_[peer];
  state.answered = true;
  const auto passed = unpack<std::uint64_t>(body);
  if (passed != history_.calls || std::exchange(state.passed_call, passed) != passed || body.empty()) return;
  throw MismatchError(fmt::format(
      "ranks {} and {} disagree on call {}: rank {} has long finished it, but rank {} still waits for it",
      std::min(team_.rank, peer), std::max(team_.rank, peer), passed, peer, team_.rank));
}

std::optional<std::string> FailureDetector::absence_of(int peer) {
  look_for_goodbye(peer);
  if (peers_[peer].goodbye) return fmt::format("rank {} has left", peer);
  const std::optional<std::string> loss = queues_.peer(peer).loss();
  return loss ? std::optional(fmt::format("lost rank {}: {}", peer, *loss)) : std::nullopt;
}

void FailureDetector::look_for_goodbye(int peer) {
  if (const std::optional<std::string> notice = queues_.notice_of(peer))
    peers_[peer].goodbye = ControlMessage::parse(*notice);
}

void FailureDetector::check_those_who_left() const {
  for (const auto& [peer, state] : peers_) {
    if (!state.goodbye) continue;
    const auto theirs = unpack<CallHistory>(state.goodbye->body);
    if (const auto complaint = history_.disagreement(team_.rank, theirs, peer))
      throw MismatchError(*complaint);
    if (state.goodbye->header.failed && theirs.calls <= history_.calls)
      throw PeerLostError(fmt::format("rank {} has left in the middle of call {}", peer, theirs.calls));
    if (theirs.calls < history_.calls) {
      throw MismatchError(fmt::format("rank {} has left after {}, but rank {} is in call {}", peer,
                                      counted(static_cast<std::int64_t>(theirs.calls), "call"), team_.rank,
                                      history_.calls));
    }
  }
}

// A peer may send its last message and exit. So it is lost only if we still wait for it at the next look.
void FailureDetector::check_loss(int peer) {
  const std::optional<std::string> loss = queues_.peer(peer).loss();
  if (std::exchange(peers_[peer].was_lost, loss.has_value()) && loss)
    throw PeerLostError(fmt::format("lost rank {}: {}", peer, *loss));
}

void FailureDetector::probe(int peer, double interval) {
  PeerState& state = peers_[peer];
  // One at a time: a peer may compute for hours, and must not come back to a flood.
  if (!state.answered || state.goodbye || clock_seconds() - state.probed_at < interval) return;
  state.answered = false;
  state.probed_at = clock_seconds();
  post(peer, Kind::probe, pack(history_));
}

bool FailureDetector::is_suspect(int peer) { return !peers_[peer].answered || queues_.peer(peer).loss(); }

void FailureDetector::inspect(double stalled, double timeout, const std::function<Waits()>& waits) {
  const double now = clock_seconds();
  if (stalled == 0) {
    for (auto& [peer, state] : peers_) state.passed_call = 0;
  }
  if (stalled < kLookInterval || now - looked_at_ < kLookInterval) return;
  looked_at_ = now;
  std::set<int> awaited;
  for (const Executor::Wait& wait : waits()) awaited.insert(wait.peer);
  awaited.erase(kNoPeer);
  for (const int peer : awaited) look_for_goodbye(peer);
  check_those_who_left();

  const double interval = timeout > 0 ? std::min(timeout / 8, kLongestProbeInterval) : kLongestProbeInterval;
  for (const int peer : awaited) {
    check_loss(peer);
    if (stalled >= interval) probe(peer, interval);
    // All ranks stall at about the same time. One whose peer is silent knows the cause, so it goes first.
    const PeerState& state = peers_[peer];
    if (timeout > 0 && stalled > timeout - 2 * interval && !state.answered &&
        now - state.probed_at > interval)
      throw TimeoutError(
          fmt::format("timed out after {}: rank {} does not answer", format_time(stalled), peer));
  }
  if (timeout > 0 && stalled > timeout)
    throw TimeoutError(fmt::format("timed out after {} with no progress", format_time(stalled)));
}

void FailureDetector::spread_failure(std::string packed_error) {
  packed_error_ = std::move(packed_error);
  const bool found_here = !first_to_fail_;
  if (found_here) first_to_fail_ = team_.rank;
  // The finder tells everybody. The others tell their contacts, who might else see only that they are gone.
  for (int peer = 0; peer < team_.size(); ++peer) {
    if (peer != team_.rank && (found_here || queues_.contacts().contains(peer)))
      post(peer, Kind::abort, packed_error_);
  }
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
    team_.is_in_shared_memory(peer)
        ? look_for_goodbye(peer)
        : queues_.peer(peer).post(departure.goodbye_to(team_.member(peer)).bytes());
  }
  for (const auto& [peer, state] : peers_) {
    if (state.goodbye) departure.warn_if_it_contradicts(*state.goodbye);
  }
  return departure;
}

}  // namespace collc

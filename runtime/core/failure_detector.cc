#include "runtime/core/failure_detector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "compiler/support/units.h"

namespace collc {
namespace {

using Kind = Envelope::Kind;

constexpr double kLongestProbeInterval = 0.25;
/// For an error or a goodbye to reach the others before our endpoints close.
constexpr double kFarewellSeconds = 0.1;
constexpr double kNapSeconds = 1e-3;

}  // namespace

void FailureDetector::receive(const Envelope& envelope, const ucx::Arrival& arrival) {
  PeerState& peer = states_[envelope.source];
  if (envelope.kind == Kind::probe && !ending_) answer_probe(envelope);
  if (envelope.kind == Kind::answer) peer.answered = true;
  if (envelope.kind == Kind::barrier) ++peer.barriers;
  if (envelope.kind == Kind::goodbye) peer.left_after = envelope.number;
  if (envelope.kind == Kind::abort)
    hear_of_failure(envelope, {static_cast<const char*>(arrival.data), arrival.bytes});
}

void FailureDetector::answer_probe(const Envelope& probe) {
  const bool remembered = probe.number < calls_ && calls_ - probe.number <= history_.size();
  if (remembered && history_[probe.number % history_.size()] != probe.signature) {
    throw MismatchError(fmt::format(
        "ranks {} and {} disagree on call {}: its collective, schedule, count, type, operator or root",
        std::min(probe.source, peers_.rank()), std::max(probe.source, peers_.rank()), probe.number + 1));
  }
  peers_.post(probe.source, {.kind = Kind::answer});
}

void FailureDetector::hear_of_failure(const Envelope& envelope, std::string_view packed_error) {
  const int finder = static_cast<int>(envelope.number);
  const bool is_news = !first_to_fail_;
  first_to_fail_ = std::min(finder, first_to_fail_.value_or(finder));
  states_[envelope.source].left_after = 0;
  if (is_news && !ending_) throw_packed_error(packed_error);
}

void FailureDetector::probe(int peer, double interval) {
  PeerState& state = states_[peer];
  // One at a time: a peer may compute for hours, and must not come back to a flood.
  if (!state.answered || clock_seconds() - state.probed_at < interval) return;
  state.answered = false;
  state.probed_at = clock_seconds();
  peers_.post(
      peer,
      {.kind = Kind::probe, .signature = history_[(calls_ - 1) % history_.size()], .number = calls_ - 1});
}

bool FailureDetector::is_silent(int peer, double interval) const {
  return !states_[peer].answered && clock_seconds() - states_[peer].probed_at > interval;
}

void FailureDetector::inspect(double stalled, const std::function<Waits()>& waits) {
  for (const int peer : peers_.contacts()) {
    const std::optional<std::uint64_t> left_after = states_[peer].left_after;
    if (!left_after) check_peer(peers_.status(peer), peer);
    if (left_after && *left_after < calls_) {
      throw MismatchError(fmt::format("rank {} has left after {}, but rank {} is in call {}", peer,
                                      counted(static_cast<std::int64_t>(*left_after), "call"), peers_.rank(),
                                      calls_));
    }
  }
  const double interval =
      timeout_ > 0 ? std::min(timeout_ / 8, kLongestProbeInterval) : kLongestProbeInterval;
  if (stalled < interval) return;
  for (const Executor::Wait& wait : waits()) {
    if (wait.peer == kNoPeer) continue;
    probe(wait.peer, interval);
    // All ranks stall at about the same time. One whose peer is silent knows the cause, so it goes first.
    if (timeout_ > 0 && stalled > timeout_ - 2 * interval && is_silent(wait.peer, interval)) {
      throw TimeoutError(
          fmt::format("timed out after {}: rank {} does not answer", format_time(stalled), wait.peer));
    }
  }
  if (timeout_ > 0 && stalled > timeout_)
    throw TimeoutError(fmt::format("timed out after {} with no progress", format_time(stalled)));
}

bool FailureDetector::spread_failure(const std::string& packed_error) {
  ending_ = true;
  const bool found_here = !first_to_fail_;
  if (found_here) first_to_fail_ = peers_.rank();
  // The finder tells everybody. The others tell their contacts, who would else see only a connection break.
  for (int peer = 0; peer < peers_.size(); ++peer) {
    if (peer == peers_.rank() || (!found_here && std::ranges::count(peers_.contacts(), peer) == 0)) continue;
    try {
      peers_.post(peer, {.kind = Kind::abort, .number = static_cast<std::uint64_t>(*first_to_fail_)},
                  packed_error);
    } catch (const RunError&) {
      continue;  // it is beyond reach, and will time out or see us go
    }
  }
  for (const double end = clock_seconds() + kFarewellSeconds; clock_seconds() < end;) {
    if (!peers_.worker().progress()) peers_.worker().sleep(kNapSeconds);
  }
  return first_to_fail_ == peers_.rank();
}

bool FailureDetector::say_goodbye() {
  if (!std::exchange(ending_, true)) leaving_since_ = clock_seconds();
  while (peers_.worker().progress()) {
  }
  for (const int peer : std::vector(peers_.contacts())) {
    if (!std::exchange(states_[peer].told_goodbye, true))
      peers_.post(peer, {.kind = Kind::goodbye, .number = calls_});
  }
  const auto has_left = [&](int peer) { return states_[peer].left_after || peers_.status(peer) != UCS_OK; };
  const double now = clock_seconds();
  if (!peers_.all_posted() || !std::ranges::all_of(peers_.contacts(), has_left))
    return timeout_ > 0 && now - leaving_since_ > timeout_;
  // Closing drops a goodbye that has not arrived. A flush may need the peer, so it gets only a moment.
  if (!alone_since_) alone_since_ = now;
  return peers_.all_flushed() || now - *alone_since_ > kFarewellSeconds;
}

}  // namespace collc

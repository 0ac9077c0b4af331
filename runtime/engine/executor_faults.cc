// What the executor says of a call that cannot go on.
#include <fmt/core.h>

#include "compiler/support/text.h"
#include "runtime/engine/executor.h"
#include "runtime/engine/peer_errors.h"

namespace collc {

std::string Executor::name_step(const LaneState& lane) const {
  return fmt::format("rank {} tb {} step {} ({})", plan_.rank, plan_.lanes[&lane - lanes_.data()].id,
                     lane.step().id, lane.step().does.name);
}

void Executor::refuse_message(const LaneState& lane) const {
  const int peer = plan_.lanes[&lane - lanes_.data()].in.peer;
  throw Disagreement(fmt::format("{} of {} got a message from rank {} that belongs to another call",
                                 name_step(lane), printable(plan_.name), peer),
                     peer, number_);
}

std::vector<Executor::Wait> Executor::waits() const {
  std::vector<Wait> waits;
  for (const LaneState& lane : lanes_) {
    if (is_short_ ? lane.at.slice > 0 : !window_.admits(lane.at)) continue;
    const PlanLane& planned = plan_.lanes[&lane - lanes_.data()];
    const Dependency after = lane.step().after;
    if (!is_released(lane)) {
      waits.push_back(
          {kNoPeer, fmt::format("{} waits for tb {} step {}", name_step(lane), plan_.lanes[after.lane].id,
                                plan_.lanes[after.lane].steps[after.step].id)});
    } else if (lane.step().does.receives && !lane.has_message) {
      waits.push_back({planned.in.peer,
                       fmt::format("{} waits for a message from rank {}", name_step(lane), planned.in.peer)});
    } else if (lane.step().does.sends) {
      waits.push_back({planned.out.peer, fmt::format("{} waits for rank {} to take its messages",
                                                     name_step(lane), planned.out.peer)});
    }
  }
  for (const LaneState& lane : lanes_) {
    if (!zero_copy_sends_.involve(lane.send_queue)) continue;
    const PlanLane& planned = plan_.lanes[&lane - lanes_.data()];
    waits.push_back({planned.out.peer, fmt::format("rank {} tb {} waits for rank {} to read what it sent",
                                                   plan_.rank, planned.id, planned.out.peer)});
  }
  return waits;
}

void Executor::refuse(const LaneState& lane, const Message& message) const {
  const int peer = plan_.lanes[&lane - lanes_.data()].in.peer;
  const std::span<const PlanRun> runs = plan_.runs_of(lane.step());
  if (!plan_.shape.uneven || runs.empty() || is_exchanging_counts_) refuse_message(lane);
  const int block = runs[0].block;
  if (runs.size() > 1) {
    throw Disagreement(
        fmt::format("ranks {} and {} disagree on the count of one of the blocks in a message, or else on the "
                    "schedule, type, operator, root or order of calls; {} of {} found it",
                    peer, plan_.rank, name_step(lane), printable(plan_.name)),
        peer, number_);
  }
  // The sender's count is in the signature. If that fits the message's length, the rest of the call agrees.
  const std::size_t theirs = static_cast<CallSignature>(message.signature - signature_);
  Slicing as_they_cut;
  as_they_cut.cut(plan_.shape, limits_, theirs, setup_.wire_bytes);
  if (as_they_cut.bytes_in(runs, 0, 0, lane.operation().piece_bytes) != message.bytes) refuse_message(lane);
  throw Disagreement(describe_wrong_count(block, peer, theirs), peer, number_);
}

std::string Executor::describe_wrong_count(int block, int peer, std::size_t theirs) const {
  return fmt::format("ranks {0} and {1} disagree on a count: rank {0} sends {2}, but rank {1} expects {3}",
                     peer, plan_.rank, counted(static_cast<std::int64_t>(theirs), "element"),
                     with_commas(static_cast<std::int64_t>(extents_[block].count)));
}

}  // namespace collc

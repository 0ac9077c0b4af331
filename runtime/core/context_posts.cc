// What the context does with control messages.
#include "runtime/core/flight_record.h"
#include "runtime/core/team.h"

namespace collc {

Peer* Context::way_to(ProcessId process) {
  if (ShmPeer* neighbour = shm_ ? shm_->find_peer(process) : nullptr) return neighbour;
  for (auto& [transport, ucx] : ucx_) {
    if (UcxPeer& peer = ucx.peer(process); peer.has_address()) return &peer;
  }
  return nullptr;
}

const FlightLog* Context::flight_log_of(ProcessId process) {
  if (process == self_.id) return flight_log_;
  const ShmPeer* neighbour = shm_ ? shm_->find_peer(process) : nullptr;
  return neighbour != nullptr ? reinterpret_cast<const FlightLog*>(neighbour->exhibit()) : nullptr;
}

void Context::deliver(const Posted& posted) {
  using Kind = ControlMessage::Kind;
  std::optional<ControlMessage> message = assembly_.add(posted);
  if (!message) return;
  switch (const ControlMessage::Header header = message->header; header.kind) {
    case Kind::question:
    case Kind::reply:
    case Kind::trouble:
      return inquirer_.receive(*posted.from, *message);
    case Kind::end_of_job:
      return void(pass_on_end_of_job(*this, message->body));
    case Kind::vote:
    case Kind::decision:
      return ballot_box_.receive(*posted.from, *message);
    default:
      return teams_.deliver(*posted.from, find_process(header.sender), std::move(*message));
  }
}

bool Context::exchange_posts() {
  for (auto& [transport, ucx] : ucx_) ucx.ask_for_grants();
  const bool had_events = any_ucx(&UcxTransport::progress);
  if (shm_) shm_->exchange_posts(inbox_);
  const bool had_posts = !inbox_.empty();
  while (!inbox_.empty()) {
    const Posted posted = std::move(inbox_.front());
    inbox_.pop_front();
    deliver(posted);
  }
  if (had_events) wake_sleepers();
  if (shm_) shm_->wake_peers();
  return had_events || had_posts;
}

void Context::send_posts() {
  if (shm_) shm_->wake_peers();
  for (auto& [transport, ucx] : ucx_) ucx.flush();
}

void Context::inspect(double now) {
  last_inspection_ = now;
  exchange_posts();
  for (Team* team : active_) team->inspect(now);
  send_posts();
}

bool Context::attend() {
  try {
    bool expects_more = exchange_posts();
    for (Team* team : active_) expects_more |= !team->spread_failure();
    send_posts();
    return expects_more;
  } catch (const std::exception&) {
    fail_active_teams();
    return false;
  }
}

}  // namespace collc

#include "runtime/device/ipc_agreement.h"

#include <algorithm>

#include "runtime/device/short_message.h"

namespace collc {

IpcAgreement::IpcAgreement(Queues& queues, int rank, int ranks, CallSignature signature,
                           DeviceWorkspace* workspace, const Call& call)
    : queues_(queues),
      rank_(rank),
      ranks_(ranks),
      signature_(signature),
      workspace_(workspace),
      call_(call),
      votes_(ranks) {
  votes_[rank].yes = workspace != nullptr;
}

bool IpcAgreement::progress() {
  const int before = sent_ + received_;
  while (sent_ < ranks_ && send_short(queues_.send_queue(peer_at(sent_), 0), votes_[rank_], signature_))
    ++sent_;
  for (; received_ < ranks_; ++received_) {
    const int peer = peer_at(ranks_ - received_);
    const std::optional<Vote> vote = receive_short<Vote>(queues_.receive_queue(peer, 0), peer, signature_);
    if (!vote) break;
    votes_[peer] = *vote;
  }
  if (sent_ < ranks_ || received_ < ranks_) return sent_ + received_ > before;
  count_votes();
  return true;
}

void IpcAgreement::count_votes() {
  if (!std::ranges::all_of(votes_, &Vote::yes)) {
    outcome_ = round_ == 0 ? Outcome::declined : Outcome::impossible;
    return;
  }
  if (++round_ == 3) {
    outcome_ = Outcome::agreed;
    return;
  }
  sent_ = received_ = 1;
  try {
    votes_[rank_] = round_ == 1 ? offer_slots() : map_slots();
  } catch (const RunError&) {
    votes_[rank_] = {};  // the device is full, or cannot reach a peer's: the call is staged instead
  }
}

IpcAgreement::Vote IpcAgreement::offer_slots() {
  workspace_->inbound->load_kernels(call_.type, call_.op);
  if (!workspace_->slots) {
    std::shared_ptr<std::byte> slots = workspace_->device.allocate(kIpcSlotsBytes);
    workspace_->slots_handle = workspace_->device.export_memory(slots.get());
    workspace_->slots = std::move(slots);
  }
  return {true, workspace_->slots_handle};
}

IpcAgreement::Vote IpcAgreement::map_slots() {
  for (int rank = 0; rank < ranks_; ++rank)
    slots_.push_back(rank == rank_ ? workspace_->slots.get()
                                   : workspace_->device.import_memory(votes_[rank].handle));
  return {true};
}

}  // namespace collc

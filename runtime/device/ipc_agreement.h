// A rank knows only its own kind of memory, yet a call can stay on the devices only if all ranks do so.
#pragma once

#include <vector>

#include "runtime/device/workspace.h"

namespace collc {

/// The memory that a rank gives its slots on the device.
inline constexpr std::size_t kIpcSlotsBytes = 128 << 20;

/// Three votes among all ranks, each of which must be unanimous: that their buffers are on a device, that
/// they have slots and kernels there, and that they have mapped each other's slots.
class IpcAgreement {
 public:
  enum class Outcome : std::uint8_t {
    pending,
    agreed,
    declined,    ///< for this call
    impossible,  ///< for any
  };

  /// `workspace` is null if this rank's buffers do not qualify.
  IpcAgreement(Queues& queues, int rank, int ranks, CallSignature signature, DeviceWorkspace* workspace,
               const Call& call);

  bool progress();
  Outcome outcome() const { return outcome_; }
  /// Once agreed, by rank.
  const std::vector<std::byte*>& slots() const { return slots_; }
  /// While pending.
  int awaited_peer() const { return peer_at(sent_ < ranks_ ? sent_ : ranks_ - received_); }

 private:
  struct Vote {
    bool yes = false;
    IpcHandle handle{};
  };

  int peer_at(int distance) const { return (rank_ + distance) % ranks_; }
  void count_votes();
  Vote offer_slots();
  Vote map_slots();

  Queues& queues_;
  int rank_;
  int ranks_;
  CallSignature signature_;
  DeviceWorkspace* workspace_;
  Call call_;
  int round_ = 0;
  int sent_ = 1;  ///< this and `received_` count our own vote too
  int received_ = 1;
  std::vector<Vote> votes_;
  std::vector<std::byte*> slots_;
  Outcome outcome_ = Outcome::pending;
};

}  // namespace collc

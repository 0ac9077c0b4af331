// A call in which some rank's buffers may be on a device. It is staged through pinned memory, or if it is
// large and all ranks of one host have it on devices, it stays there.
#pragma once

#include <optional>

#include "runtime/device/ipc_agreement.h"
#include "runtime/device/ipc_queues.h"
#include "runtime/device/resident_memory.h"
#include "runtime/device/staged_memory.h"
#include "runtime/device/stream_order.h"

namespace collc {

/// What the calls of a team share.
struct DeviceTeam {
  int ranks = 1;
  /// All ranks know alike that they share memory and each has a driver. It is cleared once IPC turns out not
  /// to work.
  bool may_use_ipc = false;
  KeptWorkspace kept{};
};

class DeviceCall {
 public:
  static bool is_on_host(const Plan& plan, const Call& call);
  /// How the same call would run on host memory.
  struct HostPath {
    Executor& executor;
    Queues& queues;
    HostMemory& memory;
    Tracer* tracer;
  };

  /// Null if this is a plain call on host memory. Otherwise the call will follow what is now in `stream`.
  /// Of buffers on two devices, the output follows its device's default stream. The plan and the team must
  /// outlive it.
  static std::unique_ptr<DeviceCall> make_if_needed(const Plan& plan, const Call& call, void* stream,
                                                    DeviceTeam& team);

  DeviceCall(const DeviceCall&) = delete;
  DeviceCall& operator=(const DeviceCall&) = delete;
  ~DeviceCall();

  /// For a call that does not block, before it starts: it takes a turn in the team's workspace, so that it
  /// may be warm.
  void take_turn();
  /// Has the stream wait for the call's end. False if it cannot now.
  bool hold_back(void* stream) { return turn_ && gates_.add(*device(), stream); }

  void start(const HostPath& host, std::uint64_t number);
  /// As the executor's.
  bool progress();
  bool done() const;
  std::vector<Executor::Wait> waits() const;
  /// A device wakes nobody when it has finished.
  bool waits_for_device();

 private:
  DeviceCall(const Plan& plan, const Call& call, DeviceTeam& team) : plan_(plan), call_(call), team_(team) {}

  Device* device() const { return input_device_ != nullptr ? input_device_ : output_device_; }
  bool spans_devices() const {
    return input_device_ != nullptr && output_device_ != nullptr && input_device_ != output_device_;
  }
  bool qualifies_for_ipc() const;
  std::uint64_t form() const;
  bool may_begin() const;
  void begin();
  void start_executor();

  const Plan& plan_;
  Call call_;
  DeviceTeam& team_;
  Device* input_device_ = nullptr;
  Device* output_device_ = nullptr;
  std::vector<std::unique_ptr<Event>> callers_work_;  ///< until it is done

  ClosedGates gates_;  ///< before the workspaces, so that they open only once those are idle
  std::optional<ColdWork> cold_;
  std::optional<std::uint64_t> turn_;
  std::uint64_t form_ = 0;
  bool has_begun_ = false;

  std::optional<HostPath> host_;
  std::uint64_t number_ = 0;
  WorkspaceLease workspace_;
  WorkspaceLease outputs_workspace_;  ///< if the output is on another device than the input
  std::optional<IpcAgreement> agreement_;
  std::unique_ptr<CallMemory> memory_;
  std::optional<IpcQueues> ipc_queues_;
  std::optional<Executor> ipc_executor_;
  Executor* executor_ = nullptr;  ///< once it is started
};

}  // namespace collc

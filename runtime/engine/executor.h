// Runs one rank's plan. All lanes are state machines on the caller's thread, and nothing here blocks.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "runtime/engine/call_memory.h"
#include "runtime/engine/pipeline.h"
#include "runtime/engine/trace.h"
#include "runtime/engine/zero_copy_sends.h"
#include "runtime/kernels/kernels.h"

namespace collc {

/// What the messages of a call carry. `number` counts the calls of its ranks.
CallSignature signature_of(const Plan& plan, const Call& call, std::uint64_t number);

class Executor {
 public:
  /// A lane that cannot go on.
  struct Wait {
    int peer;  ///< kNoPeer if it waits for another lane
    std::string description;
  };

  /// The plan and the queues must outlive it.
  Executor(const Plan& plan, Queues& queues, QueueLimits limits);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  void trace_to(Tracer* tracer) { tracer_ = tracer; }

  /// `number` counts the calls on these queues. The memory serves no other call until this one is done.
  void start(const Call& call, std::uint64_t number, CallMemory& memory);
  /// The same, but short calls go faster.
  void start(const Call& call, std::uint64_t number, HostMemory& memory);
  bool done() const { return done_; }
  CallSignature signature() const { return signature_; }
  /// Does all that can be done now, and says whether that was anything. Throws MismatchError.
  bool progress() { return is_short_ ? progress_short() : progress_long(); }

  /// The parts of `progress`, for a caller that wants to choose the interleaving.
  [[gnu::noinline]] bool advance_pipeline();
  bool advance_lane(int lane);

  /// So that `waits` names no peer that has read all that it was sent.
  void forget_complete_sends() { zero_copy_sends_.collect(); }
  std::vector<Wait> waits() const;

 private:
  struct LaneState {
    const PlanStep* steps;
    int step_count;
    const std::size_t* piece_bytes;  ///< by step
    SendQueue* send_queue;
    ReceiveQueue* receive_queue;
    LaneCursor at{};
    bool has_message = false;  ///< when it last looked

    const PlanStep& step() const { return steps[at.step]; }
  };
  /// What depends only on a call's count, type and operator, which programs tend to repeat.
  struct Setup {
    std::size_t count = 0;
    DataType type{};
    ReduceOp op{};
    Slicing slicing{};
    bool is_short = false;  ///< one slice, each step in one piece, and too small for zero-copy sends
    CallSignature first_signature = 0;
    Kernel copy = nullptr;
    Kernel reduce = nullptr;
    Kernel final_copy = nullptr;
    Kernel final_reduce = nullptr;
  };

  [[gnu::noinline]] void set_up(const Call& call);
  void reset(const Call& call, std::uint64_t number, CallMemory& memory);
  bool progress_short();
  bool progress_long();
  /// Knowing that a call is short, the compiler leaves out much of these.
  template <bool kShort>
  bool advance(LaneState& lane);
  bool is_released(const LaneState& lane) const;
  template <bool kShort>
  bool transfer_piece(LaneState& lane, const Frame& frame, std::size_t bytes);
  template <bool kShort>
  void compute(const PlanStep& step, const Frame& frame, std::size_t offset, std::size_t bytes,
               const Message* received, std::byte* outgoing) const;
  bool run_copies(const std::vector<PlanStep>& copies, const Frame& frame);
  bool average(const Frame& frame);
  [[noreturn, gnu::noinline]] void refuse_message(const LaneState& lane) const;
  std::string name_step(const LaneState& lane) const;

  const Plan& plan_;
  QueueLimits limits_;
  SliceWindow window_;
  std::vector<std::size_t> piece_bytes_;
  std::vector<LaneState> lanes_;
  Tracer* tracer_ = nullptr;

  Setup setup_;
  CallMemory* memory_ = nullptr;
  DeviceKernels* device_ = nullptr;
  CallSignature signature_ = 0;
  bool is_short_ = false;
  bool done_ = true;
  std::array<Frame, kLargestWindow> frames_{};
  ZeroCopySends zero_copy_sends_;
};

}  // namespace collc

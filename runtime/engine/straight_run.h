// Most short calls find their messages there already, or after a moment. For those, a plan's steps are put in
// one order beforehand, and the call runs down that list with no lanes, slices or memory to set up.
#pragma once

#include <cstring>

#include "runtime/engine/call.h"
#include "runtime/engine/kernel_operands.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/queue.h"
#include "runtime/kernels/kernels.h"

namespace collc {

class StraightRun {
 public:
  static constexpr int kPrologue = -1;

  /// The caller's input or output, and a chunk of it.
  struct Place {
    bool is_output;
    int chunk;
  };
  struct Item {
    StepTraits does;
    Place src;
    Place dst;
    int count;
    int lane;
    SendQueue* send_queue;
    ReceiveQueue* receive_queue;
  };

  StraightRun() = default;
  /// The queues go by lane.
  StraightRun(const Plan& plan, std::span<const std::pair<SendQueue*, ReceiveQueue*>> queues);

  /// Not for a long plan, or one that needs memory of ours.
  bool is_possible() const { return !items_.empty(); }

  /// Whether it got to the end. It stops at a message that is not the call's, and leaves the error to the
  /// lanes.
  template <class KeepWaiting>
  bool run(const Call& call, std::size_t chunk_bytes, Kernel copy, Kernel reduce, CallSignature signature,
           KeepWaiting keep_waiting) {
    const auto address = [&](Place place) {
      return static_cast<std::byte*>(place.is_output ? call.output : const_cast<void*>(call.input)) +
             place.chunk * chunk_bytes;
    };
    for (const Item& item : items_) {
      const StepTraits& does = item.does;
      const std::size_t bytes = item.count * chunk_bytes;
      const Message* received = nullptr;
      std::byte* sent = nullptr;
      for (;;) {
        received = does.receives ? item.receive_queue->peek() : nullptr;
        if (received != nullptr && (received->signature != signature || received->bytes != bytes))
          return false;
        if ((received != nullptr || !does.receives) &&
            (!does.sends || (sent = item.send_queue->reserve(bytes, received)) != nullptr))
          break;
        if (!keep_waiting()) return false;
      }

      const auto [dst, twin, a, b] = KernelOperands(does, received != nullptr ? received->data : nullptr,
                                                    does.reads_src ? address(item.src) : nullptr,
                                                    does.writes_dst ? address(item.dst) : nullptr, sent);
      if (dst != nullptr && (does.reduces() || twin != nullptr || !copy_few_bytes(dst, a, bytes)))
        (does.reduces() ? reduce : copy)(dst, twin, a, b, bytes);
      if (does.receives) item.receive_queue->release();
      if (does.sends) item.send_queue->commit(bytes, signature);
      ++done_;
    }
    done_ = 0;
    return true;
  }

  /// Those that a run which stopped has done. They are then forgotten.
  std::span<const Item> take_done() { return {items_.data(), std::exchange(done_, 0)}; }
  bool has_stopped() const { return done_ > 0; }

 private:
  static bool copy_few_bytes(std::byte* dst, const std::byte* src, std::size_t bytes) {
    if (bytes == 4) std::memcpy(dst, src, 4);
    if (bytes == 8) std::memcpy(dst, src, 8);
    return bytes == 4 || bytes == 8;
  }

  std::vector<Item> items_;
  std::size_t done_ = 0;
};

}  // namespace collc

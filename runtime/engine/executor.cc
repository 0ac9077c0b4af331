#include "runtime/engine/executor.h"

#include <fmt/core.h>

#include "compiler/support/clock.h"
#include "compiler/support/hash.h"
#include "compiler/support/text.h"
#include "runtime/kernels/data_type.h"

namespace collc {
namespace {

/// An output this large would not stay in the cache anyway.
constexpr std::size_t kStreamingBytes = 16 << 20;
/// No queue gains from sending less than this without a copy, so we do not ask.
constexpr std::size_t kLeastZeroCopyBytes = 4096;

}  // namespace

CallSignature signature_of(const Plan& plan, const Call& call, std::uint64_t number) {
  return static_cast<CallSignature>(hash_with(plan.shape.hash, call.count, call.type, call.op) + number);
}

Executor::Executor(const Plan& plan, Queues& queues, QueueLimits limits)
    : plan_(plan), limits_(limits), window_(plan) {
  for (const PlanLane& lane : plan.lanes) {
    for (const PlanStep& step : lane.steps) {
      piece_bytes_.push_back(step.does.sends || step.does.receives ? piece_bytes(step.count, limits)
                                                                   : SIZE_MAX);
    }
  }
  const std::size_t* pieces = piece_bytes_.data();
  for (const PlanLane& lane : plan.lanes) {
    lanes_.push_back({lane.steps.data(), static_cast<int>(lane.steps.size()), pieces,
                      lane.out ? &queues.send_queue(lane.out.peer, lane.out.index) : nullptr,
                      lane.in ? &queues.receive_queue(lane.in.peer, lane.in.index) : nullptr});
    pieces += lane.steps.size();
  }
}

void Executor::set_up(const Call& call) {
  const Slicing slicing = cut_slices(plan_.shape, limits_, call.count, size_of(call.type));
  const bool streams =
      slicing.block_bytes * plan_.output_space_blocks >= kStreamingBytes && call.op != ReduceOp::avg;
  const Stores final_stores = streams ? Stores::streaming : Stores::cached;
  setup_ = {.count = call.count,
            .type = call.type,
            .op = call.op,
            .slicing = slicing,
            .is_short = slicing.slices() == 1 &&
                        slicing.width(0) * plan_.shape.longest_message < kLeastZeroCopyBytes &&
                        slicing.width(0) <= piece_bytes(plan_.shape.longest_message, limits_),
            .first_signature = signature_of(plan_, call, 0),
            .copy = copy_kernel(),
            .reduce = reduce_kernel(call.type, call.op),
            .final_copy = copy_kernel(final_stores),
            .final_reduce = reduce_kernel(call.type, call.op, final_stores)};
}

void Executor::reset(const Call& call, std::uint64_t number, CallMemory& memory) {
  if (call.count != setup_.count || call.type != setup_.type || call.op != setup_.op ||
      setup_.copy == nullptr)
    set_up(call);
  signature_ = static_cast<CallSignature>(setup_.first_signature + number);
  memory_ = &memory;
  for (LaneState& lane : lanes_) lane.at = {};
  window_.begin(setup_.slicing.slices());
  done_ = false;
}

void Executor::start(const Call& call, std::uint64_t number, CallMemory& memory) {
  reset(call, number, memory);
  is_short_ = false;
  device_ = memory.begin(plan_, setup_.slicing, call);
  advance_pipeline();
}

[[gnu::flatten]] void Executor::start(const Call& call, std::uint64_t number, HostMemory& memory) {
  reset(call, number, memory);
  is_short_ = setup_.is_short;
  device_ = memory.begin(plan_, setup_.slicing, call);
  if (!is_short_) return void(advance_pipeline());
  memory.open_slice(0, frames_[0], zero_copy_sends_);
  for (const PlanStep& copy : plan_.prologue)
    compute<true>(copy, frames_[0], 0, frames_[0].width, nullptr, nullptr);
  window_.open();
}

[[gnu::flatten]] bool Executor::progress_short() {
  bool moved = false;
  for (LaneState& lane : lanes_) {
    while (advance<true>(lane)) moved = true;
  }
  if (!window_.can_close()) return moved;
  if (!plan_.epilogue.empty() || setup_.op == ReduceOp::avg) return advance_pipeline();
  window_.close();
  done_ = static_cast<HostMemory*>(memory_)->end();
  return true;
}

[[gnu::flatten]] bool Executor::progress_long() {
  bool moved = false;
  for (LaneState& lane : lanes_) {
    while (advance<false>(lane)) moved = true;
  }
  return advance_pipeline() || moved;
}

bool Executor::advance_lane(int lane) {
  return is_short_ ? advance<true>(lanes_[lane]) : advance<false>(lanes_[lane]);
}

bool Executor::advance_pipeline() {
  bool moved = false;
  for (; window_.can_close(); moved = true) {
    const Frame& frame = frames_[SliceWindow::index_of(window_.closed())];
    if ((!plan_.epilogue.empty() && !run_copies(plan_.epilogue, frame)) ||
        (setup_.op == ReduceOp::avg && !average(frame)))
      break;
    memory_->close_slice(window_.closed());
    window_.close();
  }
  for (; window_.can_open(); moved = true) {
    Frame& frame = frames_[SliceWindow::index_of(window_.opened())];
    if (!memory_->open_slice(window_.opened(), frame, zero_copy_sends_) ||
        (!plan_.prologue.empty() && !run_copies(plan_.prologue, frame)))
      break;
    window_.open();
  }
  if (!window_.is_over() || done_) return moved;
  moved |= !zero_copy_sends_.empty() && zero_copy_sends_.collect();
  done_ = zero_copy_sends_.empty() && memory_->end();
  return moved || done_;
}

bool Executor::run_copies(const std::vector<PlanStep>& copies, const Frame& frame) {
  for (const PlanStep& copy : copies) {
    if (!zero_copy_sends_.free_to_write(frame.extent(copy.dst, copy.count, 0, frame.width))) return false;
  }
  for (const PlanStep& copy : copies) compute<false>(copy, frame, 0, frame.width, nullptr, nullptr);
  return true;
}

bool Executor::average(const Frame& frame) {
  for (const auto& [first, count, divisor] : plan_.averages) {
    if (!zero_copy_sends_.free_to_write(frame.extent(first, count, 0, frame.width))) return false;
  }
  for (const auto& [first, count, divisor] : plan_.averages) {
    for (int i = 0; i < count; ++i) {
      device_ != nullptr ? device_->divide(frame.address(first, i), frame.width, setup_.type, divisor)
                         : divide(frame.address(first, i), frame.width, setup_.type, divisor);
    }
  }
  return true;
}

bool Executor::is_released(const LaneState& lane) const {
  const Dependency after = lane.step().after;
  if (!after) return true;
  return lanes_[after.lane].at.releases(lane.at, after.step);
}

template <bool kShort>
bool Executor::advance(LaneState& lane) {
  if (lane.at.slice >= window_.opened() || !is_released(lane)) return false;
  const Frame& frame = frames_[kShort ? 0 : SliceWindow::index_of(lane.at.slice)];
  const std::size_t bytes =
      kShort ? frame.width : std::min(lane.piece_bytes[lane.at.step], frame.width - lane.at.offset);
  if (!transfer_piece<kShort>(lane, frame, bytes)) return false;
  if ((kShort ? lane.at.finish_step(lane.step_count)
              : lane.at.advance(bytes, frame.width, lane.step_count)) == LaneCursor::Finished::slice)
    window_.finish_lane(lane.at.slice - 1);
  return true;
}

template <bool kShort>
bool Executor::transfer_piece(LaneState& lane, const Frame& frame, std::size_t bytes) {
  const PlanStep& step = lane.step();
  const std::size_t message_bytes = bytes * step.count;
  const Message* received = nullptr;
  if (step.does.receives) {
    received = lane.receive_queue->peek();
    lane.has_message = received != nullptr;
    if (received == nullptr) return false;
    if (received->signature != signature_ || received->bytes != message_bytes) refuse_message(lane);
  }
  if (!kShort && step.does.writes_dst && !zero_copy_sends_.empty() && step.count > 0 &&
      !zero_copy_sends_.free_to_write(frame.extent(step.dst, step.count, lane.at.offset, bytes))) {
    return false;
  }

  std::byte* outgoing = nullptr;
  Strided zero_copy;
  if (step.does.sends) {
    const Operand& kept = step.does.writes_dst ? step.dst : step.src;
    if (!kShort && message_bytes >= kLeastZeroCopyBytes && (step.does.writes_dst || !step.does.receives) &&
        frame.is_regular(kept, step.count)) {
      zero_copy = frame.extent(kept, step.count, lane.at.offset, bytes);
      if (!lane.send_queue->prefers_zero_copy(zero_copy)) zero_copy = {};
    }
    outgoing = lane.send_queue->reserve(message_bytes, zero_copy.count > 0 ? nullptr : received);
    if (outgoing == nullptr) return false;
  }
  if (!kShort && received != nullptr && received->zero_copy_stride != 0 && !lane.receive_queue->claim())
    return false;

  const double began = tracer_ != nullptr ? clock_seconds() : 0;
  compute<kShort>(step, frame, kShort ? 0 : lane.at.offset, bytes, received,
                  zero_copy.count > 0 ? nullptr : outgoing);
  if (received != nullptr) lane.receive_queue->release();
  if (zero_copy.count > 0) {
    zero_copy_sends_.send_zero_copy(*lane.send_queue, zero_copy, signature_);
  } else if (outgoing != nullptr) {
    lane.send_queue->commit(message_bytes, signature_);
  }
  if (tracer_ != nullptr)
    tracer_->record(plan_, plan_.lanes[&lane - lanes_.data()], step, lane.at.slice, message_bytes, began,
                    clock_seconds());
  return true;
}

template <bool kShort>
void Executor::compute(const PlanStep& step, const Frame& frame, std::size_t offset, std::size_t bytes,
                       const Message* received, std::byte* outgoing) const {
  const StepTraits& does = step.does;
  const bool final = !kShort && step.final_store && (outgoing != nullptr || !does.sends);
  const Kernel kernel = does.reduces() ? (final ? setup_.final_reduce : setup_.reduce)
                                       : (final ? setup_.final_copy : setup_.copy);
  const std::size_t received_stride =
      !kShort && received != nullptr && received->zero_copy_stride != 0 ? received->zero_copy_stride : bytes;
  const auto address = [&](Operand operand, int chunk) {
    return kShort ? frame.packed_address(operand) : frame.address(operand, chunk) + offset;
  };
  const auto run_from = [&](int chunk, std::size_t length) __attribute__((always_inline)) {
    const std::byte* src = does.reads_src ? address(step.src, chunk) : nullptr;
    std::byte* dst = does.writes_dst ? address(step.dst, chunk) : nullptr;
    std::byte* sent = outgoing != nullptr ? outgoing + chunk * bytes : nullptr;
    const std::byte* first = received != nullptr ? received->data + chunk * received_stride
                             : does.reads_dst    ? dst
                                                 : src;
    if (sent == first && !does.reduces()) sent = nullptr;  // the message moves on in its own buffer
    if (dst == nullptr) std::swap(dst, sent);
    if (dst == nullptr) return;
    if (kShort || device_ == nullptr) return kernel(dst, sent, first, src, length);
    does.reduces() ? device_->reduce(dst, sent, first, src, length, setup_.type, setup_.op)
                   : device_->copy(dst, sent, first, length);
  };
  const auto is_packed = [&](Operand operand) {
    return frame.layout(operand).chunk_stride == bytes && frame.is_regular(operand, step.count);
  };
  if (kShort ? step.count > 0
             : step.count == 1 ||
                   (step.count > 1 && received_stride == bytes && (!does.reads_src || is_packed(step.src)) &&
                    (!does.writes_dst || is_packed(step.dst)))) {
    return run_from(0, bytes * step.count);
  }
  for (int chunk = 0; !kShort && chunk < step.count; ++chunk) run_from(chunk, bytes);
}

std::string Executor::name_step(const LaneState& lane) const {
  return fmt::format("rank {} tb {} step {} ({})", plan_.rank, plan_.lanes[&lane - lanes_.data()].id,
                     lane.step().id, lane.step().does.name);
}

void Executor::refuse_message(const LaneState& lane) const {
  throw MismatchError(
      fmt::format("{} of {} got a message from rank {} that belongs to another call: the two disagree on the "
                  "schedule, count, type, "
                  "operator or root, or on the order of calls (here: count {}, {}, {})",
                  name_step(lane), printable(plan_.name), plan_.lanes[&lane - lanes_.data()].in.peer,
                  setup_.count, name_of(setup_.type), name_of(setup_.op)));
}

std::vector<Executor::Wait> Executor::waits() const {
  std::vector<Wait> waits;
  for (const LaneState& lane : lanes_) {
    if (lane.at.slice >= window_.opened()) continue;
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

}  // namespace collc

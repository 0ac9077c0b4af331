// The executor's way with chunks that differ: in size, as in an uneven call or at the end of a block that
// does not divide, or in how they are combined.
#include <fmt/core.h>

#include <cstring>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "runtime/engine/executor.h"

namespace collc {

bool Executor::advance_chunkwise(LaneState& lane) {
  Frame frame = frames_[window_.index_of_slice(lane.at.slice)];
  frame.begin = slicing_.begin(lane.at.slice);
  const std::size_t width = slicing_.width(plan_.runs_of(lane.step()), lane.at.slice);
  const std::size_t bytes = std::min(lane.piece_bytes[lane.at.step], width - lane.at.offset);
  if (!is_skipped(width, lane.at.slice) && !transfer_chunkwise(lane, frame, bytes)) return false;
  if (lane.at.advance(bytes, width, lane.step_count) == LaneCursor::Finished::slice)
    window_.finish_lane(lane.at.slice - 1);
  return true;
}

// With the counts of its blocks in its signature, a message also shows whether the two ranks agree on those.
CallSignature Executor::signature_for(const PlanStep& step) const {
  constexpr CallSignature kOddFactor = 0x9e3779b1;
  if (!slicing_.is_uneven()) return signature_;
  CallSignature counts = 0;
  int last_block = -1;
  for (const PlanRun& run : plan_.runs_of(step)) {
    if (std::exchange(last_block, run.block) != run.block)
      counts = counts * kOddFactor + static_cast<CallSignature>(extents_[run.block].count);
  }
  return signature_ + counts;
}

bool Executor::transfer_chunkwise(LaneState& lane, const Frame& frame, std::size_t bytes) {
  const PlanStep& step = lane.step();
  const Message* received = nullptr;
  if (step.does.receives && (received = lane.peek()) == nullptr) return false;
  find_byte_runs(step, plan_.runs_of(step), slicing_, frame, {lane.at.offset, bytes}, byte_runs_);
  const std::size_t message_bytes =
      byte_runs_.empty() ? 0 : byte_runs_.back().sent_at + byte_runs_.back().bytes;
  const CallSignature signature = signature_for(step);
  if (received != nullptr && (received->signature != signature || received->bytes != message_bytes))
    refuse(lane, *received);
  if (step.does.writes_dst && !are_byte_runs_writable()) return false;

  Outgoing outgoing;
  if (step.does.sends) {
    if (message_bytes >= least_long_bytes_ && byte_runs_.size() == 1 && step.keeps_what_it_sends())
      outgoing = choose_way(lane, {step.does.writes_dst ? byte_runs_[0].dst : byte_runs_[0].src,
                                   message_bytes, message_bytes, 1});
    if (!reserve(lane, outgoing, message_bytes, received)) return false;
  }
  if (received != nullptr && received->zero_copy_stride != 0) {
    const bool only_stores = !step.does.reduces() && byte_runs_.size() == 1;
    if (!lane.receive_queue->claim(only_stores ? byte_runs_[0].dst : nullptr)) return false;
  }

  const double began = tracer_ != nullptr ? clock_seconds() : 0;
  compute_byte_runs(step, received, outgoing.room);
  finish_transfer(lane, outgoing, message_bytes, signature, began);
  return true;
}

bool Executor::are_byte_runs_writable() {
  return zero_copy_sends_.empty() || std::ranges::all_of(byte_runs_, [&](const ByteRun& run) {
           return zero_copy_sends_.free_to_write({run.dst, run.bytes, 0, 1});
         });
}

void Executor::compute_byte_runs(const PlanStep& step, const Message* received, std::byte* outgoing) {
  const Kernel kernel = kernel_for(step, outgoing);
  for (const ByteRun& run : byte_runs_) {
    const KernelOperands operands(step.does, received != nullptr ? received->data + run.received_at : nullptr,
                                  run.src, run.dst, outgoing != nullptr ? outgoing + run.sent_at : nullptr);
    const auto& [dst, twin, a, b] = operands;
    if (dst == nullptr) continue;
    const Halvings halvings = halvings_to_add(run.terms.in_a, run.terms.in_b);
    if (device_ != nullptr) {
      step.does.reduces() ? device_->reduce(dst, twin, a, b, run.bytes, call_.type, device_op(), halvings)
                          : device_->copy(dst, twin, a, run.bytes);
    } else if (!step.does.reduces() || !setup_.needs_terms) {
      kernel(dst, twin, a, b, run.bytes);
    } else if (call_.user_op == nullptr) {
      setup_.mean(dst, twin, a, b, run.bytes, halvings);
    } else {
      user_kernel_.run(*call_.user_op, dst, twin, run.terms.b_is_earlier ? b : a,
                       run.terms.b_is_earlier ? a : b, run.bytes);
    }
  }
}

bool Executor::run_copies(const std::vector<PlanStep>& copies, const Frame& frame) {
  const auto find = [&](const PlanStep& copy) {
    find_byte_runs(copy, plan_.runs_of(copy), slicing_, frame, {0, frame.width}, byte_runs_);
  };
  for (std::size_t i = 0; i < copies.size() && !zero_copy_sends_.empty(); ++i) {
    find(copies[i]);
    if (!are_byte_runs_writable()) return false;
  }
  for (const PlanStep& copy : copies) {
    find(copy);
    compute_byte_runs(copy, nullptr, nullptr);
  }
  return true;
}

bool Executor::finish_means(const Frame& frame) {
  const auto all_unfinished = [&](auto&& action) {
    for (int block = 0; block < plan_.output.count; ++block) {
      const int terms = plan_.output_terms[block];
      const Operand first{plan_.output.first.space, plan_.output.first.block + block, 0};
      for (int chunk = 0; chunk < plan_.shape.block_chunks && !std::has_single_bit<unsigned>(terms);
           ++chunk) {
        const std::size_t bytes =
            slicing_.block(plan_.input_space_blocks + block).part(chunk, frame.begin, frame.width);
        if (bytes > 0 && !action(frame.chunk_address(first, chunk), bytes, terms)) return false;
      }
    }
    return true;
  };
  return all_unfinished([&](std::byte* sums, std::size_t bytes, int) {
           return zero_copy_sends_.free_to_write({sums, bytes, 0, 1});
         }) &&
         all_unfinished([&](std::byte* sums, std::size_t bytes, int terms) {
           device_ != nullptr ? device_->finish_mean(sums, bytes, call_.type, terms)
                              : finish_mean(sums, bytes, call_.type, terms);
           return true;
         });
}

void Executor::refuse(const LaneState& lane, const Message& message) const {
  const int peer = plan_.lanes[&lane - lanes_.data()].in.peer;
  const std::span<const PlanRun> runs = plan_.runs_of(lane.step());
  if (!plan_.shape.uneven || runs.empty()) refuse_message(lane);
  const int block = runs[0].block;
  if (runs.size() > 1) {
    throw MismatchError(
        fmt::format("ranks {} and {} disagree on the count of one of the blocks in a message, or else on the "
                    "schedule, type, operator, root or order of calls; {} of {} found it",
                    peer, plan_.rank, name_step(lane), printable(plan_.name)));
  }
  // The sender's count is in the signature. If that fits the message's length, the rest of the call agrees.
  const std::size_t theirs = static_cast<CallSignature>(message.signature - signature_);
  Slicing as_they_cut;
  as_they_cut.cut(plan_.shape, limits_, theirs, slicing_.element_bytes);
  if (as_they_cut.bytes_in(runs, 0, std::min(lane.piece_bytes[lane.at.step], as_they_cut.slice_bytes)) !=
      message.bytes)
    refuse_message(lane);
  throw MismatchError(describe_wrong_count(block, peer, theirs));
}

std::string Executor::describe_wrong_count(int block, int peer, std::size_t theirs) const {
  return fmt::format("ranks {0} and {1} disagree on a count: rank {0} sends {2}, but rank {1} expects {3}",
                     peer, plan_.rank, counted(static_cast<std::int64_t>(theirs), "element"),
                     with_commas(static_cast<std::int64_t>(extents_[block].count)));
}

// The schedule runs once with each chunk's count in place of its data, so a rank learns of just the blocks
// that will pass through it.
bool Executor::pass_counts(LaneState& lane) {
  const PlanStep& step = lane.step();
  const std::size_t bytes = step.count * sizeof(std::uint64_t);
  const Message* received = nullptr;
  if (step.does.receives && (received = lane.peek()) == nullptr) return false;
  if (received != nullptr) {
    if (received->signature != signature_ || received->bytes != bytes) refuse_message(lane);
    learn_counts(step, received->data);
  }
  std::byte* outgoing = step.does.sends ? lane.send_queue->reserve(bytes, nullptr) : nullptr;
  if (step.does.sends && outgoing == nullptr) return false;
  if (received != nullptr) lane.receive_queue->release();
  if (step.does.sends) {
    for (const PlanRun& run : plan_.runs_of(step)) {
      const std::uint64_t count = extents_[run.block].count;
      for (int i = 0; i < run.count; ++i, outgoing += sizeof(count))
        std::memcpy(outgoing, &count, sizeof(count));
    }
    lane.send_queue->commit(bytes, signature_);
  }
  if (lane.at.finish_step(lane.step_count) == LaneCursor::Finished::slice) window_.finish_lane(0);
  return true;
}

void Executor::learn_counts(const PlanStep& step, const std::byte* counts) {
  for (const PlanRun& run : plan_.runs_of(step)) {
    std::uint64_t count = 0;
    std::memcpy(&count, counts, sizeof(count));
    counts += run.count * sizeof(count);
    if (run.block >= plan_.input_space_blocks + plan_.output_space_blocks) extents_[run.block].count = count;
    if (extents_[run.block].count != count)
      throw MismatchError(describe_wrong_count(run.block, plan_.blocks[run.block].source, count));
  }
}

}  // namespace collc

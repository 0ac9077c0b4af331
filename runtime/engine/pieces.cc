#include "runtime/engine/pieces.h"

#include "runtime/engine/peer_errors.h"

namespace collc {

void Executor::RegularPiece::compute(const Message* received, std::byte* outgoing) const {
  const StepTraits& does = step.does;
  const std::size_t received_stride =
      received != nullptr && received->zero_copy_stride != 0 ? received->zero_copy_stride : width;
  if (of.setup_.needs_terms && does.reduces()) {
    find_byte_runs(step, of.plan_.runs_of(step), of.slicing_, frame, {offset, width, received_stride},
                   of.byte_runs_);
    return of.compute_byte_runs(step, received, outgoing);
  }
  const Kernel kernel = of.kernel_for(step, outgoing);
  const auto run_from = [&](int chunk, std::size_t length) {
    const auto [dst, twin, a, b] =
        KernelOperands(does, received != nullptr ? received->data + chunk * received_stride : nullptr,
                       does.reads_src ? frame.address(step.src, chunk) + offset : nullptr,
                       does.writes_dst ? frame.address(step.dst, chunk) + offset : nullptr,
                       outgoing != nullptr ? outgoing + chunk * width : nullptr);
    if (dst == nullptr) return;
    if (of.device_ == nullptr) return kernel(dst, twin, a, b, length);
    does.reduces() ? of.device_->reduce(dst, twin, a, b, length, of.call_.type, of.device_op(), {})
                   : of.device_->copy(dst, twin, a, length);
  };
  const auto is_packed = [&](Operand operand) {
    return frame.layout(operand).chunk_stride == width && frame.is_regular(operand, step.count);
  };
  if (step.count > 1 && received_stride == width && (!does.reads_src || is_packed(step.src)) &&
      (!does.writes_dst || is_packed(step.dst))) {
    return run_from(0, bytes);
  }
  for (int chunk = 0; chunk < step.count; ++chunk) run_from(chunk, width);
}

Executor::ChunkwisePiece::ChunkwisePiece(Executor& executor, const LaneState& lane)
    : of(executor),
      step(lane.step()),
      slice_width(of.slicing_.width(of.plan_.runs_of(step), lane.at.slice)),
      width(std::min(lane.operation().piece_bytes, slice_width - lane.at.offset)),
      signature(of.signature_) {
  Frame frame = of.frames_[of.window_.index_of_slice(lane.at.slice)];
  frame.slice = lane.at.slice;
  find_byte_runs(step, of.plan_.runs_of(step), of.slicing_, frame, {lane.at.offset, width}, of.byte_runs_);
  if (!of.byte_runs_.empty()) bytes = of.byte_runs_.back().sent_at + of.byte_runs_.back().bytes;
  if (!of.slicing_.is_uneven()) return;
  // With the counts of its blocks in its signature, a message also shows whether the two ranks agree on
  // those.
  constexpr CallSignature kOddFactor = 0x9e3779b1;
  CallSignature counts = 0;
  int last_block = -1;
  for (const PlanRun& run : of.plan_.runs_of(step)) {
    if (std::exchange(last_block, run.block) != run.block)
      counts = counts * kOddFactor + static_cast<CallSignature>(of.extents_[run.block].count);
  }
  signature += counts;
}

std::optional<Strided> Executor::ChunkwisePiece::kept_data() const {
  if (of.byte_runs_.size() != 1) return std::nullopt;
  return Strided{step.does.writes_dst ? of.byte_runs_[0].dst : of.byte_runs_[0].src, bytes, bytes, 1};
}

/// Above its count, each number has that of the longest block that its sender has heard of. In an alltoall,
/// every rank hears from all others in the end.
void Executor::CountsPiece::compute(const Message* received, std::byte* outgoing) const {
  constexpr int kCountBits = 48;
  const Plan& plan = of.plan_;
  std::uint16_t& longest = of.longest_count_.bits;
  std::size_t at = 0;
  for (const PlanRun& run : plan.runs_of(step)) {
    std::uint64_t number = of.extents_[run.block].count;
    if (received != nullptr) std::memcpy(&number, received->data + at, sizeof(number));
    const std::uint64_t count = number % (std::uint64_t{1} << kCountBits);
    longest = std::max(longest, static_cast<std::uint16_t>(number >> kCountBits));
    if (run.block >= plan.input_space_blocks + plan.output_space_blocks) of.extents_[run.block].count = count;
    if (of.extents_[run.block].count != count) {
      const int source = plan.blocks[run.block].source;
      throw Disagreement(of.describe_wrong_count(run.block, source, count), source, of.number_);
    }
    number = count | std::uint64_t{longest} << kCountBits;
    for (int i = 0; i < run.count; ++i, at += sizeof(number)) {
      if (outgoing != nullptr) std::memcpy(outgoing + at, &number, sizeof(number));
    }
  }
}

Kernel Executor::kernel_for(const PlanStep& step, const std::byte* outgoing) const {
  const bool final = step.final_store && (outgoing != nullptr || !step.does.sends);
  return step.does.reduces() ? (final ? setup_.final_reduce : setup_.reduce)
                             : (final ? setup_.final_copy : setup_.copy);
}

void Executor::apply_user_op(const KernelOperands& operands, std::size_t bytes, Terms terms) {
  const auto& [dst, twin, a, b] = operands;
  user_kernel_.run(*call_.user_op, dst, twin, terms.b_is_earlier ? b : a, terms.b_is_earlier ? a : b, bytes);
}

void Executor::unpack_short_output() const {
  const std::size_t block_bytes = width_ * plan_.shape.block_chunks;
  const Operand first = plan_.output.first;
  for (int block = 0; block < plan_.output.count; ++block)
    call_.packer->unpack(block, 0, block_bytes,
                         spaces_[static_cast<int>(first.space)] + (first.block + block) * block_bytes);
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
      apply_user_op(operands, run.bytes, run.terms);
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
            slicing_.block(plan_.input_space_blocks + block).part_of_slice(chunk, frame.slice);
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

}  // namespace collc

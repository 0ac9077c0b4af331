#include "runtime/engine/aliasing.h"

#include <optional>

#include "runtime/engine/step_order.h"

namespace collc {
namespace {

class AliasCheck {
 public:
  AliasCheck(const Rank& part, CollectiveKind kind, int chunks)
      : part_(part),
        result_has_own_input_(kind == CollectiveKind::allreduce || kind == CollectiveKind::reduce ||
                              kind == CollectiveKind::scan),
        chunks_(chunks) {}

  bool run() {
    for (int lane = 0; lane < std::ssize(part_.lanes); ++lane) {
      for (int step = 0; step < std::ssize(part_.lanes[lane].steps); ++step) note_uses({lane, step});
    }
    return std::ranges::all_of(chunks_, [&](const Uses& uses) { return is_safe(uses); });
  }

 private:
  struct Uses {
    std::vector<StepPosition> input_reads;
    std::vector<StepPosition> output_writes;
  };

  const Step& step_at(StepPosition position) const { return part_.lanes[position.lane].steps[position.step]; }

  void note_uses(StepPosition position) {
    const Step& step = step_at(position);
    const bool reads = step.traits().reads_src && step.src.buffer == Buffer::input;
    const bool copies_onto_itself = reads && step.type == StepType::cpy && step.src.offset == step.dst.offset;
    const bool writes = step.traits().writes_dst && step.dst.buffer == Buffer::output && !copies_onto_itself;
    for (int i = 0; reads && i < step.count; ++i)
      chunks_[step.src.offset + i].input_reads.push_back(position);
    for (int i = 0; writes && i < step.count; ++i)
      chunks_[step.dst.offset + i].output_writes.push_back(position);
  }

  bool is_safe(const Uses& uses) {
    // If the only write stores a result that the only read went into, the messages between them order the
    // two.
    const bool is_ordered_by_data = result_has_own_input_ && uses.input_reads.size() == 1 &&
                                    uses.output_writes.size() == 1 && uses.input_reads != uses.output_writes;
    return is_ordered_by_data || std::ranges::all_of(uses.input_reads, [&](StepPosition read) {
             return std::ranges::all_of(uses.output_writes,
                                        [&](StepPosition write) { return precedes(read, write); });
           });
  }

  bool precedes(StepPosition read, StepPosition write) {
    if (--comparisons_left_ < 0) return false;
    if (read == write) return step_at(read).src.offset == step_at(read).dst.offset;
    if (read.lane == write.lane) return read.step < write.step;
    if (!order_ && StepOrder::is_affordable(part_.lanes)) order_.emplace(part_.lanes);
    return order_ && order_->precedes(read, write);
  }

  const Rank& part_;
  bool result_has_own_input_;
  std::vector<Uses> chunks_;
  std::optional<StepOrder> order_;
  std::int64_t comparisons_left_ = 1 << 24;
};

}  // namespace

bool may_alias(const Rank& part, CollectiveKind kind, int chunks) {
  return part.copies.empty() && AliasCheck(part, kind, chunks).run();
}

}  // namespace collc

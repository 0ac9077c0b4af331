#include "compiler/verify/symbolic_state.h"

#include "compiler/verify/contents_recorder.h"

namespace collc {

SymbolicState::SymbolicState(const StepNumbers& numbers, const Schedule& schedule, Range ranks,
                             Placement placement, Options options)
    : SymbolicMemory(schedule.rank_count(), ranks.begin, options.focus, options.recorder), numbers_(numbers) {
  const Collective collective = schedule.collective();
  for (int rank = ranks.begin; rank < ranks.end; ++rank) {
    const RankMemory addresses(schedule, collective, rank, placement);
    add_rank(addresses, addresses.partition_for(schedule.ranks[rank]), collective);
    if (options.applies_copies) apply_copies(schedule.ranks[rank], rank);
  }
}

void SymbolicState::apply_copies(const Rank& part, int rank) {
  for (const InitialCopy& copy : part.copies) {
    read(rank, {Buffer::input, copy.input_index}, 1, kNoNode, result_);
    write(rank, {Buffer::output, copy.output_index}, 1, result_);
    if (recorder() != nullptr) recorder()->record(*this, kNoNode, result_[0]);
  }
}

void SymbolicState::run(const WaitGraph& graph) {
  std::vector<Piece> sent;
  std::vector<Range> messages(numbers_.size());
  for (const Node node : graph.order()) {
    const Node sender = graph.waits(node).message;
    const Range message = sender != kNoNode ? messages[sender] : Range{};
    const std::span<const Piece> result =
        execute(node, std::span(sent).subspan(message.begin, message.size()));
    if (!numbers_.step(node).traits().sends) continue;
    messages[node] = {static_cast<int>(sent.size()), static_cast<int>(sent.size() + result.size())};
    sent.insert(sent.end(), result.begin(), result.end());
  }
}

std::span<const Piece> SymbolicState::execute(Node node, std::span<const Piece> message) {
  const Step& step = numbers_.step(node);
  if (step.type == StepType::nop) return {};
  const StepTraits& does = step.traits();
  const int rank = numbers_.rank(node);
  const Memory& memory = memory_of(rank);
  if (does.reduces()) {
    if (does.reads_dst) read(rank, step.dst, step.count, node, left_);
    read(rank, step.src, step.count, node, right_);
    add(does.receives ? message : left_, right_, node, result_);
  } else {
    does.receives ? result_.assign(message.begin(), message.end())
                  : read(rank, step.src, step.count, node, result_);
    for (std::size_t i = 0; recorder() != nullptr && i < result_.size(); ++i)
      recorder()->record(*this, node, result_[i]);
  }
  const std::ptrdiff_t stored = pieces_stored();
  if (does.writes_dst && !memory.addresses.is_idle(step)) write(rank, step.dst, step.count, result_);
  const int cells_read =
      does.reads_src ? memory.partition.cells_of(memory.addresses.cells(step.src, step.count)).size() : 0;
  effort_.spend(std::max({std::ssize(result_), pieces_stored() - stored, std::ptrdiff_t{cells_read}}));
  return result_;
}

}  // namespace collc

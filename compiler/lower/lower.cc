#include "compiler/lower/lower.h"

#include "compiler/lower/buffers.h"
#include "compiler/lower/passes.h"

namespace collc {

std::vector<VersionUse> find_uses(const Dataflow& flow) {
  std::vector<VersionUse> uses(flow.versions.size());
  for (int index = 0; index < std::ssize(flow.transfers); ++index) {
    const Transfer& transfer = flow.transfers[index];
    int position = 0;
    for (const Move& move : flow.moves_of(transfer)) {
      uses[move.result].maker = index;
      if (move.operand != kNoVersion) ++uses[move.operand].reads;
      VersionUse& sent = uses[move.sent];
      ++sent.reads;
      const int largest =
          sent.largest_message == kNoTransfer ? 0 : flow.transfers[sent.largest_message].moves.size();
      if (!transfer.is_local() && transfer.moves.size() > largest) {
        sent.largest_message = index;
        sent.position = position;
      }
      ++position;
    }
  }
  return uses;
}

Schedule lower(const Dataflow& flow, Placement placement) {
  const Collective& collective = flow.collective;
  Schedule schedule;
  schedule.kind = collective.kind();
  schedule.kind_spelling = name_of(schedule.kind);
  schedule.declaration = collective.declaration();
  if (has_root(schedule.kind)) schedule.root = collective.root();
  schedule.loop_chunks = collective.loop_chunks();
  schedule.channels = flow.channels;
  schedule.in_place = placement == Placement::in_place;
  schedule.out_of_place = !schedule.in_place;

  const std::vector<VersionUse> uses = find_uses(flow);
  BufferPass buffers(flow, uses, placement);
  std::vector<std::vector<Operation>> all_operations = order_operations(flow);
  for (int id = 0; id < collective.ranks(); ++id) {
    std::vector<Operation> operations = std::move(all_operations[id]);
    Rank& rank = schedule.ranks.emplace_back();
    rank.input_chunks = collective.input_size(id);
    rank.output_chunks = collective.output_size(id);
    rank.lanes = assign_lanes(flow, uses, operations);
    fuse_operations(flow, operations);
    add_dependencies(buffers.run(id, operations, rank), rank);
  }
  return schedule;
}

}  // namespace collc

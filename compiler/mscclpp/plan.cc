#include "compiler/mscclpp/plan.h"

#include <fmt/ranges.h>

#include "compiler/support/text.h"

namespace collc::mscclpp {
namespace {

std::string names_of(const std::vector<Operand>& operands, std::string_view separator) {
  std::vector<std::string> names(operands.size());
  std::ranges::transform(operands, names.begin(), [](const Operand& operand) { return name_of(operand); });
  return fmt::to_string(fmt::join(names, separator));
}

}  // namespace

std::int64_t ExecutionPlan::operation_count() const {
  std::int64_t count = 0;
  for_each_operation(*this, [&](StepId, const Operation&) { ++count; });
  return count;
}

int ExecutionPlan::most_blocks() const {
  std::size_t most = 0;
  for (const GpuPlan& gpu : gpus) most = std::max(most, gpu.blocks.size());
  return static_cast<int>(most);
}

std::string_view ExecutionPlan::collective_name() const {
  return kind >= CollectiveKind::declared ? collective_spelling : collc::name_of(kind);
}

Collective ExecutionPlan::collective(int parts) const {
  if (declaration) return Collective(declaration);
  const int blocks = has_rank_blocks(kind) ? rank_count() : 1;
  return {kind, rank_count(), largest_chunks() / blocks * parts, root.value_or(0)};
}

int ExecutionPlan::largest_chunks() const {
  return std::max(gpus[0].chunks_of(Buffer::input), gpus[0].chunks_of(Buffer::output));
}

int ExecutionPlan::bounded_chunks() const {
  return gpus[0].chunks_of(collective_spelling == "allgather" ? Buffer::output : Buffer::input);
}

std::int64_t ExecutionPlan::scratch_room(int gpu) const {
  return std::int64_t{gpus[gpu].chunks_of(Buffer::scratch)} * (has_packet_scratch || reuses_scratch ? 2 : 1);
}

std::int64_t ExecutionPlan::most_chunk_bytes() const {
  std::int64_t chunks = largest_chunks();
  for (int gpu = 0; gpu < rank_count() && !reuses_scratch; ++gpu)
    chunks = std::max(chunks, scratch_room(gpu) * (has_double_scratch ? 2 : 1));
  const std::uint64_t most = std::min<std::uint64_t>(limits::kOffset / chunks, max_bytes / bounded_chunks());
  return static_cast<std::int64_t>(most - most % alignment);
}

std::string describe(const ExecutionPlan& plan) {
  return fmt::format("{} on {}{}, {}", printable(plan.collective_name()), counted(plan.rank_count(), "GPU"),
                     has_root(plan.kind) && plan.root ? fmt::format(", root {}", *plan.root) : "",
                     collc::name_of(plan.in_place ? Placement::in_place : Placement::out_of_place));
}

std::string name_of(const ExecutionPlan& plan, StepId id) {
  return fmt::format("GPU {} tb {} op {} ({})", id.rank, id.lane, id.step, plan.at(id).traits().name);
}

std::string name_of(const Operand& operand) {
  return collc::name_of(ChunkRef{operand.buffer, operand.index}, operand.size) +
         (operand.reach == Reach::remote  ? fmt::format(" of GPU {}", operand.target)
          : operand.reach == Reach::group ? " of its group"
                                          : "");
}

std::string effect_of(const ExecutionPlan& plan, StepId id) {
  const Operation& op = plan.at(id);
  if (op.moves_data()) {
    return fmt::format("{} = {}{}{}", names_of(op.destinations, ", "),
                       names_of(op.sources, op.traits().data == OpTraits::Data::sum ? " + " : ", "),
                       op.slices > 1 ? fmt::format(", slice {} of {}", op.slice, op.slices) : "",
                       op.is_by_port() ? ", by a port" : "");
  }
  if (op.code == OpCode::barrier)
    return fmt::format("barrier {} of {}", op.barrier, counted(op.barrier_blocks, "block"));
  if (op.code == OpCode::pipeline) return fmt::format("repeats the next {}", counted(op.body, "operation"));
  if (op.code == OpCode::nop) return "joins the threads of its block";
  if (op.code == OpCode::sem_acquire || op.code == OpCode::sem_release)
    return "semaphore " + listed(op.semaphores);
  std::vector<int> peers(op.channels.size());
  std::ranges::transform(op.channels, peers.begin(),
                         [&](int channel) { return plan.gpus[id.rank].peers_of(op.kind)[channel]; });
  return fmt::format("{} channel {}, with GPU {}", name_of(op.kind), fmt::join(op.channels, ", "),
                     fmt::join(peers, ", "));
}

}  // namespace collc::mscclpp

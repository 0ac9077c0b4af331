#include <fmt/core.h>

#include "compiler/mscclpp/checks.h"
#include "compiler/verify/wrong_output.h"

namespace collc::mscclpp {
namespace {

/// One launch on symbols. Packets are of no use as plain data, nor the other way round, so they lie in a
/// second scratch behind the first, and a write to either spoils the other.
class SymbolicLaunch : public SymbolicMemory {
 public:
  SymbolicLaunch(const Events& events, const WaitOrder& order, int launch, const Collective& collective,
                 std::optional<ChunkId> focus = {})
      : SymbolicMemory(collective.ranks(), 0, focus), events_(events) {
    for (int gpu = 0; gpu < collective.ranks(); ++gpu) add_gpu(gpu, collective);
    for (const Node node : order.order()) {
      if (events[node].kind == Event::Kind::work && events[node].launch == launch) execute(node);
    }
  }

 private:
  int scratch_cells(int gpu) const { return events_.memories[gpu].size_of(Buffer::scratch); }

  void add_gpu(int gpu, const Collective& collective) {
    const std::pair starts{collective.input_start(gpu), collective.output_start(gpu)};
    const RankMemory addresses(
        {collective.input_size(gpu), collective.output_size(gpu), 2 * scratch_cells(gpu)},
        events_.plan.in_place ? std::optional(starts) : std::nullopt);
    Partition<int> partition;
    for (int cell = 0; cell < addresses.cells(); ++cell) partition.cut_at({cell, cell + 1});
    partition.finish();
    add_rank(addresses, std::move(partition), collective);
  }

  ChunkRef place_of(const Access& access) const {
    return {access.buffer, access.cell + (access.is_packets ? scratch_cells(access.gpu) : 0)};
  }

  void execute(Node node) {
    sum_.clear();
    for (const Access& access : events_.accesses_of(node)) {
      if (access.writes) {
        if (access.buffer == Buffer::scratch) spoil(access);
        write(access.gpu, place_of(access), 1, sum_);
        continue;
      }
      read(access.gpu, place_of(access), 1, node, term_);
      if (!sum_.empty()) add(std::vector(term_), sum_, node, term_);
      std::swap(sum_, term_);
    }
  }

  void spoil(const Access& access) {
    const std::array<Piece, 1> nothing{{{0, 1, uninitialised()}}};
    const int first =
        access.is_packets ? access.cell : scratch_cells(access.gpu) + std::max(access.cell - 1, 0);
    const int last = access.is_packets ? access.cell + 1 : scratch_cells(access.gpu) + access.cell;
    for (int cell = first; cell <= last; ++cell) write(access.gpu, {Buffer::scratch, cell}, 1, nothing);
  }

  const Events& events_;
  std::vector<Piece> sum_;
  std::vector<Piece> term_;
};

Node last_writer(const Events& events, const WaitOrder& order, int launch, int gpu, int index) {
  const RankMemory& memory = events.memories[gpu];
  const auto writes_it = [&](const Access& access) {
    return access.writes && access.gpu == gpu &&
           memory.cell({access.buffer, access.cell}) == memory.cell({Buffer::output, index});
  };
  const auto writer = std::find_if(order.order().rbegin(), order.order().rend(), [&](Node node) {
    return events[node].launch == launch && std::ranges::any_of(events.accesses_of(node), writes_it);
  });
  return writer != order.order().rend() ? *writer : kNoNode;
}

}  // namespace

void check_result(const Events& events, const WaitOrder& order, int launch, std::optional<int>& root,
                  FindingLog& log) {
  const ExecutionPlan& plan = events.plan;
  const auto parts = static_cast<int>(events.scale.chunk);
  Collective collective = plan.collective(parts);
  const SymbolicLaunch state(events, order, launch, collective);
  if (has_root(plan.kind)) {
    if (!root) root = infer_root(state, collective);
    collective = Collective(plan.kind, collective.ranks(), collective.block_chunks(), *root);
  }
  report_wrong_outputs(state, collective, log, [&](int gpu, int index) {
    const SymbolicLaunch focused(events, order, launch, collective, collective.output_chunk(gpu, index));
    const std::string owner =
        fmt::format("GPU {}{}", gpu, launch > 0 ? ", with the second half of the scratch," : "");
    Finding finding = explain_wrong_output(focused, collective, gpu, index, owner, parts)
                          .finding(last_writer(events, order, launch, gpu, index), [&](Node node) {
                            return std::pair(events[node].op, events.line_of(node));
                          });
    finding.place =
        finding.steps.empty() ? FileLine{plan.file, plan.gpus[gpu].line} : plan.place_of(finding.steps[0]);
    return finding;
  });
}

}  // namespace collc::mscclpp

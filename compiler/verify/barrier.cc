// In a barrier, a rank's token must have met every other rank's. It may meet one more than once.
#include <fmt/core.h>

#include "compiler/verify/checks.h"
#include "compiler/verify/symbolic_state.h"

namespace collc {

void check_barrier(const WaitGraph& graph, Placement placement, FindingLog& log) {
  const Schedule& schedule = graph.schedule();
  const SymbolicState state(graph, placement);
  std::vector<Value> tokens(schedule.rank_count());
  for (int rank = 0; rank < schedule.rank_count(); ++rank) tokens[rank] = state.output(rank, 0);
  const std::vector<std::vector<Range>> heard = state.ranks_in(tokens);
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    if (heard[rank] == std::vector<Range>{{0, schedule.rank_count()}}) continue;
    const int absent = heard[rank].empty() || heard[rank][0].begin > 0 ? 0 : heard[rank][0].end;
    log.fold("leaves early", rank, [&] {
      return Finding{
          .kind = "wrong-result",
          .message = fmt::format("o[0] of rank {0}{1} has no word of rank {2}, so rank {0} may leave the "
                                 "barrier before rank {2} has entered it",
                                 rank, placement_suffix(schedule, placement), absent),
          .place = schedule.ranks[rank].place};
    });
  }
}

}  // namespace collc

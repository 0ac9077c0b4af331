#include "compiler/verify/verify_part.h"

#include <fmt/core.h>

#include <span>

#include "collc/error.h"
#include "compiler/verify/checks.h"
#include "compiler/verify/contents_recorder.h"
#include "compiler/verify/expectation.h"

namespace collc {
namespace {

class PartCheck {
 public:
  PartCheck(const Schedule& schedule, int rank, std::vector<Contract> contracts)
      : schedule_(schedule),
        rank_(rank),
        contracts_(std::move(contracts)),
        numbers_(schedule),
        ends_(numbers_.size()) {}

  Contents run() {
    FindingLog log;
    check_structure(schedule_, {rank_, rank_ + 1}, log);
    refuse_errors(log);
    match_contracts();
    const Matching nothing{{}, {}, std::vector<Node>(numbers_.size(), kNoNode)};
    const WaitGraph graph(schedule_, numbers_, nothing);
    if (!graph.cycle().empty()) refuse(graph.cycle()[0], "waits for itself");
    check_levels(graph);
    check_races(graph, schedule_.placements()[0], log);
    refuse_errors(log);
    return check_data(graph);
  }

 private:
  struct Ends {
    const Contract* received = nullptr;
    const Contract* sent = nullptr;
    const Contract* makes_room = nullptr;  ///< the message whose receipt the send waits for
  };

  std::size_t chunks_moved() const {
    std::size_t chunks = 0;
    for (const Lane& lane : schedule_.ranks[rank_].lanes)
      for (const Step& step : lane.steps) chunks += step.count;
    return chunks;
  }

  [[noreturn]] void refuse(std::string_view fault) const {
    throw ScheduleError(fmt::format("the part of rank {} in {} is wrong: {}", rank_, schedule_.name, fault));
  }
  [[noreturn]] void refuse(Node node, std::string_view fault) const {
    refuse(fmt::format("{} {}", name_of(schedule_, numbers_.id(node)), fault));
  }
  void refuse_errors(FindingLog& log) const {
    if (log.has_errors()) refuse(errors_in(log.take()));
  }

  /// A connection carries its messages in the order of their levels.
  void match_contracts() {
    const auto connection_of = [](const Contract& each) {
      return std::tuple(each.from, each.to, each.channel);
    };
    std::ranges::stable_sort(
        contracts_, {}, [&](const Contract& each) { return std::pair(connection_of(each), each.level); });
    const auto contracts_of = [&](std::tuple<int, int, int> connection) {
      return std::span<const Contract>(std::ranges::lower_bound(contracts_, connection, {}, connection_of),
                                       std::ranges::upper_bound(contracts_, connection, {}, connection_of));
    };
    std::size_t matched = 0;
    Node node = 0;
    for (const Lane& lane : schedule_.ranks[rank_].lanes) {
      const auto incoming = contracts_of({lane.recv_peer, rank_, lane.channel});
      const auto outgoing = contracts_of({rank_, lane.send_peer, lane.channel});
      std::size_t received = 0;
      std::size_t sent = 0;
      for (const Step& step : lane.steps) {
        const auto take = [&](const auto& messages, std::size_t& taken) {
          if (taken == messages.size()) refuse(node, "has a message that no contract covers");
          const Contract& contract = messages[taken++];
          if (total_size(contract.chunks) != step.count) refuse(node, "has a message of the wrong length");
          return &contract;
        };
        if (step.traits().receives) ends_[node].received = take(incoming, received);
        if (step.traits().sends && sent >= kBufferingOfParts)
          ends_[node].makes_room = &outgoing[sent - kBufferingOfParts];
        if (step.traits().sends) ends_[node].sent = take(outgoing, sent);
        ++node;
      }
      matched += received + sent;
    }
    if (matched != contracts_.size()) refuse("some message has no step");
  }

  /// A step's time is twice the level of what it receives, or else one less than twice that of what it sends.
  /// No wait may lead to a later time, nor across ranks to the same. So no cycle of waits can cross ranks.
  void check_levels(const WaitGraph& graph) const {
    std::vector<int> times(numbers_.size());
    for (const Node node : graph.order()) {
      int awaited = 0;
      for (const Node earlier : graph.waits(node).all())
        awaited = std::max(awaited, earlier != kNoNode ? times[earlier] : 0);
      const auto [received, sent, makes_room] = ends_[node];
      const int time = times[node] = received != nullptr ? 2 * received->level
                                     : sent != nullptr   ? 2 * sent->level - 1
                                                         : awaited;
      if (time < awaited || (sent != nullptr && time >= 2 * sent->level) ||
          (makes_room != nullptr && time <= 2 * makes_room->level))
        refuse(node, "waits for a message that is not of an earlier level, and so may deadlock");
    }
  }

  Contents check_data(const WaitGraph& graph) const {
    ContentsRecorder recorder(numbers_, schedule_);
    // The blocks in a step of an alltoall are seldom neighbours, so nearly each chunk is a run.
    if (schedule_.collective().kind() == CollectiveKind::alltoall) recorder.reserve(chunks_moved());
    SymbolicState state(numbers_, schedule_, {rank_, rank_ + 1}, schedule_.placements()[0],
                        {.recorder = &recorder});
    std::vector<Piece> message;
    for (const Node node : graph.order()) {
      message.clear();
      if (const Contract* contract = ends_[node].received) {
        const Value value =
            contract->contributors.count > 0 ? state.assume(contract->contributors) : state.own_source();
        for (const ChunkRange run : contract->chunks)
          message.push_back({run.begin, static_cast<int>(run.size()), value});
      }
      const std::span<const Piece> result = state.execute(node, message);
      if (ends_[node].sent != nullptr && !fulfils(state, result, *ends_[node].sent))
        refuse(node, "sends something else than its contract says");
    }
    Expectation(schedule_.collective()).for_each_wrong(state, rank_, [&](const Expectation::Verdict& wrong) {
      refuse(fmt::format("o[{}] does not end as the collective defines", wrong.index));
    });
    return recorder.take(schedule_.root.value_or(0));
  }

  static bool fulfils(const SymbolicState& state, std::span<const Piece> pieces, const Contract& contract) {
    const Contributors wanted =
        contract.contributors.count > 0 ? contract.contributors : Contributors::of(state.own_source());
    std::vector<ChunkRange> sent;
    std::vector<ChunkRange> promised;
    for (const Piece& piece : pieces) {
      if (!state.sum(piece.value).is_one_chunk || state.sum(piece.value).contributors != wanted) return false;
      append(sent, {piece.chunk, piece.chunk + piece.count});
    }
    for (const ChunkRange run : contract.chunks) append(promised, run);
    return sent == promised;
  }

  const Schedule& schedule_;
  int rank_;
  std::vector<Contract> contracts_;
  StepNumbers numbers_;
  std::vector<Ends> ends_;  ///< by node
};

}  // namespace

void verify_part(Schedule& schedule, int rank, std::vector<Contract> contracts) {
  schedule.contents = std::make_shared<const Contents>(PartCheck(schedule, rank, std::move(contracts)).run());
}

}  // namespace collc

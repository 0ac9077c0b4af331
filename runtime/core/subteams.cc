#include "runtime/core/subteams.h"

#include <fmt/core.h>

#include <numeric>
#include <thread>

#include "compiler/support/clock.h"
#include "compiler/support/text.h"
#include "runtime/core/team_bootstrap.h"

namespace collc {
namespace {

class Voters final : public Election::Ranks {
 public:
  explicit Voters(Team& team) : team_(team) {}

  void send(int rank, const ControlMessage& message) override {
    if (Peer* way = team_.context().way_to(team_.membership().processes[rank]->id)) message.send_to(*way);
  }
  bool is_gone(int rank) override { return team_.is_gone(rank); }

 private:
  Team& team_;
};

std::set<int> hold_election(Team& team, Context::Lock& lock, std::uint64_t id, std::set<int> absent) {
  constexpr double kLongestStep = 0.05;  // this process may itself have been stopped
  Context& context = team.context();
  Voters voters(team);
  Election election({id, team.rank(), team.size(), team.options().timeout}, std::move(absent),
                    context.ballot_box(), voters);
  for (double last = clock_seconds();;) {
    const double now = clock_seconds();
    while (context.progress(Mover::caller) != Context::Activity::none && !lock.is_wanted()) {
    }
    context.inspect(now);
    const auto decided = election.advance(std::min(now - std::exchange(last, now), kLongestStep));
    context.send_posts();
    if (decided) return *decided;
    lock.release_during([&] {
      if (team.options().on_idle) team.options().on_idle();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  }
}

}  // namespace

Team::Owner subteam(Team& parent, std::span<const int> ranks, std::uint64_t name) {
  return Team::make(parent.context(),
                    parent.membership().subset(hash_with(parent.membership().id, name), ranks),
                    parent.options(), parent.folder());
}

Team::Owner split(Team& parent, int color, int key) {
  struct Wish {
    int color;
    int key;
  };
  const Wish own{color, key};
  const std::vector<Wish> wishes = gather_all(parent, &own);
  std::vector<int> ranks(parent.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::erase_if(ranks, [&](int rank) { return wishes[rank].color != color; });
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return wishes[rank].key; });
  return subteam(parent, ranks, hash_with(parent.calls_started(), color));
}

Survivors agree_on_survivors(Team& team, std::span<const int> excluded) {
  for (const int rank : excluded) {
    if (rank < 0 || rank >= team.size())
      throw UsageError(fmt::format("cannot leave out rank {} of {}", rank, counted(team.size(), "rank")));
  }
  Context::Lock lock(team.own_context());
  std::set<int> absent(excluded.begin(), excluded.end());
  if (const int named = team.absent_rank(); named != RunError::kNoRank) absent.insert(named);
  Survivors survivors{{}, {}, team.next_election()};
  absent = hold_election(team, lock, survivors.name, std::move(absent));
  if (absent.contains(team.rank())) {
    throw RunError(
        fmt::format("the other ranks of {} go on without this one, rank {} {}", team.membership().name(),
                    team.membership().world_rank(team.rank()), team.context().self().whereabouts()),
        team.rank());
  }
  for (int rank = 0; rank < team.size(); ++rank)
    (absent.contains(rank) ? survivors.absent : survivors.ranks).push_back(rank);
  for (const int rank : absent) survivors.name = hash_with(survivors.name, rank);
  return survivors;
}

Team::Owner shrink(Team& parent, std::span<const int> excluded) {
  const Survivors survivors = agree_on_survivors(parent, excluded);
  return subteam(parent, survivors.ranks, survivors.name);
}

}  // namespace collc

#include "runtime/planner/rank_schedule.h"

#include <utility>

#include "compiler/support/hash.h"
#include "compiler/support/roomy_stack.h"
#include "runtime/planner/handover.h"

namespace collc {
namespace {

/// It lacks `first_step`, which is as long as there are ranks.
Contents contents_of_one(const Contents& all, const Rank& part, int rank) {
  Contents own{.names_every_chunk = all.names_every_chunk,
               .in_rank_order = all.in_rank_order,
               .relays_blocks = all.relays_blocks};
  for (const Lane& lane : part.lanes) {
    for (std::size_t step = 0; step < lane.steps.size(); ++step) {
      const std::span<const ChunkRun> runs = all.of(rank, static_cast<int>(own.steps.size()));
      own.steps.push_back({own.runs.size(), runs.size()});
      own.runs.insert(own.runs.end(), runs.begin(), runs.end());
    }
  }
  return own;
}

}  // namespace

std::vector<RankSchedule> RankSchedule::split(Schedule schedule, std::span<const int> ranks, bool verifies) {
  RankSchedule common{.ranks = schedule.rank_count()};
  if (verifies) {
    VerifiedSchedule verified = require_sound(std::move(schedule));
    schedule = std::move(verified.schedule);
    common.hash = hash_of(schedule);
    common.reduces = verified.report.summary.reduces;
    for (const Placement placement : {Placement::out_of_place, Placement::in_place}) {
      for (int uneven = 0; uneven <= (has_rank_blocks(schedule.kind) ? 1 : 0); ++uneven) {
        PlanShape& shape = common.shapes[static_cast<int>(placement)][uneven];
        shape = shape_of(schedule, verified.report.summary.buffering, placement, uneven == 1);
        shape.same_bits = verified.report.summary.same_bits;
      }
    }
    schedule.loop_chunks = schedule.collective().loop_chunks();
  }
  std::vector<Rank> parts = std::exchange(schedule.ranks, {});
  const std::shared_ptr<const Contents> contents = std::exchange(schedule.contents, nullptr);
  common.header = std::move(schedule);
  std::vector<RankSchedule> all(ranks.size(), common);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if ((all[i].rank = ranks[i]) >= common.ranks || !verifies) continue;
    all[i].part = std::move(parts[ranks[i]]);
    if (contents)
      all[i].header.contents =
          std::make_shared<const Contents>(contents_of_one(*contents, all[i].part, ranks[i]));
  }
  return all;
}

Collective RankSchedule::collective() const {
  if (header.declaration && header.kind == CollectiveKind::declared) return Collective(header.declaration);
  return {header.kind, ranks, header.loop_chunks / (has_rank_blocks(header.kind) ? ranks : 1),
          header.root.value_or(0)};
}

Plan RankSchedule::plan(Placement placement, bool uneven, bool mixes_placements) const {
  Schedule schedule = header;
  schedule.ranks.resize(ranks);
  schedule.ranks[rank] = part;
  if (header.contents) {
    auto contents = std::make_shared<Contents>(*header.contents);
    contents->first_step.resize(ranks);
    schedule.contents = std::move(contents);
  }
  PlanShape shape = shapes[static_cast<int>(mixes_placements ? Placement::out_of_place : placement)][uneven];
  shape.placements_may_differ |= mixes_placements;
  return make_plan(schedule, shape, rank, placement);
}

RankSchedule HostGroup::share(std::uint64_t key, const std::function<Schedule()>& load,
                              const std::function<bool(const Schedule&)>& is_wanted) const {
  const auto parts_for = [&](std::span<const int> some) {
    std::vector<RankSchedule> parts;
    run_on_roomy_stack([&] {
      Schedule schedule = load();
      const bool verifies = !is_wanted || is_wanted(schedule);
      parts = RankSchedule::split(std::move(schedule), some, verifies);
    });
    return parts;
  };
  const auto position = static_cast<std::size_t>(std::ranges::find(ranks, rank) - ranks.begin());
  std::optional<RankSchedule> own;
  const Handover handover = take_handover(hash_with(id, key), ranks.size(), [&] {
    std::vector<RankSchedule> parts = parts_for(ranks);
    std::vector<std::string> packed(parts.size());
    if (parts.size() > 1 && !parts[0].header.declaration)
      std::ranges::transform(parts, packed.begin(), &RankSchedule::pack);
    own = std::move(parts[position]);
    return packed;
  });
  if (own) return std::move(*own);
  const std::string_view bytes = handover.texts[position];
  return bytes.empty() ? std::move(parts_for({&rank, 1})[0]) : RankSchedule::unpack(bytes);
}

}  // namespace collc

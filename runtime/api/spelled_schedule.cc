#include "runtime/api/spelled_schedule.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/text.h"

namespace collc {
namespace {

ChunkRef to_location(steps::At at) {
  return {at.buffer == 'i' ? Buffer::input : at.buffer == 'o' ? Buffer::output : Buffer::scratch, at.offset};
}

Lane to_lane(const steps::Lane& spelled, int id) {
  Lane lane{
      .id = id, .send_peer = spelled.send_to, .recv_peer = spelled.receive_from, .channel = spelled.channel};
  for (const steps::Step& step : spelled.steps) {
    const auto* traits = std::ranges::find(kStepTraits, step.type, &StepTraits::name);
    if (traits == kStepTraits.end())
      throw ScheduleError(fmt::format("there is no step of the type {}", in_quotes(step.type)));
    lane.steps.push_back({.type = static_cast<StepType>(traits - kStepTraits.begin()),
                          .awaited = true,
                          .src = to_location(step.src),
                          .dst = to_location(step.dst),
                          .count = step.count,
                          .after = {step.after_lane, step.after_step},
                          .id = static_cast<int>(lane.steps.size())});
  }
  return lane;
}

Declaration::Part to_part(const steps::Rank& spelled) {
  Declaration::Part part{{spelled.declared_input.begin(), spelled.declared_input.end()}, {}, {}};
  for (const auto& [chunk, first_rank, ranks] : spelled.declared_output) {
    if (part.output.empty() || part.output.back() != chunk) {
      part.output.push_back(chunk);
      part.sources.emplace_back();
    }
    part.sources.back().push_back({first_rank, first_rank + ranks});
  }
  return part;
}

}  // namespace

Schedule to_schedule(const steps::Table& table) {
  Schedule schedule;
  schedule.name = table.name;
  schedule.place = {schedule.name};
  schedule.kind = table.declared_block_chunks > 0 || table.collective == name_of(CollectiveKind::unknown)
                      ? CollectiveKind::unknown
                      : parse_collective(table.collective);
  schedule.root = table.root;
  schedule.loop_chunks = table.chunks;
  schedule.in_place = table.in_place;
  schedule.out_of_place = table.out_of_place || !table.in_place;
  Declaration declaration{std::string(table.collective), table.declared_block_chunks, {}};
  for (const steps::Rank& spelled : table.ranks) {
    Rank& rank =
        schedule.ranks.emplace_back(Rank{.scratch_chunks = spelled.scratch_chunks, .place = schedule.place});
    for (const steps::Step& copy : spelled.first_copies)
      rank.copies.push_back({copy.src.offset, copy.dst.offset});
    for (const steps::Lane& lane : spelled.lanes) {
      rank.lanes.push_back(to_lane(lane, static_cast<int>(rank.lanes.size())));
      schedule.channels = std::max(schedule.channels, lane.channel + 1);
    }
    declaration.ranks.push_back(to_part(spelled));
  }
  if (table.declared_block_chunks > 0) {
    schedule.kind = CollectiveKind::declared;
    schedule.declaration = std::make_shared<const Declaration>(std::move(declaration));
  }
  return schedule;
}

}  // namespace collc

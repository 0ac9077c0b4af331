#include "runtime/planner/rank_schedule.h"

#include <utility>

#include "compiler/support/hash.h"
#include "compiler/support/roomy_stack.h"
#include "runtime/planner/handover.h"

namespace collc {
namespace {

/// Writes values, or reads them back, so that one list of fields serves both.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view bytes) : unread_(bytes), is_reading_(true) {}

  template <class... Values>
  void operator()(Values&... values) {
    (pass(values), ...);
  }

  template <class Container>
  void resize(Container& items) {
    std::size_t size = items.size();
    pass(size);
    items.resize(size);
  }

  std::string take() { return std::move(written_); }

 private:
  template <class Value>
  void pass(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      copy(&value, sizeof(value));
    } else {
      static_assert(std::is_trivially_copyable_v<typename Value::value_type>);
      resize(value);
      if (!value.empty()) copy(value.data(), value.size() * sizeof(value[0]));
    }
  }

  void copy(void* data, std::size_t bytes) {
    if (!is_reading_) return void(written_.append(static_cast<const char*>(data), bytes));
    unread_.remove_prefix(unread_.copy(static_cast<char*>(data), bytes));
  }

  std::string written_;
  std::string_view unread_;
  bool is_reading_ = false;
};

void pass_fields(Archive& archive, RankSchedule& own) {
  Schedule& header = own.header;
  archive(own.ranks, own.rank, own.hash, own.reduces, own.shapes, own.part.scratch_chunks, own.part.copies);
  archive(header.name, header.kind, header.uneven, header.root, header.loop_chunks, header.in_place,
          header.out_of_place, header.min_bytes, header.max_bytes, header.place.file);
  archive.resize(own.part.lanes);
  for (Lane& lane : own.part.lanes)
    archive(lane.id, lane.send_peer, lane.recv_peer, lane.channel, lane.steps);
  bool has_contents = header.contents != nullptr;
  archive(has_contents);
  if (!has_contents) return;
  Contents contents = header.contents ? *header.contents : Contents();
  archive(contents.steps, contents.runs, contents.names_every_chunk, contents.in_rank_order,
          contents.relays_blocks);
  header.contents = std::make_shared<const Contents>(std::move(contents));
}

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

std::string RankSchedule::pack() {
  Archive archive;
  pass_fields(archive, *this);
  return archive.take();
}

RankSchedule RankSchedule::unpack(std::string_view bytes) {
  Archive archive(bytes);
  RankSchedule own;
  pass_fields(archive, own);
  return own;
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

#include "runtime/engine/exchange_plan.h"

#include <algorithm>

#include "compiler/support/hash.h"

namespace collc {

Plan plan_exchange(std::string name, int rank, std::span<const QueueId> sends,
                   std::span<const QueueId> receives, bool uneven) {
  // The shape sizes the slots, so it cannot depend on a rank's own number of peers.
  constexpr int kUsualPeers = 8;
  Plan plan;
  plan.shape = {.most_send_queues = kUsualPeers,
                .uneven = uneven,
                .names_every_chunk = true,
                .hash = hash_text(0, name)};
  plan.name = std::move(name);
  plan.rank = rank;
  plan.longest_step = 1;
  plan.input = {{Space::input}, plan.input_space_blocks = static_cast<int>(sends.size())};
  plan.output = {{Space::output}, plan.output_space_blocks = static_cast<int>(receives.size())};
  const auto add_lane = [&](StepType type, QueueId out, QueueId in, int input, int output) {
    const auto lane = static_cast<int>(plan.lanes.size());
    const int block = in ? plan.input.count + output : input;
    plan.runs.push_back({uneven ? block : 0, 0, 1});
    const PlanStep step{.does = traits_of(type),
                        .src = {Space::input, input},
                        .dst = {Space::output, output},
                        .count = 1,
                        .after = {},
                        .final_store = true,
                        .runs = {lane, lane + 1}};
    plan.lanes.push_back({lane, out, in, {step}});
  };
  for (int block = 0; block < plan.input.count; ++block) {
    const QueueId out = sends[block];
    if (uneven) plan.blocks.push_back({block, rank});
    if (out && out.peer != rank) add_lane(StepType::s, out, {}, block, 0);
  }
  for (int block = 0; block < plan.output.count; ++block) {
    const QueueId in = receives[block];
    if (uneven) plan.blocks.push_back({plan.input.count + block, in.peer});
    if (in && in.peer != rank) add_lane(StepType::r, {}, in, 0, block);
    const auto own =
        std::ranges::find_if(sends, [&](QueueId out) { return out.peer == rank && out.index == in.index; });
    if (in.peer == rank && own != sends.end())
      add_lane(StepType::cpy, {}, {}, static_cast<int>(own - sends.begin()), block);
  }
  return plan;
}

}  // namespace collc

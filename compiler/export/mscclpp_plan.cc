#include "compiler/export/mscclpp_plan.h"

#include <fmt/core.h>

#include <map>

#include "compiler/export/gpu_steps.h"
#include "compiler/export/mscclpp_steps.h"
#include "compiler/mscclpp/plan_file.h"
#include "compiler/mscclpp/verify_plan.h"
#include "compiler/schedule/limits.h"
#include "compiler/support/hash.h"
#include "compiler/support/units.h"
#include "compiler/verify/checks.h"

namespace collc {
namespace {

constexpr std::int64_t kUnitBytes = 512 << 10;

[[noreturn]] void refuse_export(const Schedule& schedule, std::string_view reason) {
  throw ScheduleError(
      fmt::format("{} cannot be exported to MSCCL++: {}", to_string(FileLine{schedule.place.file}), reason));
}

/// A lane becomes as many blocks as its operations need. Semaphores order those, and stand for dependencies.
class PlanBuilder {
 public:
  using ChannelKind = mscclpp::ChannelKind;
  using OpCode = mscclpp::OpCode;
  using Op = mscclpp::Operation;

  PlanBuilder(const Schedule& schedule, const PlanOptions& options, mscclpp::ExecutionPlan& plan)
      : schedule_(schedule), options_(options), plan_(plan), numbers_(schedule), steps_(numbers_.size()) {
    FindingLog ignored;
    matching_ = match_messages(schedule, numbers_, ignored);
  }

  void build() && {
    for (int rank = 0; rank < schedule_.rank_count(); ++rank) lay_out_scratch(rank);
    for (const auto& [send, receive] : matching_.messages)
      steps_[send].wiring.peers_slot = steps_[receive].wiring.slot;
    for_each_step(schedule_, [&](StepId id, const Step& step) {
      if (step.after)
        add_semaphore(numbers_.node({id.rank, step.after.lane, step.after.step}), numbers_.node(id));
    });
    for (Node node = 0; node < numbers_.size(); ++node) assign_block(node);
    for (const auto& [send, receive] : matching_.messages) connect(send, receive);
    for (const auto& [ends, link] : links_) flush_at_the_end(link);
    for (Node node = 0; node < numbers_.size(); ++node) append(node);
    finish_blocks();
    if (needs_handshake()) add_handshakes();
  }

 private:
  struct PlannedStep {
    StepWiring wiring{};
    std::vector<Op> ops{};
    std::vector<int> acquired{};
    std::vector<int> released{};
    int block = 0;
    int in_channel = 0;
    int out_channel = 0;
  };
  /// Between a sending and a receiving block.
  struct Link {
    ChannelKind kind;
    int senders_channel;
    int receivers_channel;
    Node last_send;
  };
  /// Two ranks, each with its block.
  using Ends = std::array<int, 4>;

  /// A block also needs room to pass on to the next one, to say that it is ready, and for a pipeline.
  static constexpr std::size_t kOperationsForSteps = mscclpp::limits::kOperations - 7;

  ChannelKind kind_between(int rank, int peer) const {
    if (peer == kNoPeer) return ChannelKind::none;
    return options_.hosts[rank] == options_.hosts[peer] ? ChannelKind::memory : ChannelKind::port;
  }

  void lay_out_scratch(int rank) {
    const Rank& part = schedule_.ranks[rank];
    std::int64_t end = part.scratch_chunks;
    const auto take = [&](int chunks) {
      if (end + chunks > mscclpp::limits::kChunks)
        refuse_export(schedule_, fmt::format("rank {} would need more than {}", rank,
                                             counted(mscclpp::limits::kChunks, "scratch chunk")));
      return static_cast<int>(std::exchange(end, end + chunks));
    };
    std::vector<int> discards;
    for (const Lane& lane : part.lanes) {
      int most = 0;
      for (const Step& step : lane.steps)
        most = std::max(most, options_.uses_packets && step.type == StepType::rrs ? step.count : 0);
      discards.push_back(take(most));
    }
    // A chunk of packets lies at twice its index.
    if (options_.uses_packets) end = (end + 1) / 2;
    for (int lane = 0; lane < std::ssize(part.lanes); ++lane) {
      const Lane& own = part.lanes[lane];
      for (Node node = numbers_.node({rank, lane, 0}); const Step& step : own.steps) {
        const ChannelKind out = kind_between(rank, own.send_peer);
        steps_[node++].wiring = {
            .in = kind_between(rank, own.recv_peer),
            .out = out,
            .slot = take(step.traits().receives ? step.count : 0),
            .peer = own.send_peer,
            .spare = take(needs_spare_slot(step, out, options_.uses_packets) ? step.count : 0),
            .discard = discards[lane]};
      }
    }
    scratch_chunks_ = std::max(scratch_chunks_, static_cast<int>(end));
  }

  void add_semaphore(Node earlier, Node later) {
    std::vector<int>& semaphores = plan_.gpus[numbers_.rank(later)].semaphores;
    steps_[earlier].released.push_back(static_cast<int>(semaphores.size()));
    steps_[later].acquired.push_back(static_cast<int>(semaphores.size()));
    semaphores.push_back(0);
  }

  static std::size_t operations_for(std::size_t ids, std::size_t most) { return (ids + most - 1) / most; }

  void assign_block(Node node) {
    constexpr std::size_t kAtOnce = mscclpp::limits::kSemaphoresOfOperation;
    PlannedStep& step = steps_[node];
    step.ops = operations_of(numbers_.step(node), step.wiring, options_.uses_packets);
    if (options_.is_pipelined) step.ops = chunk_by_chunk(step.ops);
    const std::size_t cost =
        step.ops.size() + step.acquired.size() +
        (step.released.empty() ? 0 : 1 + operations_for(step.released.size() + 1, kAtOnce));
    std::vector<mscclpp::ThreadBlock>& blocks = plan_.gpus[numbers_.rank(node)].blocks;
    const bool begins_lane = numbers_.id(node).step == 0;
    if (begins_lane || operations_in_block_ + cost > kOperationsForSteps) {
      if (!begins_lane) add_semaphore(node - 1, node);
      if (blocks.size() == mscclpp::limits::kResidentBlocks)
        refuse_export(schedule_, fmt::format("rank {} needs more than {} thread blocks of {} operations, "
                                             "which would not all run at once{}",
                                             numbers_.rank(node), blocks.size(), mscclpp::limits::kOperations,
                                             options_.uses_packets ? "" : "; packets take fewer operations"));
      blocks.emplace_back();
      operations_in_block_ = 0;
    }
    operations_in_block_ += cost;
    step.block = static_cast<int>(blocks.size()) - 1;
  }

  /// Each pair of blocks has channels of its own, so that nobody takes another's signal.
  void connect(Node send, Node receive) {
    const int sender = numbers_.rank(send);
    const int receiver = numbers_.rank(receive);
    const ChannelKind kind = steps_[send].wiring.out;
    std::vector<int>& senders = plan_.gpus[sender].peers_of(kind);
    std::vector<int>& receivers = plan_.gpus[receiver].peers_of(kind);
    const auto [known, is_new] = links_.try_emplace(
        Ends{sender, steps_[send].block, receiver, steps_[receive].block},
        Link{kind, static_cast<int>(senders.size()), static_cast<int>(receivers.size()), send});
    if (is_new) {
      senders.push_back(receiver);
      receivers.push_back(sender);
    }
    known->second.last_send = send;
    steps_[send].out_channel = known->second.senders_channel;
    steps_[receive].in_channel = known->second.receivers_channel;
  }

  /// A port must be done with its slots before the next launch fills them. `flush` itself does nothing.
  void flush_at_the_end(const Link& link) {
    for (Op& op : steps_[link.last_send].ops) {
      if (op.code == OpCode::pws) op.code = OpCode::pwsf;
    }
  }

  /// As many as it takes to have all the ids.
  static void add_listing(std::vector<Op>& ops, const Op& op, std::vector<int> Op::*list,
                          std::span<const int> ids, std::size_t most) {
    for (std::size_t done = 0; done < ids.size(); done += most) {
      const std::span<const int> part = ids.subspan(done, std::min(most, ids.size() - done));
      (ops.emplace_back(op).*list).assign(part.begin(), part.end());
    }
  }

  void append(Node node) {
    constexpr std::size_t kAtOnce = mscclpp::limits::kSemaphoresOfOperation;
    PlannedStep& step = steps_[node];
    std::vector<Op>& ops = plan_.gpus[numbers_.rank(node)].blocks[step.block].ops;
    add_listing(ops, {OpCode::sem_acquire}, &Op::semaphores, step.acquired, kAtOnce);
    for (Op& op : step.ops) {
      if (op.code == OpCode::wait) op.channels = {step.in_channel};
      if (op.code == OpCode::signal || (op.moves_data() && op.is_by_port())) op.channels = {step.out_channel};
      ops.push_back(std::move(op));
    }
    // Unless its last operation is a signal, which follows a sync.
    if (!step.released.empty() && ops.back().moves_data()) ops.push_back({OpCode::nop});
    add_listing(ops, {OpCode::sem_release}, &Op::semaphores, step.released, kAtOnce);
  }

  /// With one half of the scratch for each of two launches, no rank is two ahead if each needs every other's
  /// data.
  bool needs_handshake() const {
    return !options_.uses_packets || has_root(plan_.kind) || !is_nccl_collective(plan_.kind);
  }

  void finish_blocks() {
    for (mscclpp::GpuPlan& gpu : plan_.gpus) {
      // A GPU finds its peer's second half of the scratch by the size of its own.
      gpu.chunks[static_cast<int>(Buffer::scratch)] = scratch_chunks_;
      if (gpu.blocks.empty()) gpu.blocks.push_back({{{OpCode::nop}}});
      for (auto& [ops] : gpu.blocks) {
        if (options_.is_pipelined)
          ops.insert(ops.begin(), {.code = OpCode::pipeline,
                                   .body = static_cast<int>(ops.size()),
                                   .pipeline_chunks = 1,
                                   .unit_bytes = kUnitBytes});
      }
    }
  }

  /// A receiver that has begun a launch is done with the slots of the last one, and says so before it waits
  /// for anything.
  void add_handshakes() {
    std::map<std::tuple<OpCode, int, int, ChannelKind>, std::vector<int>, std::greater<>> channels;
    for (const auto& [ends, link] : links_) {
      channels[{OpCode::wait, ends[0], ends[1], link.kind}].push_back(link.senders_channel);
      channels[{OpCode::signal, ends[2], ends[3], link.kind}].push_back(link.receivers_channel);
    }
    for (const auto& [key, ids] : channels) {
      const auto& [code, rank, block, kind] = key;
      std::vector<Op> first;
      add_listing(first, {code, kind}, &Op::channels, ids, mscclpp::limits::kChannelsOfOperation);
      std::vector<Op>& ops = plan_.gpus[rank].blocks[block].ops;
      ops.insert(ops.begin(), first.begin(), first.end());
    }
  }

  const Schedule& schedule_;
  const PlanOptions& options_;
  mscclpp::ExecutionPlan& plan_;
  StepNumbers numbers_;
  Matching matching_;
  std::vector<PlannedStep> steps_;
  std::map<Ends, Link> links_;
  int scratch_chunks_ = 0;
  std::size_t operations_in_block_ = 0;
};

void require_exportable(const Schedule& schedule) {
  if (schedule.uneven)
    refuse_export(schedule, "all chunks of a plan are equally large, so it has no uneven counts");
  if (schedule.kind == CollectiveKind::barrier)
    refuse_export(schedule, "a plan always has data, so it cannot be a barrier");
  const Collective collective = schedule.collective();
  for (int rank = 0; rank < schedule.rank_count(); ++rank) {
    if (collective.input_size(rank) == 0 || collective.output_size(rank) == 0)
      refuse_export(
          schedule,
          fmt::format("rank {} has no input or no output, and the executor divides by the chunks of both",
                      rank));
  }
}

/// A pipeline takes an operation for each chunk of a step, so it is left out where that needs too many
/// blocks.
mscclpp::ExecutionPlan with_blocks(const mscclpp::ExecutionPlan& bare, const Schedule& schedule,
                                   PlanOptions options) {
  constexpr int kMostChunksInPipeline = 12;
  const bool may_be_long = schedule.max_bytes == 0 || schedule.max_bytes / schedule.loop_chunks > kUnitBytes;
  // The result of a declared collective can be checked only in whole chunks.
  options.is_pipelined &= may_be_long && !options.uses_packets && !schedule.declaration;
  mscclpp::ExecutionPlan plan = bare;
  try {
    PlanBuilder(
        normalise_steps(schedule, options.is_pipelined ? kMostChunksInPipeline : limits::kBufferChunks),
        options, plan)
        .build();
    return plan;
  } catch (const ScheduleError&) {
    if (!std::exchange(options.is_pipelined, false)) throw;
    return with_blocks(bare, schedule, options);
  }
}

/// A schedule's sizes are of the larger buffer.
void set_range(const Schedule& schedule, mscclpp::ExecutionPlan& plan) {
  const auto bounded = [&](std::int64_t bytes) {
    return bytes / schedule.loop_chunks * plan.bounded_chunks();
  };
  plan.min_bytes = bounded(schedule.min_bytes);
  if (schedule.max_bytes > 0) plan.max_bytes = bounded(schedule.max_bytes);
  plan.max_bytes = plan.most_chunk_bytes() * plan.bounded_chunks();
  if (plan.max_bytes == 0 || plan.min_bytes > std::min<std::uint64_t>(plan.max_bytes, INT32_MAX))
    refuse_export(schedule,
                  fmt::format("it serves no size in its range: sizes are multiples of {}, offsets have 32 "
                              "bits, and the least size 31",
                              format_size(static_cast<double>(plan.alignment) * schedule.loop_chunks)));
}

}  // namespace

mscclpp::ExecutionPlan to_plan(const Schedule& schedule, const PlanOptions& options) {
  require_exportable(schedule);
  const Collective collective = schedule.collective();
  mscclpp::ExecutionPlan plan;
  plan.file = schedule.place.file;
  plan.kind = schedule.kind;
  plan.collective_spelling =
      schedule.kind == CollectiveKind::reduce_scatter ? "reducescatter" : schedule.collective_name();
  plan.declaration = schedule.declaration;
  plan.root = schedule.root;
  plan.in_place = schedule.placements()[0] == Placement::in_place;
  plan.has_packet_scratch = plan.has_double_scratch = options.uses_packets;
  for (int rank = 0; rank < schedule.rank_count(); ++rank)
    plan.gpus.push_back({.chunks = {collective.input_size(rank), collective.output_size(rank), 0}});
  plan = with_blocks(plan, schedule, options);
  set_range(schedule, plan);
  return plan;
}

ExportedPlan export_plan(const Schedule& schedule, const PlanOptions& options) {
  mscclpp::ExecutionPlan plan = to_plan(schedule, options);
  // The executor keeps its channels and scratch by name, so two plans must not share one.
  plan.name = fmt::format("{}-{:016x}", schedule.name, hash_text(0, to_json(plan)));
  ExportedPlan exported{to_json(plan), {}, {}};
  try {
    exported.plan = mscclpp::parse_plan({"the plan", exported.json});
    exported.plan.kind = plan.kind;
    exported.plan.declaration = plan.declaration;
    exported.plan.root = plan.root;
    exported.report = require_sound(exported.plan);
  } catch (const ScheduleError& error) {
    refuse_export(schedule, fmt::format("its plan does not pass the check\n{}", error.what()));
  }
  return exported;
}

}  // namespace collc

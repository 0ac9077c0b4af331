// What can be seen without running a plan: operands, the executor's limits, and where it does not do as it is
// told.
#include <fmt/core.h>

#include <map>
#include <set>

#include "compiler/mscclpp/checks.h"

namespace collc::mscclpp {
namespace {

class StructureCheck {
 public:
  StructureCheck(const ExecutionPlan& plan, FindingLog& log) : plan_(plan), log_(log) {}

  void run() {
    check_sizes();
    check_switches();
    for (int gpu = 0; gpu < plan_.rank_count(); ++gpu) check_gpu(gpu);
    for_each_operation(plan_, [&](StepId id, const Operation& op) {
      id_ = id;
      op.moves_data() ? check_data(op) : check_control(op);
    });
  }

 private:
  void note_gpu(int gpu, std::string_view fault, const std::string& message, std::string_view warning = "") {
    log_.fold(fault, gpu, [&] {
      return Finding{warning.empty() ? Severity::error : Severity::warning,
                     std::string(warning.empty() ? "malformed" : warning),
                     message,
                     {plan_.file, plan_.gpus[gpu].line}};
    });
  }

  /// Of the operation at hand. It is an error, unless it has a kind of `warning`.
  void note(std::string_view fault, std::string_view detail = "", std::string_view warning = "") {
    log_.fold(fault, id_.rank, [&] {
      return Finding{warning.empty() ? Severity::error : Severity::warning,
                     std::string(warning.empty() ? "malformed" : warning),
                     fmt::format("{} {}{}", name_of(plan_, id_), fault, detail),
                     plan_.place_of(id_),
                     {id_}};
    });
  }

  void check_sizes() {
    const int ranks = plan_.rank_count();
    if (plan_.kind == CollectiveKind::barrier)
      return note_gpu(0, "barrier", "a plan always has data, so it cannot be a barrier");
    if (plan_.root >= ranks)
      return note_gpu(0, "root", fmt::format("the root is not among {}", counted(ranks, "GPU")));
    if (has_rank_blocks(plan_.kind) && plan_.largest_chunks() % ranks != 0)
      return note_gpu(0, "blocks",
                      fmt::format("{} needs equally many chunks for each of {}, but its larger buffer has {}",
                                  plan_.collective_name(), counted(ranks, "GPU"), plan_.largest_chunks()));
    const Collective collective = plan_.collective();
    for (int gpu = 0; gpu < ranks && plan_.kind != CollectiveKind::unknown; ++gpu) {
      const auto& [input, output, scratch] = plan_.gpus[gpu].chunks;
      if (input != collective.input_size(gpu) || output != collective.output_size(gpu))
        note_gpu(gpu, "sizes",
                 fmt::format("GPU {} has {} input and {} output chunks, where this {} needs {} and {}", gpu,
                             input, output, printable(plan_.collective_name()), collective.input_size(gpu),
                             collective.output_size(gpu)));
    }
    const auto most = static_cast<std::uint64_t>(plan_.most_chunk_bytes() * plan_.bounded_chunks());
    if (most == 0 || most < plan_.min_bytes)
      note_gpu(0, "range",
               fmt::format("no size from {} to {} bytes is a multiple of {} chunks of {} bytes, and keeps "
                           "offsets within 32 bits",
                           plan_.min_bytes, plan_.max_bytes, plan_.bounded_chunks(), plan_.alignment));
  }

  /// The members of a group set up its channels together.
  void check_switches() {
    std::map<SwitchChannel, std::map<int, int>> listings;
    for (int gpu = 0; gpu < plan_.rank_count(); ++gpu) {
      for (const SwitchChannel& channel : plan_.gpus[gpu].switches) ++listings[channel][gpu];
    }
    for (const auto& [channel, by_gpu] : listings) {
      const auto& [first, times] = *by_gpu.begin();
      std::map<int, int> wanted;
      for (const int rank : channel.ranks) wanted[rank] += times;
      if (by_gpu != wanted)
        note_gpu(first, "switch",
                 fmt::format("GPU {} has a switch channel over buffer {} of GPUs {}, which just those must "
                             "list, and equally often",
                             first, letter_of(channel.buffer), listed(channel.ranks)));
    }
  }

  void check_gpu(int gpu) {
    const GpuPlan& own = plan_.gpus[gpu];
    if (own.blocks.empty())
      note_gpu(gpu, "empty", fmt::format("GPU {} has no thread block, and a kernel needs one", gpu));
    if (own.port_peers.size() > limits::kPortChannels)
      note_gpu(gpu, "ports",
               fmt::format("GPU {} has {} port channels, and the executor's limit is {}", gpu,
                           own.port_peers.size(), limits::kPortChannels));
    if (std::ssize(own.blocks) * plan_.threads > std::int64_t{limits::kResidentBlocks} * limits::kThreads)
      note_gpu(
          gpu, "resident",
          fmt::format("GPU {} has {} of {} threads. All must run at once, and an A100 has room for {} of {}",
                      gpu, counted(std::ssize(own.blocks), "block"), plan_.threads, limits::kResidentBlocks,
                      limits::kThreads),
          "target-may-hang");
    barriers_ = {};
    for (id_ = {gpu, 0, 0}; id_.lane < std::ssize(own.blocks); ++id_.lane) {
      for (id_.step = 0; id_.step < std::ssize(own.blocks[id_.lane].ops); ++id_.step)
        check_barrier(plan_.at(id_));
    }
  }

  void check_barrier(const Operation& op) {
    if (op.code != OpCode::barrier || op.barrier_blocks == 1) return;
    Barrier& barrier = barriers_.try_emplace(op.barrier, Barrier{op.barrier_blocks}).first->second;
    barrier.users.insert(id_.lane);
    if (barrier.blocks != op.barrier_blocks)
      note("counts other blocks than an earlier use of its barrier_id",
           fmt::format(": {}, not {}", op.barrier_blocks, barrier.blocks));
    if (std::ssize(barrier.users) > barrier.blocks)
      note("shares its barrier_id with more blocks than it counts, so chance decides which of them meet");
  }

  void check_threads(std::size_t needed) {
    if (std::cmp_greater(needed, plan_.threads)) note("needs more threads than a block has");
  }

  void check_control(const Operation& op) {
    using enum OpCode;
    check_threads(std::max(op.channels.size(), op.semaphores.size()));
    const bool uses_channels =
        op.code == signal || op.code == wait || op.code == rlxsignal || op.code == rlxwait;
    if (uses_channels && op.kind != ChannelKind::memory && !op.is_by_port())
      note("needs the channel_type memory or port");
    if (op.code == flush && op.destinations.size() < op.channels.size())
      note("flushes nothing, since the executor counts its channels by dst_buff; use pwsf", "",
           "target-ignores");
    if (op.code == pipeline && op.unit_bytes % kVectorBytes != 0)
      note("has a unit_size that is no multiple of 16");
  }

  void check_data(const Operation& op) {
    using enum OpCode;
    const OpTraits& does = op.traits();
    const std::size_t least_destinations = does.copies_packets ? 2 : 1;
    if (op.sources.empty() || op.destinations.size() < least_destinations)
      return note("lacks a source or a destination");
    if (does.data == OpTraits::Data::pairs && op.sources.size() != op.destinations.size())
      return note("needs a source for each destination");
    for (std::size_t i = 0; i < op.sources.size(); ++i)
      check_operand(op, op.sources[i], op.role_of_source(i));
    for (std::size_t i = 0; i < op.destinations.size(); ++i)
      check_operand(op, op.destinations[i], does.destination(i));
    if (op.asks_for_no_sum)
      note("has a reduce_op that the executor ignores: it only adds", "", "target-ignores");
    if (op.is_by_port()) check_port(op);
    if (plan_.alignment % (does.has_packets() ? 4 : kVectorBytes) != 0)
      note("needs a larger buffer_alignment: 16, or for packets 4");
    if (!plan_.in_place && std::ranges::count(op.destinations, Buffer::input, &Operand::buffer) > 0)
      note("overwrites an input, though the plan is out of place", "", "overwrites-input");
    if (op.is_by_port() || does.data != OpTraits::Data::pairs) return;
    if (op.code == pws || op.code == pwsf) note("sends no signal on a memory channel", "", "target-ignores");
    if (op.code == get &&
        !std::ranges::equal(op.sources, op.destinations, {}, &Operand::index, &Operand::index))
      note("has unequal indexes, which the executor swaps", "", "target-mishandles");
    if (op.code != get &&
        std::ranges::count(op.sources, op.sources[0].buffer, &Operand::buffer) < std::ssize(op.sources))
      note("has sources in several buffers, and the executor reads all from the first one's", "",
           "target-mishandles");
  }

  void check_port(const Operation& op) {
    if ((op.traits().data != OpTraits::Data::pairs || op.code == OpCode::get) && op.code != OpCode::rppkt)
      return note("cannot use a port");
    if (op.channels.size() < op.destinations.size()) return note("needs a port channel for each destination");
    check_threads(op.destinations.size());
    for (std::size_t i = 0; i < op.destinations.size(); ++i) {
      const int peer = plan_.gpus[id_.rank].port_peers[op.channels[i]];
      if (peer != op.destinations[i].target)
        note("writes through the channel to another GPU",
             fmt::format(": {}, through that to GPU {}", name_of(op.destinations[i]), peer));
    }
    if (op.code == OpCode::ppkt)
      note("reads, on a port, from the first buffers that the executor was ever given; use rppkt", "",
           "target-mishandles");
  }

  void check_operand(const Operation& op, const Operand& operand, Role role) {
    constexpr std::array<std::string_view, 4> kKeys{"", "type", "buffer_id", "switch_channel_id"};
    const std::string which = ": " + name_of(operand);
    if (role.reach == Reach::none)
      return note("has an operand that the executor ignores", which, "target-ignores");
    if (operand.reach != role.reach)
      return note(fmt::format("needs a {} for an operand", kKeys[static_cast<int>(role.reach)]), which);
    if (role.is_packets && operand.buffer != Buffer::scratch)
      return note("has packets outside the scratch", which);
    if (op.traits().data == OpTraits::Data::sum && operand.size != op.sources[0].size)
      note("has an operand whose size the executor ignores for that of the first source", which,
           "target-ignores");
    const int gpu = operand.reach == Reach::remote ? operand.target : id_.rank;
    const std::int64_t room = operand.buffer == Buffer::scratch
                                  ? plan_.scratch_room(gpu) / (role.is_packets ? 2 : 1)
                                  : plan_.gpus[gpu].chunks_of(operand.buffer);
    if (operand.index + operand.size > room)
      note("has an operand beyond its buffer",
           fmt::format(
               "{}, where there is room for {}{}", which, counted(room, "chunk"),
               role.is_packets && !plan_.has_packet_scratch ? " of packets, as the protocol is not LL" : ""));
  }

  static constexpr int kVectorBytes = 16;

  struct Barrier {
    int blocks;
    std::set<int> users{};
  };

  const ExecutionPlan& plan_;
  FindingLog& log_;
  StepId id_;
  std::map<int, Barrier> barriers_;  ///< of the GPU at hand
};

}  // namespace

void check_structure(const ExecutionPlan& plan, FindingLog& log) { StructureCheck(plan, log).run(); }

}  // namespace collc::mscclpp

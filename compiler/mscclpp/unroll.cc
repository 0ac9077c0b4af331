#include <fmt/core.h>

#include <map>
#include <set>

#include "compiler/mscclpp/events.h"
#include "compiler/mscclpp/moves.h"

namespace collc::mscclpp {
namespace {

using Kind = Event::Kind;

/// The threads of a block that do the same part of every operation.
struct Strand {
  /// How many bytes a thread takes at a time: 16; a packet's; or in `glres`, as many as its type allows.
  enum class Stride : std::uint8_t { control, vector, packet, element };
  using Key = std::pair<Stride, std::int64_t>;

  int lane;
  Node last = kNoNode;
  bool is_joined = true;
};

struct BlockState {
  int lane;
  Node last_sync = kNoNode;
  Node last = kNoNode;
  std::map<Strand::Key, Strand> strands{};
  std::vector<Strand*> unjoined{};
};

class Unroller {
 public:
  explicit Unroller(Events& events) : events_(events), plan_(events.plan), scale_(events.scale) {}

  void run() {
    lay_out_memory();
    for (int gpu = 0; gpu < plan_.rank_count(); ++gpu) unroll_gpu(gpu);
  }

 private:
  struct Arrivals {
    int blocks = 0;
    std::vector<std::vector<Node>> by_turn{};
  };

  void lay_out_memory() {
    double cells = 0;
    for (int gpu = 0; gpu < plan_.rank_count(); ++gpu) {
      const std::array<std::int64_t, 3> chunks{plan_.gpus[gpu].chunks_of(Buffer::input),
                                               plan_.gpus[gpu].chunks_of(Buffer::output),
                                               plan_.scratch_room(gpu) * (plan_.has_double_scratch ? 2 : 1)};
      cells += static_cast<double>(chunks[0] + chunks[1] + chunks[2]) * static_cast<double>(scale_.chunk);
      if (cells > limits::kCells)
        throw MalformedError(
            {plan_.file},
            fmt::format("its chunks, slices and rounds cut the buffers into more than the limit of {}",
                        counted(limits::kCells, "part")));
      const auto atoms = [&](std::int64_t count) { return static_cast<int>(count * scale_.chunk); };
      const Collective collective = plan_.collective();
      const std::pair starts{atoms(collective.input_start(gpu)), atoms(collective.output_start(gpu))};
      events_.memories.emplace_back(std::array{atoms(chunks[0]), atoms(chunks[1]), atoms(chunks[2])},
                                    plan_.in_place ? std::optional(starts) : std::nullopt);
    }
  }

  void unroll_gpu(int gpu) {
    const GpuPlan& own = plan_.gpus[gpu];
    std::vector<BlockState> blocks;
    blocks.reserve(own.blocks.size());
    while (blocks.size() < own.blocks.size()) blocks.push_back({events_.add_lane()});
    number_channels(own);
    const int lane = events_.add_lane();
    Node caller = kNoNode;
    const auto add_to_caller = [&](Kind kind, Node awaited) {
      caller = events_.add({kind, launch_, -1, {gpu, -1, -1}}, lane, {caller, awaited}, {caller, awaited});
      if (kind == Kind::caller) events_.callers.push_back(caller);
    };
    launch_ = 0;
    add_to_caller(Kind::caller, kNoNode);
    while (launch_ < events_.launches) {
      for (int block = 0; block < std::ssize(blocks); ++block) {
        block_ = &blocks[block];
        unroll_block(gpu, block, caller);
      }
      match_barriers();
      for (const BlockState& block : blocks) add_to_caller(Kind::tally, block.last_sync);
      for (const std::ptrdiff_t counter : std::exchange(awaited_counters_, {})) {
        add_to_caller(Kind::tally, kNoNode);
        events_.counters[counter].ends.emplace_back(caller, events_.counters[counter].waits.size());
      }
      ++launch_;
      add_to_caller(Kind::caller, kNoNode);
    }
  }

  void number_channels(const GpuPlan& own) {
    for (const ChannelKind kind : {ChannelKind::memory, ChannelKind::port}) {
      std::map<int, int> so_far;
      std::vector<int>& ordinals = ordinals_[kind] = {};
      for (const int peer : own.peers_of(kind)) ordinals.push_back(so_far[peer]++);
    }
    first_port_ = events_.ports.size();
    events_.ports.resize(first_port_ + own.port_peers.size());
  }

  void unroll_block(int gpu, int block, Node start) {
    const std::vector<Operation>& ops = plan_.gpus[gpu].blocks[block].ops;
    op_ = {gpu, block, -1};
    turns_ = {};
    occasion_ = {.in_second_half = plan_.has_double_scratch && launch_ % 2 == 1};
    events_.await(add_sync(kNoNode), start);
    for (int at = 0; at < std::ssize(ops); at += 1 + ops[at].body) {
      unroll_operation(at);
      if (ops[at].body == 0) continue;
      occasion_.unit = scale_.atoms_of_unit(ops[at]);
      for (; occasion_.round * occasion_.unit < ops[at].pipeline_chunks * scale_.chunk; ++occasion_.round) {
        for (int inner = 1; inner <= ops[at].body; ++inner) unroll_operation(at + inner);
      }
      occasion_.round = occasion_.unit = 0;
    }
    op_.step = -1;
    join_threads();
  }

  void unroll_operation(int position) {
    using enum OpCode;
    op_.step = position;
    const Operation& op = plan_.at(op_);
    // Even an operation that does nothing has an event, to be drawn and counted.
    const int before = events_.size();
    if (op.moves_data()) {
      op.is_by_port() ? request_moves(op) : make_moves(op);
    } else if (op.code == nop || op.code == barrier) {
      join_threads();
      if (op.code == barrier) arrive(op);
    } else if (op.code == sem_acquire || op.code == sem_release) {
      for (int thread = 0; thread < std::ssize(op.semaphores); ++thread) use_semaphore(op, thread);
    } else if (op.code != pipeline) {
      for (int thread = 0; thread < std::ssize(op.channels); ++thread) use_channel(op, thread);
    }
    if (events_.size() == before) add_control(Kind::sync, 0);
  }

  Event event(Kind kind, Range accesses = {}) const {
    return {kind, launch_, occasion_.unit > 0 ? static_cast<int>(occasion_.round) : -1, op_, accesses};
  }

  Node add_sync(Node awaited) {
    return block_->last = block_->last_sync =
               events_.add(event(Kind::sync), block_->lane, {block_->last_sync, awaited}, {block_->last});
  }

  void join_threads() {
    if (block_->unjoined.empty()) add_sync(kNoNode);
    for (Strand* strand : std::exchange(block_->unjoined, {})) {
      strand->is_joined = true;
      add_sync(strand->last);
    }
  }

  Node add_to_strand(Strand::Key key, Kind kind, Range accesses = {}) {
    auto known = block_->strands.find(key);
    if (known == block_->strands.end())
      known = block_->strands.emplace(key, Strand{events_.add_lane()}).first;
    Strand& strand = known->second;
    const bool was_joined = std::exchange(strand.is_joined, false);
    if (was_joined) block_->unjoined.push_back(&strand);
    return block_->last = strand.last =
               events_.add(event(kind, accesses), strand.lane,
                           {strand.last, was_joined ? block_->last_sync : kNoNode}, {block_->last});
  }

  Node add_control(Kind kind, int thread) { return add_to_strand({Strand::Stride::control, thread}, kind); }

  void arrive(const Operation& op) {
    if (op.barrier_blocks == 1) return;
    Arrivals& arrivals = arrivals_[op.barrier];
    const std::size_t turn = turns_[op.barrier]++;
    arrivals.blocks = op.barrier_blocks;
    if (turn == arrivals.by_turn.size()) arrivals.by_turn.emplace_back();
    arrivals.by_turn[turn].push_back(block_->last_sync);
    add_sync(kNoNode);
  }

  /// A block leaves a barrier by the event after its arrival.
  void match_barriers() {
    for (const auto& [id, arrivals] : std::exchange(arrivals_, {})) {
      for (const std::vector<Node>& arrived : arrivals.by_turn) {
        const Node all = events_.add_tallies(arrived) + static_cast<int>(arrived.size()) - 1;
        for (const Node arrival : arrived)
          events_.await(arrival + 1, std::ssize(arrived) == arrivals.blocks ? all : arrival + 1);
      }
    }
  }

  /// A semaphore has no kind of channel, and its GPU at both ends.
  Counter& counter_of(ChannelKind kind, int from, int to, int ordinal) {
    const auto [known, is_new] =
        counters_.try_emplace({static_cast<int>(kind), from, to, ordinal}, events_.counters.size());
    return is_new ? events_.counters.emplace_back() : events_.counters[known->second];
  }

  Counter& counter_of(ChannelKind kind, int channel, bool is_incoming) {
    const int peer = plan_.gpus[op_.rank].peers_of(kind)[channel];
    return counter_of(kind, is_incoming ? peer : op_.rank, is_incoming ? op_.rank : peer,
                      ordinals_[kind][channel]);
  }

  void wait_for(Counter& counter, int thread) {
    add_control(Kind::ticket, thread);
    counter.waits.push_back(add_control(Kind::wait, thread));
    awaited_counters_.insert(&counter - events_.counters.data());
  }

  void use_semaphore(const Operation& op, int thread) {
    Counter& counter = counter_of(ChannelKind::none, op_.rank, op_.rank, op.semaphores[thread]);
    counter.initial = plan_.gpus[op_.rank].semaphores[op.semaphores[thread]];
    counter.is_semaphore = true;
    op.code == OpCode::sem_acquire ? wait_for(counter, thread)
                                   : counter.signals.push_back(add_control(Kind::signal, thread));
  }

  void use_channel(const Operation& op, int thread) {
    if (op.code == OpCode::wait || op.code == OpCode::rlxwait) {
      wait_for(counter_of(op.kind, op.channels[thread], true), thread);
    } else if (op.code == OpCode::flush) {
      // The executor counts the channels to flush by the destinations.
      if (thread < std::ssize(op.destinations)) request(op, thread, {});
    } else if (op.is_by_port()) {
      request(op, thread, {});
    } else {
      counter_of(op.kind, op.channels[thread], false).signals.push_back(add_control(Kind::signal, thread));
    }
  }

  void add_access(const Place& place, std::int64_t atom, bool writes) {
    const int cells = place.is_packets ? 2 : 1;
    const std::int64_t cell = place.cell + atom * cells;
    if (cell + cells > events_.memories[place.gpu].size_of(place.buffer)) {
      throw MalformedError(
          plan_.place_of(op_),
          fmt::format(
              "{} reaches beyond buffer {} of GPU {}{}{}\n  {}", name_of(plan_, op_), letter_of(place.buffer),
              place.gpu, occasion_.round > 0 ? fmt::format(" in round {}", occasion_.round + 1) : "",
              occasion_.in_second_half ? " in the second half of the scratch" : "", effect_of(plan_, op_)));
    }
    events_.accesses.push_back({place.gpu, static_cast<int>(cell), place.buffer, place.is_packets, writes});
  }

  Range add_accesses(const Move& move, std::int64_t atom) {
    const int first = static_cast<int>(events_.accesses.size());
    for (const Place& place : move.sources) add_access(place, atom, false);
    for (const Place& place : move.destinations) add_access(place, atom, true);
    return {first, static_cast<int>(events_.accesses.size())};
  }

  void await_packets(const Move& move, std::int64_t atom) {
    for (const Place& place : move.sources) {
      if (place.is_packets)
        add_to_strand({Strand::Stride::packet, atom}, Kind::await, add_accesses({{place}}, atom));
    }
  }

  void make_moves(const Operation& op) {
    using enum Strand::Stride;
    const Strand::Stride stride = op.traits().has_packets()  ? packet
                                  : op.code == OpCode::glres ? element
                                                             : vector;
    for (const Move& move : moves_of(plan_, scale_, op_, occasion_)) {
      for (std::int64_t atom = 0; atom < move.atoms; ++atom) {
        await_packets(move, atom);
        add_to_strand({stride, atom}, Kind::work, add_accesses(move, atom));
      }
    }
  }

  void request_moves(const Operation& op) {
    const std::vector<Move> moves = moves_of(plan_, scale_, op_, occasion_);
    if (op.code == OpCode::rppkt) {
      for (std::int64_t atom = 0; atom < moves[0].atoms; ++atom) await_packets(moves[0], atom);
      join_threads();
    }
    for (int thread = 0; thread < std::ssize(moves); ++thread) request(op, thread, moves[thread]);
  }

  void request(const Operation& op, int thread, const Move& move) {
    using enum OpCode;
    const Node issue = add_control(Kind::request, thread);
    const int lane = events_.add_lane();
    const Node first = events_.add(event(Kind::request), lane, {kNoNode, issue}, {kNoNode, issue});
    Node last = first;
    const auto serve = [&](Kind kind, Range accesses) {
      return last = events_.add(event(kind, accesses), lane, {last}, {last});
    };
    for (std::int64_t atom = 0; atom < move.atoms; ++atom) serve(Kind::work, add_accesses(move, atom));
    if (op.code == pws || op.code == pwsf || op.code == signal || op.code == rlxsignal)
      counter_of(op.kind, op.channels[thread], false).signals.push_back(serve(Kind::signal, {}));
    events_.ports[first_port_ + op.channels[thread]].requests.push_back({issue, first, last});
    if (op.code == pwsf || op.code == flush) events_.await(add_control(Kind::flush, thread), last);
  }

  Events& events_;
  const ExecutionPlan& plan_;
  const Scale& scale_;
  std::map<std::array<int, 4>, std::size_t> counters_;

  // Of the GPU at hand.
  std::map<ChannelKind, std::vector<int>> ordinals_;  ///< of each channel, among those to its peer
  std::size_t first_port_ = 0;
  int launch_ = 0;
  std::set<std::ptrdiff_t> awaited_counters_;
  std::map<int, Arrivals> arrivals_;  ///< by barrier

  // Of the block at hand.
  BlockState* block_ = nullptr;
  StepId op_;
  Occasion occasion_;
  std::array<std::size_t, limits::kBarriers> turns_{};
};

}  // namespace

Events unroll(const ExecutionPlan& plan, const Scale& scale, int launches, Node latecomer) {
  Events events{plan, scale, launches};
  Unroller(events).run();
  match_events(events, latecomer);
  return events;
}

}  // namespace collc::mscclpp

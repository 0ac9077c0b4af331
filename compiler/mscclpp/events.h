// Launches of a plan at one scale, as events that wait for each other: what the verifier's core works on.
//
// There are two orders of the same events. `in_order`, each block does one thing after another; that decides
// deadlock and time. `by_thread` has only what is sure: between two syncs, a block's threads go their own
// ways; that decides races. The k-th atom of every operand is touched by the same threads, as long as they
// take equally many bytes each, so those events share a lane. So do the signals and waits of one thread.
#pragma once

#include <span>

#include "compiler/mscclpp/scale.h"
#include "compiler/verify/rank_memory.h"
#include "compiler/verify/wait_order.h"

namespace collc::mscclpp {

/// Of one atom.
struct Access {
  int cells() const { return is_packets ? 2 : 1; }

  int gpu;
  int cell;  ///< in the buffer
  Buffer buffer;
  bool is_packets;
  bool writes;
};

struct Event {
  enum class Kind : std::uint8_t {
    caller,  ///< between launches, the program uses its input and output
    sync,
    work,     ///< it reads, adds and writes an atom
    await,    ///< of the packets of its one access
    signal,   ///< or the release of a semaphore
    ticket,   ///< a wait begins, and learns how many signals it needs
    wait,     ///< always the node after its ticket
    request,  ///< queued for a port, or taken from that queue
    flush,
    tally,  ///< it follows an event and the tally before it, so that one wait can be for many events
  };

  bool has_operation() const { return op.step >= 0; }

  Kind kind;
  int launch;
  int round;  ///< -1 outside a pipeline
  StepId op;
  Range accesses{};
};

/// One direction of a channel, or a semaphore: the k-th wait ends once k signals have come.
struct Counter {
  std::vector<Node> signals{};
  std::vector<Node> waits{};
  /// For each launch: a node of its end, and how many waits are over by then.
  std::vector<std::pair<Node, int>> ends{};
  int initial = 0;
  bool is_semaphore = false;
  Node first_tally = kNoNode;  ///< there is one for each signal
};

struct Port {
  struct Request {
    Node issue;  ///< in the block
    Node first;  ///< in a lane of the request's own
    Node last;
  };

  std::vector<Request> requests{};
  Node first_tally = kNoNode;  ///< there is one for each request
};

struct Events {
  int size() const { return static_cast<int>(all.size()); }
  const Event& operator[](Node node) const { return all[node]; }
  std::span<const Access> accesses_of(Node node) const {
    return std::span(accesses).subspan(all[node].accesses.begin, all[node].accesses.size());
  }
  Node start_of_launch(const Event& event) const {
    return callers[event.op.rank * (launches + 1) + event.launch];
  }
  int add_lane() { return lane_count++; }
  /// Throws MalformedError beyond the limit.
  Node add(const Event& event, int lane, WaitOrder::Waits by_its_thread, WaitOrder::Waits in_its_order);
  /// A tally for each node, numbered consecutively. Returns the first.
  Node add_tallies(std::span<const Node> nodes);
  void await(Node node, Node awaited) { by_thread[node].message = in_order[node].message = awaited; }

  /// "GPU 1 tb 0 op 2 (put) in round 3 of launch 2".
  std::string name_of(Node node) const;
  /// A line of detail, as `step_line` gives.
  std::string line_of(Node node) const;

  const ExecutionPlan& plan;
  Scale scale;
  int launches;
  std::vector<RankMemory> memories{};
  std::vector<Event> all{};
  std::vector<Access> accesses{};
  std::vector<int> lanes{};  ///< of `by_thread`
  int lane_count = 0;
  std::vector<WaitOrder::Waits> by_thread{};
  std::vector<WaitOrder::Waits> in_order{};
  std::vector<Node> callers{};  ///< GPU after GPU: before each launch, and after the last
  std::vector<Counter> counters{};
  std::vector<Port> ports{};
};

/// The plan must be of sound structure. Throws MalformedError if it reaches beyond a buffer, or a limit of
/// ours. What waits for something that never comes waits for itself.
/// The event `latecomer` begins as late as it can.
Events unroll(const ExecutionPlan& plan, const Scale& scale, int launches, Node latecomer = kNoNode);

/// Finishes `unroll`: gives each wait its signal, each await its packets, and each request the one before it,
/// as one possible run does.
void match_events(Events& events, Node latecomer);

/// Takes out of `by_thread` what that run owed to chance: where signals, waits or requests may come in any
/// order. There must be no deadlock.
struct SureOrder {
  WaitOrder by_thread;
  /// Wherever waits on one counter are in no fixed order: two of those.
  std::vector<std::pair<Node, Node>> rival_waits{};
  /// `in_order`, where each of those takes the latest signal that it could; empty if there are none.
  std::vector<WaitOrder::Waits> unluckiest{};
};
SureOrder find_sure_order(const Events& events);

}  // namespace collc::mscclpp

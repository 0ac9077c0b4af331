#include <unordered_map>

#include "compiler/mscclpp/events.h"
#include "compiler/verify/successors.h"

namespace collc::mscclpp {
namespace {

/// Runs whatever can run, until nothing can.
class TrialRun {
 public:
  TrialRun(const Events& events, Node latecomer)
      : events_(events),
        successors_(events.in_order),
        pending_(successors_.awaited_counts()),
        moments_(events.size(), kNever),
        counts_(events.counters.size()),
        counter_of_(events.size(), -1) {
    for (int counter = 0; counter < std::ssize(counts_); ++counter) {
      counts_[counter].allowed = events.counters[counter].initial;
      for (const Node node : events.counters[counter].signals) counter_of_[node] = counter;
      for (const Node node : events.counters[counter].waits) counter_of_[node] = counter;
    }
    if (latecomer != kNoNode) ++pending_[latecomer];
    for (Node node = 0; node < events.size(); ++node) {
      if (pending_[node] == 0) begin(node);
    }
    go_on();
    if (latecomer != kNoNode && --pending_[latecomer] == 0) begin(latecomer);
    go_on();
  }

  /// When it began. What never did comes last.
  int moment_of(Node node) const { return moments_[node]; }
  void begin_with(Node node, Node other) { moments_[node] = moments_[other]; }

  /// The first to write those packets in that launch. Where none has run, any that would.
  void match_packets(Events& events) {
    for (Node node = 0; node < events.size(); ++node) note_packets(node, [](Node) {});
    for (Node node = 0; node < events.size(); ++node) {
      if (events[node].kind != Event::Kind::await) continue;
      const Node writer = slot_of(node, events.accesses_of(node)[0]).writer;
      events.await(node, writer != kNoNode ? writer : node);
    }
  }

 private:
  static constexpr int kNever = INT32_MAX;

  struct Count {
    int allowed = 0;
    std::vector<Node> waits;
  };
  struct Slot {
    Node writer = kNoNode;
    std::vector<Node> awaits;
  };

  Slot& slot_of(Node node, const Access& access) {
    return slots_[(std::int64_t{events_[node].launch} * limits::kGpus + access.gpu) * limits::kCells +
                  access.cell];
  }

  void note_packets(Node node, auto wake) {
    for (const Access& access : events_.accesses_of(node)) {
      if (!access.writes || !access.is_packets) continue;
      Slot& slot = slot_of(node, access);
      if (slot.writer == kNoNode) slot.writer = node;
      std::ranges::for_each(std::exchange(slot.awaits, {}), wake);
    }
  }

  void go_on() {
    while (finished_ < done_.size()) finish(done_[finished_++]);
  }

  void begin(Node node) {
    moments_[node] = now_++;
    if (events_[node].kind == Event::Kind::wait) {
      Count& count = counts_[counter_of_[node]];
      count.waits.push_back(node);
      if (std::ssize(count.waits) > count.allowed) return;
    } else if (events_[node].kind == Event::Kind::await) {
      Slot& slot = slot_of(node, events_.accesses_of(node)[0]);
      if (slot.writer == kNoNode) return slot.awaits.push_back(node);
    }
    done_.push_back(node);
  }

  void finish(Node node) {
    if (events_[node].kind == Event::Kind::signal) {
      Count& count = counts_[counter_of_[node]];
      if (++count.allowed <= std::ssize(count.waits)) done_.push_back(count.waits[count.allowed - 1]);
    }
    note_packets(node, [&](Node await) { done_.push_back(await); });
    for (const Node next : successors_.of(node)) {
      if (--pending_[next] == 0) begin(next);
    }
  }

  const Events& events_;
  Successors successors_;
  std::vector<std::uint8_t> pending_;
  std::vector<int> moments_;
  std::vector<Count> counts_;
  std::vector<int> counter_of_;
  std::unordered_map<std::int64_t, Slot> slots_;
  std::vector<Node> done_;
  std::size_t finished_ = 0;  ///< of those
  int now_ = 0;
};

}  // namespace

void match_events(Events& events, Node latecomer) {
  TrialRun run(events, latecomer);
  run.match_packets(events);
  for (Port& port : events.ports) {
    std::ranges::stable_sort(port.requests, {},
                             [&](const Port::Request& request) { return run.moment_of(request.issue); });
    std::vector<Node> lasts;
    for (const Port::Request& request : port.requests) {
      // A port serves in order, so a short request's signal does not overtake a long one's.
      run.begin_with(request.last, request.issue);
      lasts.push_back(request.last);
    }
    port.first_tally = events.add_tallies(lasts);
    for (int k = 1; k < std::ssize(lasts); ++k)
      events.await(port.requests[k].first, port.first_tally + k - 1);
  }
  for (Counter& counter : events.counters) {
    for (std::vector<Node>* nodes : {&counter.signals, &counter.waits})
      std::ranges::stable_sort(*nodes, {}, [&](Node node) { return run.moment_of(node); });
    counter.first_tally = events.add_tallies(counter.signals);
    for (const auto& [end, waits] : counter.ends) {
      const int signals = std::min(waits - counter.initial, static_cast<int>(counter.signals.size()));
      if (signals > 0) events.by_thread[end].message = counter.first_tally + signals - 1;
    }
    for (int k = counter.initial; k < std::ssize(counter.waits); ++k) {
      const int signal = k - counter.initial;
      events.await(counter.waits[k],
                   signal < std::ssize(counter.signals) ? counter.first_tally + signal : counter.waits[k]);
    }
  }
}

}  // namespace collc::mscclpp

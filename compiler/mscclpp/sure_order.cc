// Signals only count, so a wait learns of a particular one only as far as their order is fixed. Signals that
// may come in any order form a *batch*, and so do such waits. A wait is sure of the whole batches of signals
// that it needs even if it is the first of its own batch.
#include <map>

#include "compiler/mscclpp/events.h"
#include "compiler/mscclpp/ordering.h"

namespace collc::mscclpp {
namespace {

class Batches {
 public:
  Batches(const Events& events, Ordering& ordering, std::span<const Node> nodes) {
    for (int position = 0; position < std::ssize(nodes); ++position) {
      const Node node = nodes[position];
      Batch own{position};
      for (; !batches_.empty() && !ordering.unordered(batches_.back().latest, node).empty();
           batches_.pop_back()) {
        own.begin = batches_.back().begin;
        std::ranges::copy(batches_.back().latest, std::back_inserter(own.latest));
      }
      std::erase_if(own.latest, [&](Node other) { return events.lanes[other] == events.lanes[node]; });
      own.latest.push_back(node);
      batches_.push_back(std::move(own));
    }
    batches_.push_back({static_cast<int>(nodes.size())});
  }

  /// The batch that has this position. An empty one follows the last.
  Range around(int position) const {
    const auto next = std::ranges::upper_bound(batches_, position, {}, &Batch::begin);
    return {std::prev(next)->begin, (next == batches_.end() ? std::prev(next) : next)->begin};
  }

 private:
  struct Batch {
    int begin;
    std::vector<Node> latest{};  ///< of each lane
  };

  std::vector<Batch> batches_;
};

Node tally_of(Node first_tally, int count) { return count > 0 ? first_tally + count - 1 : kNoNode; }

/// What is over once so many signals have come.
Node sure_after(const Events& events, const Counter& counter, const Batches& signals, int count) {
  // Signals that a launch leaves over add up, until no wait has to wait.
  if (count <= 0 || (events.launches > 1 && counter.signals.size() > counter.waits.size())) return kNoNode;
  const int whole = signals.around(count).begin;
  if (whole == count) return tally_of(counter.first_tally, whole);
  // Any signal of a launch's first batch shows that the launch has begun.
  const Event& next = events[counter.signals[whole]];
  const bool begins_launch = whole == 0 || events[counter.signals[whole - 1]].launch < next.launch;
  return begins_launch ? events.start_of_launch(next) : tally_of(counter.first_tally, whole);
}

void weaken_counter(const Events& events, const Counter& counter, Ordering& ordering,
                    std::vector<WaitOrder::Waits>& waits, SureOrder& sure) {
  if (counter.waits.empty()) return;
  std::vector<Node> tickets(counter.waits.size());
  std::ranges::transform(counter.waits, tickets.begin(), [](Node wait) { return wait - 1; });
  const Batches signals(events, ordering, counter.signals);
  const Batches takers(events, ordering, tickets);
  for (const auto& [end, count] : counter.ends)
    waits[end].message = sure_after(events, counter, signals, count - counter.initial);
  // By batch and block.
  std::map<std::pair<int, int>, int> later_waits;
  for (int k = static_cast<int>(tickets.size()); k-- > 0;) {
    const Node wait = counter.waits[k];
    const Range batch = takers.around(k);
    waits[wait].message = sure_after(events, counter, signals, batch.begin + 1 - counter.initial);
    if (batch.size() == 1) continue;
    if (k == batch.begin) sure.rival_waits.emplace_back(wait, counter.waits[k + 1]);
    // Blocks may well take turns with a semaphore.
    if (counter.is_semaphore) continue;
    if (sure.unluckiest.empty()) sure.unluckiest = events.in_order;
    sure.unluckiest[wait].message =
        tally_of(counter.first_tally, batch.end - later_waits[{batch.begin, events[wait].op.lane}]++);
  }
}

void weaken_port(const Events& events, const Port& port, Ordering& ordering,
                 std::vector<WaitOrder::Waits>& waits) {
  std::vector<Node> issues(port.requests.size());
  std::ranges::transform(port.requests, issues.begin(), &Port::Request::issue);
  const Batches batches(events, ordering, issues);
  for (int k = 0; k < std::ssize(issues); ++k)
    waits[port.requests[k].first].message = tally_of(port.first_tally, batches.around(k).begin);
}

}  // namespace

SureOrder find_sure_order(const Events& events) {
  // A wait that is taken out may have been all that ordered other signals.
  for (std::vector<WaitOrder::Waits> waits = events.by_thread;;) {
    SureOrder sure{WaitOrder(waits)};
    Ordering ordering(events, sure.by_thread);
    for (const Counter& counter : events.counters) weaken_counter(events, counter, ordering, waits, sure);
    for (const Port& port : events.ports) weaken_port(events, port, ordering, waits);
    if (waits == sure.by_thread.all_waits()) return sure;
  }
}

}  // namespace collc::mscclpp

// Signals only count, so a wait learns of a particular one only as far as their order is fixed. Signals that
// may come in any order form a *batch*, and so do such waits. A wait is sure of the whole batches of signals
// that it needs even if it is the first of its own batch.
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

void weaken_counter(const Events& events, const Counter& counter, Ordering& ordering,
                    std::vector<WaitOrder::Waits>& waits, SureOrder& sure) {
  if (counter.waits.empty()) return;
  const Batches signals(events, ordering, counter.signals);
  const Batches takers(events, ordering, counter.waits);
  // Signals that a launch leaves over add up, until no wait has to wait.
  const bool overflows = events.launches > 1 && counter.signals.size() > counter.waits.size();
  bool has_rivals = false;
  for (int k = 0; k < std::ssize(counter.waits); ++k) {
    const Range batch = takers.around(k);
    const int needed = overflows ? 0 : std::max(batch.begin + 1 - counter.initial, 0);
    Node& awaited = waits[counter.waits[k]].message;
    awaited = std::min(awaited, tally_of(counter.first_tally, signals.around(needed).begin));
    if (batch.size() == 1) continue;
    if (!std::exchange(has_rivals, true))
      sure.rival_waits.emplace_back(counter.waits[k], counter.waits[k + 1]);
    // Blocks may well take turns with a semaphore.
    if (counter.is_semaphore) continue;
    if (sure.unluckiest.empty()) sure.unluckiest = events.in_order;
    sure.unluckiest[counter.waits[k]].message = tally_of(counter.first_tally, batch.end);
  }
}

void weaken_port(const Events& events, const Port& port, Ordering& ordering,
                 std::vector<WaitOrder::Waits>& waits) {
  std::vector<Node> issues(port.requests.size());
  std::ranges::transform(port.requests, issues.begin(), &Port::Request::issue);
  const Batches batches(events, ordering, issues);
  for (int k = 0; k < std::ssize(issues); ++k) {
    Node& awaited = waits[port.requests[k].first].message;
    awaited = std::min(awaited, tally_of(port.first_tally, batches.around(k).begin));
  }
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

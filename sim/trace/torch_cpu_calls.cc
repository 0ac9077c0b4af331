#include <algorithm>
#include <deque>

#include "compiler/support/text.h"
#include "sim/trace/torch_work.h"

namespace collc::torch_trace {
namespace {

/// What one thread did, from one beginning or end of an operator to the next.
class ThreadMoments {
 public:
  ThreadMoments(const Trace& trace, const std::string& thread) {
    for (const Event& event : trace.events) {
      if (event.category != Event::Category::operation || event.thread != thread) continue;
      moments_.emplace_back(event.begin, &event);
      moments_.emplace_back(event.end, &event);
      if (event.name.starts_with("Optimizer.step")) steps_.push_back(event.begin);
    }
    std::ranges::stable_sort(moments_, {}, &Moment::first);
  }

  /// A thread that was in no operator at a call's end has waited for it. Otherwise the optimiser's step needs
  /// it.
  std::optional<Work::Wait> wait_for(const Work& call, const Event& issue) const {
    const double end = call.event->end;
    const auto next = std::ranges::lower_bound(moments_, end, {}, &Moment::first);
    if (next != moments_.begin()) {
      const auto [since, last] = next[-1];
      if (next == moments_.end() || next->second != last || last->facts >= 0)
        return Work::Wait{last == &issue ? call.launched : std::max(since, call.launched), end};
    }
    const auto step = std::ranges::lower_bound(steps_, end);
    return step != steps_.end() ? std::optional(Work::Wait{*step, *step}) : std::nullopt;
  }

 private:
  using Moment = std::pair<double, const Event*>;

  std::vector<Moment> moments_;
  std::vector<double> steps_;
};

}  // namespace

std::vector<Work> find_cpu_calls(const Trace& trace) {
  std::vector<Work> calls;
  std::deque<const Event*> issued;
  std::map<std::string, ThreadMoments> threads;
  for (const Event& event : trace.events) {
    if (event.category != Event::Category::operation) continue;
    if (event.name.starts_with("c10d::")) issued.push_back(&event);
    if (!event.name.starts_with("gloo:") || issued.empty()) continue;
    const Event& issue = *issued.front();
    issued.pop_front();
    CallFacts facts = trace.facts[event.facts];
    facts.collective = event.name.substr(event.name.find(':') + 1);
    // The first number that the operator takes is the root or the peer, where it has one.
    if (const std::vector<std::string>& scalars = trace.facts[issue.facts].scalars; !scalars.empty())
      facts.peer = parse_integer(scalars[0]);
    Work& call = calls.emplace_back(Work{&event, std::min(issue.end, event.begin), std::move(facts)});
    if (const auto wait =
            threads.try_emplace(issue.thread, trace, issue.thread).first->second.wait_for(call, issue))
      call.waits.push_back(*wait);
  }
  return calls;
}

}  // namespace collc::torch_trace

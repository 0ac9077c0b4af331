// The passes over a plan, in the order in which they run. Each may assume that those before it passed.
#pragma once

#include "compiler/mscclpp/events.h"
#include "compiler/verify/finding_log.h"

namespace collc::mscclpp {

void check_structure(const ExecutionPlan& plan, FindingLog& log);
/// Of `in_order`, or another order of the events that has a cycle.
Finding explain_deadlock(const Events& events, const WaitOrder& order);
/// Signals and waits that are not equally many in each launch.
void check_counts(const Events& events, FindingLog& log);
/// With several launches, the program's own use of its buffers counts too.
void check_races(const Events& events, const SureOrder& order, FindingLog& log);
/// Whether a wait can hang because another takes its signal.
void check_rival_waits(const Events& events, const SureOrder& order, FindingLog& log);
/// Warns if there would be a race, were relaxed signals to order nothing.
void check_relaxed_signals(const Events& events, const WaitOrder& by_thread, FindingLog& log);
/// Infers the root if it is missing.
void check_result(const Events& events, const WaitOrder& order, int launch, std::optional<int>& root,
                  FindingLog& log);

}  // namespace collc::mscclpp

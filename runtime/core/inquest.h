#pragma once

#include <functional>

#include "runtime/core/queue_pool.h"
#include "runtime/core/wait_graph.h"

namespace collc {

/// The time-out of one call. Shortly before it, this finds out whose fault the stall is.
class Inquest {
 public:
  /// All ranks of a collective stall together, and one of them asks for all.
  explicit Inquest(Traffic traffic) : is_shared_(traffic == Traffic::collectives) {}

  /// For a call that has made no progress for `stalled` seconds. Throws TimeoutError once that is too long.
  /// A `timeout` of 0 is none.
  void inspect(QueuePool& queues, double stalled, double timeout, const std::function<Standing()>& own);

 private:
  bool is_shared_;
  double stalled_ = 0;
  double began_at_ = 0;  ///< 0 until it asks
  double due_at_ = 0;
  double deferred_until_ = 0;
};

}  // namespace collc

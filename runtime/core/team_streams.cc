// Calls for which a stream of the caller's waits, in place of the host.
#include "runtime/core/team.h"
#include "runtime/core/waiter.h"

namespace collc {

bool Team::wait_in_stream(const Task::Pointer& task, void* stream) {
  const Context::Lock lock(own_context());
  const auto collective = std::dynamic_pointer_cast<CollectiveTask>(task);
  DeviceCall* call =
      collective && !task->is_settled() && !failure_ ? collective->execution.on_device() : nullptr;
  if (call == nullptr) return false;
  // An earlier call would have to move too, and only the program's own threads may run its operator.
  if (line_.has_own_operator() || !call->hold_back(stream)) return false;
  if (!has_streamed_calls() || last_streamed_->number < collective->number) last_streamed_ = collective;
  record_wait(*task);
  context_.background().move_calls(true);
  return true;
}

void Team::finish_streamed_calls() {
  if (!last_streamed_ || context_.is_inherited()) return;
  Context::Lock lock(context_);
  Waiter(context_, lock, this, last_streamed_.get()).wait();
}

}  // namespace collc

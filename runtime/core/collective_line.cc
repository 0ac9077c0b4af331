#include "runtime/core/collective_line.h"

#include "runtime/engine/call_extent.h"

namespace collc {
namespace {

using Memory = CollectiveTask::Memory;

/// Every round of progress looks at each of them.
constexpr std::size_t kMostRunning = 256;
/// Beyond this, calls keep the links busy by themselves, and each further one would only take memory.
constexpr std::size_t kMostRunningBytes = 4 << 20;

bool overlap(Memory a, Memory b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size()) &&
         !a.empty() && !b.empty();
}

std::size_t weight_of(const CollectiveTask& task) {
  const Call& call = task.execution.call();
  if (call.packer == nullptr) return std::max(task.input.size(), task.output.size());
  std::size_t elements = call.count * task.execution.plan().shape.most_blocks;
  if (call.uneven == nullptr) return elements * call.element_bytes();
  for (const std::span<const Extent> blocks : {call.uneven->input, call.uneven->output}) {
    for (const Extent& block : blocks) elements += block.count;
  }
  return elements * call.element_bytes();
}

bool advance_task(CollectiveTask& task) {
  const bool moved = task.execution.advance();
  task.is_done = task.execution.is_done();
  return moved || task.is_done;
}

}  // namespace

bool CollectiveLine::may_begin(const CollectiveTask& task) const {
  if (running_ == 0) return true;
  if (running_ == kMostRunning || running_bytes_ + task.weight > kMostRunningBytes) return false;
  return std::none_of(tasks_.begin(), tasks_.begin() + static_cast<std::ptrdiff_t>(running_),
                      [&](const auto& earlier) {
                        return !earlier->is_done &&
                               (overlap(task.output, earlier->output) ||
                                overlap(task.output, earlier->input) || overlap(task.input, earlier->output));
                      });
}

bool CollectiveLine::begin_waiting() {
  const std::size_t before = running_;
  while (running_ < tasks_.size() && may_begin(*tasks_[running_])) {
    CollectiveTask& task = *tasks_[running_++];
    running_bytes_ += task.weight;
    over_network_ += task.execution.uses_network() ? 1 : 0;
    if (task.execution.has_begun()) continue;
    task.execution.begin(task.number, task.tracer);
    if (running_ == 1) note_oldest(task);
  }
  return running_ > before;
}

bool CollectiveLine::settle_finished() {
  const std::uint64_t before = finished_;
  while (running_ > 0 && oldest().is_done) {
    CollectiveTask& task = oldest();
    finish(task);
    --running_;
    running_bytes_ -= task.weight;
    over_network_ -= task.execution.uses_network() ? 1 : 0;
    task.execution.forget();
    const std::shared_ptr<CollectiveTask> settled = std::move(tasks_.front());
    tasks_.pop_front();
    settled->settle();
    if (running_ > 0) note_oldest(oldest());
  }
  has_moved_ |= finished_ > before;
  return finished_ > before;
}

void CollectiveLine::add(std::shared_ptr<CollectiveTask> task) {
  const Plan& plan = task->execution.plan();
  const Call& call = task->execution.call();
  if (!task->execution.has_begun()) give_number(*task);
  task->input = extent_of(call, call.input, plan.input_space_blocks, &UnevenBlocks::input);
  task->output = extent_of(call, call.output, plan.output.count, &UnevenBlocks::output);
  task->weight = weight_of(*task);
  has_moved_ |= tasks_.empty();
  tasks_.push_back(std::move(task));
  begin_waiting();
  if (running_ == tasks_.size() && advance_task(*tasks_.back())) settle_finished();
}

bool CollectiveLine::advance(Mover mover) {
  bool moved = false;
  for (std::size_t position = 0; position < running_; ++position) {
    CollectiveTask& task = *tasks_[position];
    // A user's operator runs only within the user's own calls. Until then, its call has not stalled.
    const bool is_left = mover == Mover::background && task.execution.call().user_op != nullptr;
    const bool has_moved = !is_left && !task.is_done && advance_task(task);
    has_moved_ |= position == 0 && (has_moved || is_left);
    moved |= has_moved;
  }
  moved |= settle_finished();
  return (running_ < tasks_.size() && (moved || running_ == 0) && begin_waiting()) || moved;
}

void CollectiveLine::offer_room() {
  for (std::size_t position = 0; position < running_; ++position) tasks_[position]->execution.offer_room();
}

bool CollectiveLine::has_waiters() const {
  return std::ranges::any_of(tasks_, [](const auto& task) { return task->waiters > 0; });
}

bool CollectiveLine::has_own_operator() const {
  return std::ranges::any_of(tasks_,
                             [](const auto& task) { return task->execution.call().user_op != nullptr; });
}

bool CollectiveLine::waits_for_device() const {
  return std::any_of(tasks_.begin(), tasks_.begin() + static_cast<std::ptrdiff_t>(running_),
                     [](const auto& task) { return task->execution.waits_for_device(); });
}

void CollectiveLine::recall_sends() {
  for (const std::shared_ptr<CollectiveTask>& task : tasks_) task->execution.recall_sends();
}

void CollectiveLine::abandon(const std::exception_ptr& error) {
  running_ = running_bytes_ = over_network_ = 0;
  for (const std::shared_ptr<CollectiveTask>& task : std::exchange(tasks_, {})) {
    task->execution.abandon();
    task->settle(error);
  }
}

}  // namespace collc

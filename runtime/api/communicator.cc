#include "collc/communicator.h"

#include <limits>
#include <utility>

#include "collc/steps.h"
#include "runtime/api/group.h"
#include "runtime/api/spelled_schedule.h"

namespace collc {

using detail::Group;

Request& Request::operator=(Request&& other) noexcept {
  const Request replaced(std::move(*this));
  group_ = std::move(other.group_);
  number_ = other.number_;
  return *this;
}

Request::~Request() {
  try {
    wait();
  } catch (const std::exception&) {
    // The communicator keeps the error, and throws it at the next call.
  }
}

bool Request::test() {
  if (group_ && group_->finish(number_, false)) group_.reset();
  return !group_;
}

void Request::wait() {
  if (group_) group_->finish(number_, true);
  group_.reset();
}

Communicator::Communicator(MPI_Comm ranks, const CommunicatorOptions& options)
    : group_(std::make_shared<Group>(ranks, options)) {}

int Communicator::rank() const { return Group::of(*this).session().rank(); }
int Communicator::size() const { return Group::of(*this).session().size(); }

void Communicator::allreduce(Input input, Output output, ReduceOp op) {
  start_allreduce(input, output, op).wait();
}
void Communicator::reduce(Input input, Output output, int root, ReduceOp op) {
  start_reduce(input, output, root, op).wait();
}
void Communicator::broadcast(Output data, int root) { start_broadcast(data, root).wait(); }
void Communicator::reduce_scatter(Input input, Output output, ReduceOp op) {
  start_reduce_scatter(input, output, op).wait();
}
void Communicator::allgather(Input input, Output output) { start_allgather(input, output).wait(); }
void Communicator::gather(Input input, Output output, int root) { start_gather(input, output, root).wait(); }
void Communicator::scatter(Input input, Output output, int root) {
  start_scatter(input, output, root).wait();
}
void Communicator::alltoall(Input input, Output output) { start_alltoall(input, output).wait(); }
void Communicator::run(const LoadedSchedule& schedule, Input input, Output output, ReduceOp op) {
  start(schedule, input, output, op).wait();
}

Request Communicator::start_allreduce(Input input, Output output, ReduceOp op) {
  return Group::of(*this).start(CollectiveKind::allreduce, input, output, 0, op);
}

Request Communicator::start_reduce(Input input, Output output, int root, ReduceOp op) {
  return Group::of(*this).start(CollectiveKind::reduce, input, output, root, op);
}

Request Communicator::start_broadcast(Output data, int root) {
  return Group::of(*this).start(CollectiveKind::broadcast, {data.data, data.count, data.type}, data, root,
                                ReduceOp::sum);
}

Request Communicator::start_reduce_scatter(Input input, Output output, ReduceOp op) {
  return Group::of(*this).start(CollectiveKind::reduce_scatter, input, output, 0, op);
}

Request Communicator::start_allgather(Input input, Output output) {
  return Group::of(*this).start(CollectiveKind::allgather, input, output, 0, ReduceOp::sum);
}

Request Communicator::start_gather(Input input, Output output, int root) {
  return Group::of(*this).start(CollectiveKind::gather, input, output, root, ReduceOp::sum);
}

Request Communicator::start_scatter(Input input, Output output, int root) {
  return Group::of(*this).start(CollectiveKind::scatter, input, output, root, ReduceOp::sum);
}

Request Communicator::start_alltoall(Input input, Output output) {
  return Group::of(*this).start(CollectiveKind::alltoall, input, output, 0, ReduceOp::sum);
}

Request Communicator::start(const LoadedSchedule& schedule, Input input, Output output, ReduceOp op) {
  return Group::of(*this).start(schedule, input, output, op);
}

void Communicator::set_cuda_stream(void* stream) { Group::of(*this).session().set_stream(stream); }

LoadedSchedule Communicator::load(std::string_view name, int root) {
  return Group::of(*this).load([&](const CompileOptions& options) { return load_unverified(name, options); },
                               root);
}

LoadedSchedule Communicator::compile(std::string_view source, int root) {
  const auto make = [&](const CompileOptions& options) {
    return compile_unverified(algorithm_from_text("program", std::string(source)), options);
  };
  return Group::of(*this).load(make, root);
}

std::shared_ptr<void> Communicator::allocate_bytes(std::size_t count, std::size_t item_bytes) {
  if (count > std::numeric_limits<std::size_t>::max() / 2 / item_bytes)
    throw UsageError("cannot allocate " + std::to_string(count) + " elements");
  Group::of(*this).finish_all();
  return Group::of(*this).session().allocate(count * item_bytes);
}

LoadedSchedule steps::load(Communicator& communicator, const Table& table) {
  Group& group = Group::of(communicator);
  if (const auto known = group.spelled().find(&table); known != group.spelled().end()) return known->second;
  return group.spelled()[&table] =
             group.load([&](const CompileOptions&) { return to_schedule(table); }, table.root);
}

}  // namespace collc

#include "collc/communicator.h"

#include <limits>

#include "collc/steps.h"
#include "runtime/api/group.h"
#include "runtime/api/spelled_schedule.h"
#include "runtime/core/subteams.h"
#include "runtime/core/team_bootstrap.h"

namespace collc {
namespace {

using detail::Group;
using Kind = CollectiveKind;

static_assert(kAnyRank == MessageArgs::kAnyRank && kAnyTag == MessageArgs::kAnyTag);

void run_collective(const Communicator& communicator, const CollectiveArgs& args) {
  Group::of(communicator).team().run(args);
}

Request start_collective(const Communicator& communicator, const CollectiveArgs& args) {
  Group& group = Group::of(communicator);
  return group.request_for(group.team().start(args));
}

Input as_input(Output data) { return {data.data, data.count, data.type, data.opaque_bytes}; }

}  // namespace

Communicator::Communicator(Bootstrap& ranks, const CommunicatorOptions& options) {
  Consensus consensus(ranks);
  group_ = std::make_shared<Group>(Team::connect(consensus, detail::team_options(consensus, options)));
}

int Communicator::rank() const { return Group::of(*this).team().rank(); }
int Communicator::size() const { return Group::of(*this).team().size(); }

Communicator Communicator::split(int color, int key) {
  return Communicator(std::make_shared<Group>(collc::split(Group::of(*this).team(), color, key)));
}

void Communicator::abort() { Group::of(*this).team().abort(); }

Communicator Communicator::shrink(std::span<const int> excluded) {
  return Communicator(std::make_shared<Group>(collc::shrink(Group::of(*this).team(), excluded)));
}

std::vector<int> Communicator::world_ranks() const {
  return Group::of(*this).team().membership().world_ranks();
}

void Communicator::allreduce(Input input, Output output, const Operator& op) {
  run_collective(*this, {Kind::allreduce, input, output, 0, op});
}

void Communicator::reduce(Input input, Output output, int root, const Operator& op) {
  run_collective(*this, {Kind::reduce, input, output, root, op});
}

void Communicator::broadcast(Output data, int root) {
  run_collective(*this, {Kind::broadcast, as_input(data), data, root});
}

void Communicator::reduce_scatter(Input input, Output output, const Operator& op) {
  run_collective(*this, {Kind::reduce_scatter, input, output, 0, op});
}

void Communicator::allgather(Input input, Output output) {
  run_collective(*this, {Kind::allgather, input, output});
}

void Communicator::gather(Input input, Output output, int root) {
  run_collective(*this, {Kind::gather, input, output, root});
}

void Communicator::scatter(Input input, Output output, int root) {
  run_collective(*this, {Kind::scatter, input, output, root});
}

void Communicator::alltoall(Input input, Output output) {
  run_collective(*this, {Kind::alltoall, input, output});
}

void Communicator::scan(Input input, Output output, const Operator& op) {
  run_collective(*this, {Kind::scan, input, output, 0, op});
}

void Communicator::exscan(Input input, Output output, const Operator& op) {
  run_collective(*this, {Kind::exscan, input, output, 0, op});
}

void Communicator::barrier() { run_collective(*this, {Kind::barrier}); }

void Communicator::allgatherv(Input input, Output output, const Counts& received) {
  run_collective(
      *this,
      {.kind = Kind::allgather, .input = input, .output = output, .received = Group::layout_of(&received)});
}

void Communicator::gatherv(Input input, Output output, const Counts& received, int root) {
  run_collective(*this, {.kind = Kind::gather,
                         .input = input,
                         .output = output,
                         .root = root,
                         .received = Group::layout_of(&received)});
}

void Communicator::scatterv(Input input, const Counts& sent, Output output, int root) {
  run_collective(*this, {.kind = Kind::scatter,
                         .input = input,
                         .output = output,
                         .root = root,
                         .sent = Group::layout_of(&sent)});
}

void Communicator::alltoallv(Input input, const Counts& sent, Output output, const Counts& received) {
  run_collective(*this, {Kind::alltoall, input, output, 0, ReduceOp::sum, Group::layout_of(&sent),
                         Group::layout_of(&received)});
}

void Communicator::reduce_scatterv(Input input, const Counts& sent, Output output, const Operator& op) {
  run_collective(*this, {Kind::reduce_scatter, input, output, 0, op, Group::layout_of(&sent)});
}

Request Communicator::start_allreduce(Input input, Output output, const Operator& op) {
  return start_collective(*this, {Kind::allreduce, input, output, 0, op});
}

Request Communicator::start_reduce(Input input, Output output, int root, const Operator& op) {
  return start_collective(*this, {Kind::reduce, input, output, root, op});
}

Request Communicator::start_broadcast(Output data, int root) {
  return start_collective(*this, {Kind::broadcast, as_input(data), data, root});
}

Request Communicator::start_reduce_scatter(Input input, Output output, const Operator& op) {
  return start_collective(*this, {Kind::reduce_scatter, input, output, 0, op});
}

Request Communicator::start_allgather(Input input, Output output) {
  return start_collective(*this, {Kind::allgather, input, output});
}

Request Communicator::start_gather(Input input, Output output, int root) {
  return start_collective(*this, {Kind::gather, input, output, root});
}

Request Communicator::start_scatter(Input input, Output output, int root) {
  return start_collective(*this, {Kind::scatter, input, output, root});
}

Request Communicator::start_alltoall(Input input, Output output) {
  return start_collective(*this, {Kind::alltoall, input, output});
}

Request Communicator::start_scan(Input input, Output output, const Operator& op) {
  return start_collective(*this, {Kind::scan, input, output, 0, op});
}

Request Communicator::start_exscan(Input input, Output output, const Operator& op) {
  return start_collective(*this, {Kind::exscan, input, output, 0, op});
}

Request Communicator::start_barrier() { return start_collective(*this, {Kind::barrier}); }

Request Communicator::start_allgatherv(Input input, Output output, const Counts& received) {
  return start_collective(
      *this,
      {.kind = Kind::allgather, .input = input, .output = output, .received = Group::layout_of(&received)});
}

Request Communicator::start_gatherv(Input input, Output output, const Counts& received, int root) {
  return start_collective(*this, {.kind = Kind::gather,
                                  .input = input,
                                  .output = output,
                                  .root = root,
                                  .received = Group::layout_of(&received)});
}

Request Communicator::start_scatterv(Input input, const Counts& sent, Output output, int root) {
  return start_collective(*this, {.kind = Kind::scatter,
                                  .input = input,
                                  .output = output,
                                  .root = root,
                                  .sent = Group::layout_of(&sent)});
}

Request Communicator::start_alltoallv(Input input, const Counts& sent, Output output,
                                      const Counts& received) {
  return start_collective(*this, {Kind::alltoall, input, output, 0, ReduceOp::sum, Group::layout_of(&sent),
                                  Group::layout_of(&received)});
}

Request Communicator::start_reduce_scatterv(Input input, const Counts& sent, Output output,
                                            const Operator& op) {
  return start_collective(*this, {Kind::reduce_scatter, input, output, 0, op, Group::layout_of(&sent)});
}

void Communicator::run(const LoadedSchedule& schedule, Input input, Output output, const Operator& op) {
  Group& group = Group::of(*this);
  group.with_loaded(schedule, {Kind::unknown, input, output, 0, op},
                    [&](BoundPlan& plan, const Call& call) { group.team().run(plan, call); });
}

Request Communicator::start(const LoadedSchedule& schedule, Input input, Output output, const Operator& op) {
  Group& group = Group::of(*this);
  return group.request_for(
      group.with_loaded(schedule, {Kind::unknown, input, output, 0, op},
                        [&](BoundPlan& plan, const Call& call) { return group.team().start(plan, call); }));
}

void Communicator::send(Input message, int receiver, int tag) { start_send(message, receiver, tag).wait(); }

Received Communicator::receive(Output room, int sender, int tag) {
  Request request = start_receive(room, sender, tag);
  request.wait();
  return request.received();
}

Request Communicator::start_send(Input message, int receiver, int tag) {
  Group& group = Group::of(*this);
  return group.request_for(group.team().start(MessageArgs::to_send(message, receiver, tag)));
}

Request Communicator::start_receive(Output room, int sender, int tag) {
  Group& group = Group::of(*this);
  return group.request_for(group.team().start(MessageArgs::to_receive(room, sender, tag)));
}

void Communicator::set_cuda_stream(void* stream) { Group::of(*this).team().set_stream(stream); }

LoadedSchedule Communicator::load(std::string_view name, int root) {
  return Group::of(*this).load(
      name, [&](const CompileOptions& options) { return load_unverified(name, options); }, root);
}

LoadedSchedule Communicator::compile(std::string_view source, int root) {
  const auto make = [&](const CompileOptions& options) {
    return compile_unverified(algorithm_from_text("program", std::string(source)), options);
  };
  return Group::of(*this).load(source, make, root);
}

std::shared_ptr<void> Communicator::allocate_bytes(std::size_t count, std::size_t item_bytes) {
  if (count > std::numeric_limits<std::size_t>::max() / 2 / item_bytes)
    throw UsageError("cannot allocate " + std::to_string(count) + " elements");
  return allocate_shared(Group::of(*this).team(), count * item_bytes);
}

LoadedSchedule steps::load(Communicator& communicator, const Table& table) {
  Group& group = Group::of(communicator);
  if (const auto known = group.spelled().find(&table); known != group.spelled().end()) return known->second;
  return group.spelled()[&table] = group.load(
             table.name, [&](const CompileOptions&) { return to_schedule(table); }, table.root);
}

}  // namespace collc

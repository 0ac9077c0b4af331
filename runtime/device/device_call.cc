#include "runtime/device/device_call.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/hash.h"
#include "runtime/kernels/data_type.h"

namespace collc {
namespace {

/// From here the agreement is a negligible part of a call on host memory, and kernels beat staging.
constexpr std::size_t kLeastIpcBytes = 2 << 20;
constexpr std::size_t kLeastIpcSlotBytes = 64 << 10;
constexpr std::size_t kIpcScratchBytes = 64 << 20;
/// Every rank votes with every other, and maps its slots.
constexpr int kMostIpcRanks = 16;

IpcQueues::Geometry ipc_geometry(const PlanShape& shape) {
  const std::size_t depth = std::max(shape.buffering, 2);
  return {std::bit_floor(kIpcSlotsBytes / depth / std::max(shape.most_send_queues, 1)), depth};
}

/// The same on all ranks.
bool is_worth_a_vote(const Plan& plan, const Call& call, const DeviceTeam& team) {
  return team.may_use_ipc && team.ranks <= kMostIpcRanks && call.uneven == nullptr &&
         (!plan.shape.reduces || reduces_on_device(call.type, call.op)) &&
         call.count * call.element_bytes() * plan.shape.most_blocks >= kLeastIpcBytes &&
         ipc_geometry(plan.shape).slot_bytes >=
             std::max(kLeastIpcSlotBytes, call.element_bytes() * plan.shape.longest_message);
}

}  // namespace

bool DeviceCall::is_on_host(const Plan& plan, const Call& call) {
  return (plan.input_space_blocks == 0 || device_of(call.input) == nullptr) &&
         (plan.output_space_blocks == 0 || (plan.input_space_blocks > 0 && call.output == call.input) ||
          device_of(call.output) == nullptr);
}

std::unique_ptr<DeviceCall> DeviceCall::make_if_needed(const Plan& plan, const Call& call, void* stream,
                                                       DeviceTeam& team) {
  if (call.count == 0 && call.uneven == nullptr) return nullptr;
  Device* input = plan.input_space_blocks > 0 ? device_of(call.input) : nullptr;
  Device* output = plan.output_space_blocks == 0                              ? nullptr
                   : plan.input_space_blocks > 0 && call.output == call.input ? input
                                                                              : device_of(call.output);
  if (input == nullptr && output == nullptr && !is_worth_a_vote(plan, call, team)) return nullptr;
  std::unique_ptr<DeviceCall> made(new DeviceCall(plan, call, team));
  made->input_device_ = input;
  made->output_device_ = output;
  if (made->device() == nullptr) return made;
  made->cold_.emplace();
  made->callers_work_.push_back(made->device()->record_event(stream));
  if (made->spans_devices()) made->callers_work_.push_back(output->record_event(nullptr));
  return made;
}

bool DeviceCall::qualifies_for_ipc() const {
  // Unlike the CPU's kernels, the device's need their elements aligned.
  const std::size_t element_bytes = plan_.shape.reduces ? size_of(call_.type) : 1;
  const auto qualifies = [&](int blocks, const Device* device, const void* buffer) {
    return blocks == 0 ||
           (device != nullptr && reinterpret_cast<std::uintptr_t>(buffer) % element_bytes == 0);
  };
  return !spans_devices() && !needs_repacking(plan_, call_) &&
         qualifies(plan_.input_space_blocks, input_device_, call_.input) &&
         qualifies(plan_.output_space_blocks, output_device_, call_.output);
}

std::uint64_t DeviceCall::form() const {
  std::uint64_t hash = hash_with(plan_.shape.hash, call_.type, call_.op, call_.count, call_.element_bytes(),
                                 input_device_ != nullptr, output_device_ != nullptr, qualifies_for_ipc());
  if (call_.uneven == nullptr) return hash;
  for (const std::span<const Extent> blocks : {call_.uneven->input, call_.uneven->output}) {
    for (const Extent& block : blocks) hash = hash_with(hash, block.count);
  }
  return hash;
}

void DeviceCall::take_turn() {
  KeptWorkspace& kept = team_.kept;
  // Only the program's own threads may run its operator, and they would not be waiting.
  if (device() == nullptr || spans_devices() || call_.user_op != nullptr || call_.packer != nullptr) return;
  if (kept.device == nullptr) kept.device = device();
  if (kept.device != device()) return;
  turn_ = kept.turns_given++;
  if (kept.warm_forms.contains(form_ = form())) cold_.reset();
}

DeviceCall::~DeviceCall() {
  if (!turn_) return;
  KeptWorkspace& kept = team_.kept;
  ++kept.turns_over;
  if (!workspace_ || !done()) return;
  try {
    workspace_->synchronize();
    if (kept.warm_forms.size() < KeptWorkspace::kMostForms) kept.warm_forms.insert(form_);
    kept.workspace = std::move(workspace_);
  } catch (const std::exception&) {
    kept.warm_forms.clear();  // the next call gets another workspace
  }
}

void DeviceCall::start(const HostPath& host, std::uint64_t number) {
  host_.emplace(host);
  number_ = number;
  if (may_begin()) begin();
}

bool DeviceCall::may_begin() const {
  return (!turn_ || *turn_ == team_.kept.turns_over) && !(cold_ && ClosedGates::any());
}

void DeviceCall::begin() {
  has_begun_ = true;
  if (turn_) workspace_ = std::move(team_.kept.workspace);
  if (!workspace_ && device() != nullptr) workspace_ = lease_workspace(*device());
  if (spans_devices()) outputs_workspace_ = lease_workspace(*output_device_);
  if (is_worth_a_vote(plan_, call_, team_)) {
    agreement_.emplace(host_->queues, plan_.rank, team_.ranks, signature_of(plan_, call_, number_),
                       qualifies_for_ipc() ? workspace_.get() : nullptr, call_);
  }
}

void DeviceCall::start_executor() {
  executor_ = &host_->executor;
  if (agreement_ && agreement_->outcome() == IpcAgreement::Outcome::agreed) {
    const IpcQueues::Geometry geometry = ipc_geometry(plan_.shape);
    ipc_queues_.emplace(host_->queues, *workspace_->inbound, geometry, agreement_->slots(), plan_.rank,
                        signature_of(plan_, call_, number_));
    executor_ =
        &ipc_executor_.emplace(plan_, *ipc_queues_, QueueLimits{geometry.slot_bytes, 1, kIpcScratchBytes});
    memory_ = std::make_unique<ResidentMemory>(*workspace_);
  } else if (workspace_) {
    DeviceWorkspace* of_output = outputs_workspace_ ? outputs_workspace_.get() : workspace_.get();
    memory_ = std::make_unique<StagedMemory>(input_device_ != nullptr ? workspace_.get() : nullptr,
                                             output_device_ != nullptr ? of_output : nullptr);
  }
  if (agreement_ && agreement_->outcome() == IpcAgreement::Outcome::impossible) team_.may_use_ipc = false;
  executor_->trace_to(host_->tracer);
  memory_ ? executor_->start(call_, number_, *memory_) : executor_->start(call_, number_, host_->memory);
}

bool DeviceCall::progress() {
  if (executor_ != nullptr) {
    const bool moved = executor_->progress();
    return (ipc_queues_ && ipc_queues_->progress()) || moved;
  }
  if (!has_begun_ && !may_begin()) return false;
  if (!has_begun_) begin();
  if (agreement_ && agreement_->outcome() == IpcAgreement::Outcome::pending) return agreement_->progress();
  std::erase_if(callers_work_, [](const std::unique_ptr<Event>& event) { return event->is_done(); });
  if (!callers_work_.empty()) return false;
  start_executor();
  return true;
}

bool DeviceCall::done() const {
  return executor_ != nullptr && executor_->done() &&
         (!ipc_queues_ || ipc_queues_->unsettled_peers().empty());
}

bool DeviceCall::waits_for_device() {
  return workspace_ && (!callers_work_.empty() || !workspace_->inbound->is_idle() ||
                        !(outputs_workspace_ ? outputs_workspace_ : workspace_)->outbound->is_idle());
}

std::vector<Executor::Wait> DeviceCall::waits() const {
  const auto wait_for = [&](int peer, std::string_view what) {
    return Executor::Wait{peer, fmt::format("rank {} waits for rank {} to {}", plan_.rank, peer, what)};
  };
  if (agreement_ && agreement_->outcome() == IpcAgreement::Outcome::pending)
    return {wait_for(agreement_->awaited_peer(), "tell its kind of memory")};
  if (executor_ == nullptr)
    return {{kNoPeer, fmt::format("rank {} waits for earlier work in the caller's stream", plan_.rank)}};
  std::vector<Executor::Wait> waits = executor_->waits();
  for (const int peer : ipc_queues_ ? ipc_queues_->unsettled_peers() : std::vector<int>())
    waits.push_back(wait_for(peer, "finish with device memory"));
  return waits;
}

}  // namespace collc

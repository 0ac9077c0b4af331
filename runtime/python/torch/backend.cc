// The c10d back end. PyTorch has no stable ABI, so `collc.torch` compiles this for the version at hand.
#include <pybind11/chrono.h>
#include <pybind11/stl.h>

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "runtime/python/torch/operators.h"
#include "runtime/python/torch/store_bootstrap.h"
#include "runtime/python/torch/work.h"

namespace collc::python {
namespace {

using c10d::OpType;
using Tensors = std::vector<at::Tensor>;
using TensorLists = std::vector<Tensors>;
using Handle = c10::intrusive_ptr<c10d::Work>;

template <class List>
auto& the_one(List& list) {
  TORCH_CHECK_VALUE(list.size() == 1, "collc takes one tensor or list a rank, not ", list.size());
  return list[0];
}

bool differ_in_size(const Tensors& tensors) {
  return std::ranges::any_of(tensors,
                             [&](const at::Tensor& each) { return each.numel() != tensors[0].numel(); });
}

/// PyTorch holds the GIL in some calls, and not in others.
template <class Action>
auto without_gil(Action action) {
  try {
    std::optional<pybind11::gil_scoped_release> released;
    if (PyGILState_Check() != 0) released.emplace();
    return action();
  } catch (const std::exception&) {
    raise(std::current_exception());
  }
}

class Backend final : public c10d::Backend, public GroupOwner {
 public:
  Backend(std::unique_ptr<ProcessGroup> group, int rank, int size, std::chrono::milliseconds timeout)
      : c10d::Backend(rank, size),
        group_(std::move(group)),
        options_(c10::make_intrusive<Options>("collc", timeout)) {
    init();
  }

  ProcessGroup& group_after_writes_to(const at::Tensor& tensor) override {
    unfinished_.await(tensor, false);
    return *group_;
  }
  const std::string getBackendName() const override { return "collc"; }
  void setSequenceNumberForGroup() override {}
  std::uint64_t getSequenceNumberForGroup() override { return collectives_ + messages_; }

  // The functions up to `allreduce` are newer than the oldest PyTorch that we serve, so they cannot say that
  // they override.
  c10::intrusive_ptr<Options> getBackendOptions() { return options_; }
  void setTimeout(std::chrono::milliseconds timeout) {
    group_->set_timeout(std::chrono::duration<double>(options_->timeout = timeout).count());
  }
  void abort() { group_->abort(); }
  bool supportsSplitting() const { return true; }
  bool supportsShrinking() const { return true; }

  c10::intrusive_ptr<c10d::Backend> split(const c10::intrusive_ptr<c10d::Store>& /*store*/,
                                          const std::vector<int>& ranks,
                                          const c10::intrusive_ptr<Options>& options) {
    TORCH_CHECK_VALUE(std::ranges::all_of(ranks, [&](int rank) { return rank >= 0 && rank < size_; }),
                      "the ranks ", at::ArrayRef<int>(ranks), " are not all among the group's ", size_);
    const auto own = std::ranges::find(ranks, rank_);
    if (own == ranks.end()) return nullptr;
    auto part = without_gil([&] { return group_->subgroup(ranks); });
    const auto backend =
        c10::make_intrusive<Backend>(std::move(part), own - ranks.begin(), ranks.size(), options_->timeout);
    if (options) backend->setTimeout(options->timeout);
    return backend;
  }

  /// PyTorch works out the new ranks by itself, so no others may be left out than those that it is told of.
  c10::intrusive_ptr<c10d::Backend> shrink(const std::vector<std::int64_t>& ranks_to_exclude, int flags,
                                           const c10::intrusive_ptr<Options>& options) {
    constexpr int kAbortFirst = 1;
    if (flags == kAbortFirst) without_gil([&] { group_->abort(); });
    const std::vector<int> excluded(ranks_to_exclude.begin(), ranks_to_exclude.end());
    const std::vector<int> absent = agree_on_absent(excluded);
    if (absent.size() != excluded.size()) {
      C10_THROW_ERROR(DistBackendError,
                      c10::str("collc: cannot leave out only the ranks ", at::ArrayRef<int>(excluded),
                               ", since these are absent: ", at::ArrayRef<int>(absent)));
    }
    std::vector<int> rest;
    for (int rank = 0; rank < size_; ++rank) {
      if (!std::ranges::binary_search(absent, rank)) rest.push_back(rank);
    }
    return split(nullptr, rest, options);
  }

  std::vector<int> agree_on_absent(const std::vector<int>& excluded) {
    return without_gil([&] { return group_->agree_on_absent(excluded); });
  }

  Handle allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    if (the_one(tensors).is_sparse()) return allreduce_sparse(tensors, options);
    const auto work = make_work(OpType::ALLREDUCE, "collc:all_reduce", tensors, tensors);
    work->tensors().add(Transfer::Kind::allreduce, tensors, tensors, &options.reduceOp);
    return launch(work, options);
  }

  Handle allreduce_coalesced(Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) override {
    TORCH_CHECK_VALUE(!tensors.empty(), "all_reduce_coalesced needs at least one tensor");
    const auto work = make_work(OpType::ALLREDUCE_COALESCED, "collc:all_reduce", tensors, tensors);
    work->tensors().add(Transfer::Kind::allreduce, tensors, tensors, &options.reduceOp);
    return launch(work, options);
  }

  /// Every rank gets all ranks' entries, and adds them up in the same order.
  Handle allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override {
    TORCH_CHECK_VALUE(options.reduceOp.op_ == c10d::ReduceOp::SUM,
                      "collc reduces sparse tensors only by SUM");
    const auto work = make_work(OpType::_ALLREDUCE_SPARSE, "collc:sparse_all_reduce", tensors, tensors);
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    const at::Tensor own = the_one(tensors).coalesce();
    const at::Tensor entries =
        gather_rows(at::full({1}, own._nnz(), at::kLong), at::ones({size_}, at::kLong));
    const at::Tensor indices = gather_rows(own._indices().t(), entries).t();
    tensors[0].copy_(
        at::sparse_coo_tensor(indices, gather_rows(own._values(), entries), own.sizes(), own.options())
            .coalesce());
    work->run(*group_);
    return work;
  }

  Handle reduce(Tensors& tensors, const c10d::ReduceOptions& options) override {
    const auto work = make_work(OpType::REDUCE, "collc:reduce", {the_one(tensors)}, tensors);
    work->tensors()
        .add(Transfer::Kind::reduce, tensors, only_at(options.rootRank, tensors), &options.reduceOp)
        .peer = options.rootRank;
    return launch(work, options);
  }

  Handle broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override {
    const auto work = make_work(OpType::BROADCAST, "collc:broadcast", {the_one(tensors)}, tensors);
    const bool is_root = rank_ == options.rootRank;
    Transfer& transfer = work->tensors().add(Transfer::Kind::broadcast, only_at(options.rootRank, tensors),
                                             is_root ? TensorTransfers::Tensors() : tensors);
    // In place, the root's buffer is only read.
    if (is_root)
      transfer.output = {const_cast<void*>(transfer.input.data), transfer.input.count, transfer.input.type};
    transfer.peer = options.rootRank;
    return launch(work, options);
  }

  Handle allgather(TensorLists& lists, Tensors& inputs, const c10d::AllgatherOptions& options) override {
    const Tensors& outputs = one_for_each_rank(the_one(lists));
    const auto work = make_work(OpType::ALLGATHER, "collc:all_gather", {the_one(inputs)}, outputs);
    Transfer& transfer = work->tensors().add(Transfer::Kind::allgather, inputs, outputs);
    if (differ_in_size(outputs)) transfer.received = TensorTransfers::counts_of(outputs, false);
    return launch(work, options);
  }

  Handle allgather_coalesced(TensorLists& lists, Tensors& inputs,
                             const c10d::AllgatherOptions& options) override {
    Tensors outputs;
    for (const Tensors& list : one_for_each_rank(lists)) {
      TORCH_CHECK_VALUE(std::ranges::equal(list, inputs, {}, &at::Tensor::numel, &at::Tensor::numel),
                        "each list of outputs must have the sizes of the inputs");
      outputs.insert(outputs.end(), list.begin(), list.end());
    }
    const auto work = make_work(OpType::ALLGATHER_COALESCED, "collc:all_gather", inputs, outputs);
    work->tensors().add(Transfer::Kind::allgather, inputs, outputs);
    return launch(work, options);
  }

  Handle _allgather_base(at::Tensor& output, at::Tensor& input,
                         const c10d::AllgatherOptions& options) override {
    return launch(
        in_pairs(OpType::_ALLGATHER_BASE, "collc:all_gather", Transfer::Kind::allgather, {input}, {output}),
        options);
  }

  Handle allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::AllgatherOptions& options) override {
    return launch(in_pairs(OpType::COALESCED, "collc:all_gather", Transfer::Kind::allgather, inputs, outputs),
                  options);
  }

  Handle reduce_scatter(Tensors& outputs, TensorLists& lists,
                        const c10d::ReduceScatterOptions& options) override {
    const Tensors& inputs = one_for_each_rank(the_one(lists));
    const auto work = make_work(OpType::REDUCE_SCATTER, "collc:reduce_scatter", inputs, {the_one(outputs)});
    Transfer& transfer =
        work->tensors().add(Transfer::Kind::reduce_scatter, inputs, outputs, &options.reduceOp);
    if (differ_in_size(inputs)) transfer.sent = TensorTransfers::counts_of(inputs, true);
    return launch(work, options);
  }

  Handle _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                              const c10d::ReduceScatterOptions& options) override {
    return launch(in_pairs(OpType::_REDUCE_SCATTER_BASE, "collc:reduce_scatter",
                           Transfer::Kind::reduce_scatter, {input}, {output}, &options.reduceOp),
                  options);
  }

  Handle reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::ReduceScatterOptions& options) override {
    return launch(in_pairs(OpType::COALESCED, "collc:reduce_scatter", Transfer::Kind::reduce_scatter, inputs,
                           outputs, &options.reduceOp),
                  options);
  }

  Handle gather(TensorLists& lists, Tensors& inputs, const c10d::GatherOptions& options) override {
    const Tensors outputs = roots_list(lists, options.rootRank);
    const auto work = make_work(OpType::GATHER, "collc:gather", {the_one(inputs)}, outputs);
    work->tensors().add(Transfer::Kind::gather, inputs, outputs).peer = options.rootRank;
    return launch(work, options);
  }

  Handle scatter(Tensors& outputs, TensorLists& lists, const c10d::ScatterOptions& options) override {
    const Tensors inputs = roots_list(lists, options.rootRank);
    const auto work = make_work(OpType::SCATTER, "collc:scatter", inputs, {the_one(outputs)});
    work->tensors().add(Transfer::Kind::scatter, inputs, outputs).peer = options.rootRank;
    return launch(work, options);
  }

  Handle alltoall_base(at::Tensor& output, at::Tensor& input, std::vector<std::int64_t>& output_splits,
                       std::vector<std::int64_t>& input_splits,
                       const c10d::AllToAllOptions& options) override {
    std::vector<std::size_t> sent = bytes_of_splits(input, input_splits);
    std::vector<std::size_t> received = bytes_of_splits(output, output_splits);
    const auto work = make_work(OpType::ALLTOALL_BASE, "collc:all_to_all", {input}, {output});
    // Always uneven, since one rank's splits say nothing of whether the others gave any.
    Transfer& transfer = work->tensors().add(Transfer::Kind::alltoall, input, output);
    transfer.sent = std::move(sent);
    transfer.received = std::move(received);
    return launch(work, options);
  }

  Handle alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) override {
    const auto work = make_work(OpType::ALLTOALL, "collc:all_to_all", one_for_each_rank(inputs),
                                one_for_each_rank(outputs));
    Transfer& transfer = work->tensors().add(Transfer::Kind::alltoall, inputs, outputs);
    transfer.sent = TensorTransfers::counts_of(inputs, false);
    transfer.received = TensorTransfers::counts_of(outputs, false);
    return launch(work, options);
  }

  Handle barrier(const c10d::BarrierOptions& options) override {
    const auto work = make_work(OpType::BARRIER, "collc:barrier", {}, {});
    work->tensors().add(Transfer::Kind::barrier, {}, {});
    return launch(work, options);
  }

  Handle send(Tensors& tensors, int receiver, int tag) override {
    const auto work = make_work(OpType::SEND, "collc:send", {the_one(tensors)}, tensors);
    return start(work, work->tensors().add(Transfer::Kind::send, tensors, {}), receiver, tag);
  }

  Handle recv(Tensors& tensors, int sender, int tag) override {
    const auto work = make_work(OpType::RECV, "collc:recv", {the_one(tensors)}, tensors);
    return start(work, work->tensors().add(Transfer::Kind::receive, {}, tensors), sender, tag);
  }

  Handle recvAnysource(Tensors& tensors, int tag) override {
    const auto work = make_work(OpType::RECVANYSOURCE, "collc:recvAnySource", {the_one(tensors)}, tensors);
    return start(work, work->tensors().add(Transfer::Kind::receive, {}, tensors), Transfer::kAnyRank, tag);
  }

 private:
  using Work = c10::intrusive_ptr<TensorWork>;

  Work make_work(OpType type, const char* title, const Tensors& inputs, const Tensors& results) {
    Work work = c10::make_intrusive<TensorWork>(rank_, type, title, inputs, results);
    if (c10d::isP2POp(type)) return work;
    work->tensors().follow(unfinished_);
    ++collectives_;
    const std::string_view name =
        type == OpType::_ALLREDUCE_SPARSE ? "all_reduce" : std::strchr(title, ':') + 1;
    record(*work, std::string(name), false, inputs, results);
    return work;
  }

  void record(TensorWork& work, std::string name, bool is_message, const Tensors& inputs,
              const Tensors& results) {
    // PyTorch names a group only once it is made.
    std::call_once(has_described_group_, [&] {
      static std::atomic<std::int64_t> groups = 0;
      described_group_ = std::make_shared<FlightRecorder::Group>(
          FlightRecorder::Group{groups++, getGroupUid(), getGroupDesc(), group_->world_ranks()});
    });
    work.record_as(FlightRecorder::instance().add(
        {described_group_, std::move(name), is_message, collectives_, messages_, options_->timeout}, inputs,
        results));
  }

  Work in_pairs(OpType type, const char* title, Transfer::Kind kind, const Tensors& inputs,
                const Tensors& outputs, const c10d::ReduceOp* op = nullptr) {
    TORCH_CHECK_VALUE(inputs.size() == outputs.size(), "there are ", inputs.size(), " inputs, but ",
                      outputs.size(), " outputs");
    Work work = make_work(type, title, inputs, outputs);
    for (std::size_t i = 0; i < inputs.size(); ++i) work->tensors().add(kind, inputs[i], outputs[i], op);
    return work;
  }

  template <class Options>
  Handle launch(const Work& work, const Options& options) {
    if (options.timeout.count() > 0) work->tensors().set_timeout(options.timeout);
    bool blocks = false;
    if constexpr (requires { options.asyncOp; }) blocks = !options.asyncOp;
    const std::vector<UnfinishedWrites::Write> writes = work->tensors().take_writes();
    blocks ? work->run(*group_) : work->start(*group_);
    if (!work->isCompleted()) unfinished_.note(work, writes);
    return work;
  }

  Handle start(const Work& work, Transfer& transfer, int peer, int tag) {
    transfer.peer = peer;
    transfer.tag = tag;
    ++messages_;
    // The analyser has no words for a receive from any rank.
    if (const bool sends = transfer.kind == Transfer::Kind::send; peer != Transfer::kAnyRank)
      record(*work, c10::str(sends ? "send " : "recv ", rank_, sends ? "->" : "<-", peer), true,
             work->result(), work->result());
    work->start(*group_);
    return work;
  }

  TensorTransfers::Tensors only_at(std::int64_t root, const Tensors& tensors) const {
    return rank_ == root ? tensors : TensorTransfers::Tensors();
  }

  template <class List>
  const List& one_for_each_rank(const List& list) const {
    TORCH_CHECK_VALUE(std::ssize(list) == size_, "the list has ", list.size(), " entries, but the group ",
                      size_, " ranks");
    return list;
  }

  Tensors roots_list(const TensorLists& lists, std::int64_t root) const {
    if (rank_ != root) return {};
    TORCH_CHECK_VALUE(!differ_in_size(one_for_each_rank(the_one(lists))),
                      "the root's tensors must all have one size");
    return lists[0];
  }

  /// No splits are equal ones.
  std::vector<std::size_t> bytes_of_splits(const at::Tensor& tensor, std::vector<std::int64_t> splits) const {
    TORCH_CHECK_VALUE(tensor.dim() > 0, "all_to_all_single cannot split a tensor of no dimensions");
    const std::int64_t rows = tensor.size(0);
    if (splits.empty()) splits.assign(size_, rows / size_);
    TORCH_CHECK_VALUE(std::ranges::min(one_for_each_rank(splits)) >= 0 && c10::sum_integers(splits) == rows,
                      "the splits ", at::IntArrayRef(splits), " do not divide ", rows, " rows");
    std::vector<std::size_t> bytes;
    for (const std::int64_t split : splits)
      bytes.push_back(split * (tensor.nbytes() / std::max<std::int64_t>(rows, 1)));
    return bytes;
  }

  /// `rows` has how many each rank has.
  at::Tensor gather_rows(const at::Tensor& own, const at::Tensor& rows) {
    std::vector<std::int64_t> shape = own.sizes().vec();
    shape[0] = rows.sum().item<std::int64_t>();
    at::Tensor all = at::empty(shape, own.options());
    const auto work =
        c10::make_intrusive<TensorWork>(rank_, OpType::ALLGATHER, nullptr, Tensors(), Tensors());
    const auto* counts = rows.const_data_ptr<std::int64_t>();
    work->tensors().add(Transfer::Kind::allgather, own, all).received =
        bytes_of_splits(all, {counts, counts + size_});
    work->run(*group_);
    return all;
  }

  UnfinishedWrites unfinished_;
  std::unique_ptr<ProcessGroup> group_;
  c10::intrusive_ptr<Options> options_;
  std::atomic<std::int64_t> collectives_ = 0;
  std::atomic<std::int64_t> messages_ = 0;
  std::once_flag has_described_group_;
  std::shared_ptr<const FlightRecorder::Group> described_group_;
};

c10::intrusive_ptr<c10d::Backend> connect(const pybind11::capsule& runtime,
                                          const c10::intrusive_ptr<c10d::Store>& store, int rank, int size,
                                          std::chrono::milliseconds timeout) {
  const auto& interface = *runtime.get_pointer<const RuntimeInterface>();
  return without_gil([&] {
    StoreBootstrap ranks(*store, rank, size, timeout);
    std::unique_ptr<ProcessGroup> group =
        interface.connect(ranks, std::chrono::duration<double>(timeout).count());
    FlightRecorder::instance().set_rank(group->world_ranks()[rank]);
    interface.write_with_flight_records(FlightRecorder::write);
    return c10::make_intrusive<Backend>(std::move(group), rank, size, timeout);
  });
}

std::vector<int> absent_ranks(const c10::intrusive_ptr<c10d::Backend>& backend) {
  auto* ours = dynamic_cast<Backend*>(backend.get());
  TORCH_CHECK_VALUE(ours != nullptr, "the group's back end is ", backend->getBackendName(), ", not collc");
  return ours->agree_on_absent({});
}

}  // namespace
}  // namespace collc::python

PYBIND11_MODULE(collc_torch_backend, module) {
  module.def("connect", collc::python::connect);
  module.def("absent_ranks", collc::python::absent_ranks);
  module.def("flight_record",
             [] { return pybind11::bytes(collc::python::FlightRecorder::instance().pickled()); });
}

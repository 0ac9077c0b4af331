#pragma once

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "runtime/python/process_group.h"
#include "runtime/python/torch/unfinished_writes.h"

namespace collc::python {

inline DataType type_to_reduce(at::ScalarType type) {
  switch (type) {
    case at::kFloat:
      return DataType::float32;
    case at::kDouble:
      return DataType::float64;
    case at::kHalf:
      return DataType::float16;
    case at::kBFloat16:
      return DataType::bfloat16;
    case at::kChar:
      return DataType::int8;
    case at::kShort:
      return DataType::int16;
    case at::kInt:
      return DataType::int32;
    case at::kLong:
      return DataType::int64;
    case at::kByte:
      return DataType::uint8;
    case at::kUInt16:
      return DataType::uint16;
    case at::kUInt32:
      return DataType::uint32;
    case at::kUInt64:
      return DataType::uint64;
    case at::kBool:
      return DataType::boolean;
    case at::kComplexFloat:
      return DataType::complex64;
    case at::kComplexDouble:
      return DataType::complex128;
    default:
      TORCH_CHECK_TYPE(false, "collc can move tensors of ", type, ", but not reduce them");
  }
}

inline ReduceOp operator_for(const c10d::ReduceOp& op) {
  switch (op) {
    case c10d::ReduceOp::SUM:
    case c10d::ReduceOp::PREMUL_SUM:
      return ReduceOp::sum;
    case c10d::ReduceOp::AVG:
      return ReduceOp::avg;
    case c10d::ReduceOp::PRODUCT:
      return ReduceOp::prod;
    case c10d::ReduceOp::MIN:
      return ReduceOp::min;
    case c10d::ReduceOp::MAX:
      return ReduceOp::max;
    case c10d::ReduceOp::BAND:
      return ReduceOp::bitwise_and;
    case c10d::ReduceOp::BOR:
      return ReduceOp::bitwise_or;
    case c10d::ReduceOp::BXOR:
      return ReduceOp::bitwise_xor;
    default:
      TORCH_CHECK_VALUE(false, "collc does not know this reduce operator");
  }
}

/// The transfers of one operation, and the tensors that they use. The runtime takes plain runs of memory, so
/// a tensor that is none, and a list of tensors, has a stand-in that is copied from it or to it.
class TensorTransfers {
 public:
  using Tensors = at::ArrayRef<at::Tensor>;

  /// `earlier` must outlive the calls of `add`.
  void follow(UnfinishedWrites& earlier) { earlier_ = &earlier; }

  /// An empty list is a buffer that this rank lacks. The two may overlap in any way.
  Transfer& add(Transfer::Kind kind, Tensors inputs, Tensors outputs, const c10d::ReduceOp* op = nullptr) {
    for (const Tensors list : {inputs, outputs}) {
      for (const at::Tensor& tensor : list) require_alike(tensor, inputs.empty() ? outputs[0] : inputs[0]);
    }
    const bool is_in_place = kind != Transfer::Kind::alltoall && inputs.data() == outputs.data();
    await(inputs, !is_plain(inputs) || (op != nullptr && op->op_ == c10d::ReduceOp::PREMUL_SUM));
    if (!is_in_place) await(outputs, false);
    at::Tensor input = premultiplied(packed(inputs), op);
    at::Tensor output = is_in_place ? input : is_plain(outputs) ? outputs[0] : room_for(outputs);
    if (!is_in_place && overlap(input, output)) {
      await(inputs, true);
      input.nbytes() <= output.nbytes() ? input = input.clone() : output = room_for(outputs);
    }
    const bool has_stand_in = !outputs.empty() && !output.is_same(outputs[0]);
    if (has_stand_in) stand_ins_.push_back({output, outputs.vec()});
    for (const at::Tensor& tensor : outputs)
      writes_.push_back({UnfinishedWrites::Span(tensor), has_stand_in});
    held_.insert(held_.end(), {input, output});
    return transfers_.emplace_back(Transfer{kind, elements_of<const void>(input, op),
                                            elements_of<void>(output, op),
                                            op != nullptr ? operator_for(*op) : ReduceOp::sum});
  }

  static bool is_plain(Tensors tensors) {
    return tensors.size() == 1 && tensors[0].is_contiguous() && !tensors[0].is_conj() && !tensors[0].is_neg();
  }

  /// For `Transfer::sent` and `received`.
  static std::vector<std::size_t> counts_of(Tensors tensors, bool are_reduced) {
    std::vector<std::size_t> counts;
    for (const at::Tensor& tensor : tensors) counts.push_back(are_reduced ? tensor.numel() : tensor.nbytes());
    return counts;
  }

  const std::vector<Transfer>& transfers() const { return transfers_; }
  std::vector<UnfinishedWrites::Write> take_writes() { return std::move(writes_); }
  void set_timeout(std::chrono::duration<double> timeout) {
    for (Transfer& transfer : transfers_) transfer.timeout = timeout.count();
  }

  /// The GPU of all its tensors, if they are on one, and need no copy afterwards.
  std::optional<at::Device> device_for_stream_order() const {
    std::optional<at::Device> device;
    for (const at::Tensor& tensor : held_) {
      if (!tensor.defined()) continue;
      if (!tensor.is_cuda() || device.value_or(tensor.device()) != tensor.device()) return std::nullopt;
      device = tensor.device();
    }
    return stand_ins_.empty() ? device : std::nullopt;
  }

  void follow_stream(void* stream) {
    for (Transfer& transfer : transfers_) transfer.stream = stream;
  }

  /// Waits for the work in the current streams of its tensors' devices.
  void synchronize() const {
    for (const at::Tensor& tensor : held_) {
      if (!tensor.defined() || tensor.is_cpu()) continue;
      const c10::impl::VirtualGuardImpl device(tensor.device().type());
      device.synchronizeStream(device.getStream(tensor.device()));
    }
  }

  void copy_results() const {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    for (const auto& [stand_in, tensors] : stand_ins_) {
      std::int64_t offset = 0;
      for (const at::Tensor& tensor : tensors) {
        tensor.copy_(stand_in.view(-1).narrow(0, offset, tensor.numel()).view(tensor.sizes()));
        offset += tensor.numel();
      }
    }
    if (!stand_ins_.empty()) synchronize();
  }

 private:
  struct StandIn {
    at::Tensor memory;
    std::vector<at::Tensor> tensors;
  };

  void await(Tensors tensors, bool are_copied) const {
    if (earlier_ != nullptr) earlier_->await(tensors, are_copied);
  }

  static void require_alike(const at::Tensor& tensor, const at::Tensor& first) {
    TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_quantized(),
                      "collc takes dense tensors, and sparse ones only in all_reduce");
    TORCH_CHECK_VALUE(tensor.is_cpu() || tensor.is_cuda(), "collc cannot reach a tensor on ",
                      tensor.device());
    TORCH_CHECK_VALUE(tensor.scalar_type() == first.scalar_type(),
                      "the tensors of one call must have one dtype, not ", first.scalar_type(), " and ",
                      tensor.scalar_type());
  }

  static at::Tensor room_for(Tensors tensors) {
    if (tensors.empty()) return {};
    std::int64_t count = 0;
    for (const at::Tensor& tensor : tensors) count += tensor.numel();
    return at::empty({count}, tensors[0].options());
  }

  static at::Tensor packed(Tensors tensors) {
    if (is_plain(tensors)) return tensors[0];
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    at::Tensor all = room_for(tensors);
    std::int64_t offset = 0;
    for (const at::Tensor& tensor : tensors) {
      all.narrow(0, offset, tensor.numel()).view(tensor.sizes()).copy_(tensor);
      offset += tensor.numel();
    }
    return all;
  }

  static at::Tensor premultiplied(const at::Tensor& tensor, const c10d::ReduceOp* op) {
    if (op == nullptr || op->op_ != c10d::ReduceOp::PREMUL_SUM) return tensor;
    TORCH_CHECK_TYPE(tensor.is_floating_point() && op->supplement_,
                     "PREMUL_SUM needs a factor, and tensors of floating point");
    const auto& factor = static_cast<const c10d::NCCLPreMulSumSupplement&>(*op->supplement_);
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    return tensor *
           (factor.tensor_factor.defined() ? factor.tensor_factor.item<double>() : factor.double_factor);
  }

  static bool overlap(const at::Tensor& a, const at::Tensor& b) {
    return a.defined() && b.defined() && UnfinishedWrites::Span(a).overlaps(UnfinishedWrites::Span(b));
  }

  /// What is only moved counts as bytes, so it may have any dtype.
  template <class Void>
  static Elements<Void> elements_of(const at::Tensor& tensor, const c10d::ReduceOp* op) {
    if (!tensor.defined()) return {};
    if (op == nullptr) return {tensor.data_ptr(), tensor.nbytes(), DataType::uint8};
    return {tensor.data_ptr(), static_cast<std::size_t>(tensor.numel()),
            type_to_reduce(tensor.scalar_type())};
  }

  std::vector<Transfer> transfers_;
  std::vector<at::Tensor> held_;
  std::vector<StandIn> stand_ins_;
  UnfinishedWrites* earlier_ = nullptr;
  std::vector<UnfinishedWrites::Write> writes_;
};

}  // namespace collc::python

// What a call's type and operator come to on one plan.
#pragma once

#include "runtime/engine/call.h"
#include "runtime/engine/plan.h"
#include "runtime/kernels/mean.h"

namespace collc {

enum class Reduction : std::uint8_t {
  plain,         ///< one kernel, whatever its operands hold
  real_mean,     ///< it weighs its operands by their terms
  integer_mean,  ///< plain, on wider elements
  user,          ///< the earlier ranks' operand goes first
};

/// A collective with no definition has no number of terms to divide by, so there `avg` is the sum.
inline Reduction reduction_of(const PlanShape& shape, const Call& call) {
  if (call.user_op != nullptr) return Reduction::user;
  if (call.op != ReduceOp::avg || !shape.reduces || !shape.is_defined) return Reduction::plain;
  return is_integer(call.type) ? Reduction::integer_mean : Reduction::real_mean;
}

/// Of an element in a message.
inline std::size_t wire_bytes(const PlanShape& shape, const Call& call) {
  return reduction_of(shape, call) == Reduction::integer_mean ? WideInteger::of(call.type).bytes
                                                              : call.element_bytes();
}

/// Whether the order of the terms cannot change a bit of the result.
inline bool is_exact(const Call& call) {
  const bool selects = call.op == ReduceOp::min || call.op == ReduceOp::max || call.op == ReduceOp::minloc ||
                       call.op == ReduceOp::maxloc;
  return call.user_op == nullptr && (selects || is_integer(call.type) || call.type == DataType::boolean);
}

/// Why the plan cannot serve such calls, or null.
inline const char* obstacle_to(const PlanShape& shape, const Call& call) {
  if (call.uneven != nullptr && !shape.names_every_chunk)
    return "the verifier cannot tell which block each of its steps moves, so it cannot serve uneven counts";
  if (call.user_op == nullptr || !shape.reduces) return nullptr;
  if (!call.user_op->commutes() && !shape.in_rank_order)
    return "it does not combine in rank order, so it cannot serve an operator that does not commute";
  if (!shape.names_every_chunk && call.count % shape.block_chunks != 0)
    return "the verifier cannot tell which chunk each of its steps moves, so an operator of your own needs a "
           "count that divides into the chunks";
  return nullptr;
}

}  // namespace collc

#pragma once

#include <optional>
#include <vector>

#include "runtime/engine/call.h"

namespace collc {

/// A call with its own copy of the caller's operator and counts, for one that goes on after they are gone.
class KeptCall {
 public:
  explicit KeptCall(const Call& call) : call_(call) {
    if (call.user_op != nullptr) call_.user_op = &user_op_.emplace(*call.user_op);
    if (call.uneven == nullptr) return;
    input_.assign(call.uneven->input.begin(), call.uneven->input.end());
    output_.assign(call.uneven->output.begin(), call.uneven->output.end());
    uneven_ = {input_, output_};
    call_.uneven = &uneven_;
  }
  KeptCall(const KeptCall&) = delete;
  KeptCall& operator=(const KeptCall&) = delete;

  const Call& call() const { return call_; }

 private:
  Call call_;
  std::optional<Operator> user_op_;
  std::vector<Extent> input_;
  std::vector<Extent> output_;
  UnevenBlocks uneven_;
};

}  // namespace collc

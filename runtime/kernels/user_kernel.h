#pragma once

#include <cstddef>

#include "collc/operator.h"
#include "runtime/kernels/page_buffer.h"

namespace collc {

/// Gives a user's function the freedoms of a Kernel: any alignment, and a result anywhere.
class UserKernel {
 public:
  /// `dst = earlier op later`; the same goes to `twin` unless it is null. Throws RunError if the function
  /// throws.
  void run(const Operator& op, std::byte* dst, std::byte* twin, const std::byte* earlier,
           const std::byte* later, std::size_t bytes);

 private:
  PageBuffer room_;
};

}  // namespace collc

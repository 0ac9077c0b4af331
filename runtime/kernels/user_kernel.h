#pragma once

#include <cstddef>
#include <vector>

#include "collc/operator.h"

namespace collc {

/// Gives a user's function the freedoms of a Kernel: any alignment, and a result anywhere.
class UserKernel {
 public:
  /// `dst = earlier op later`; the same goes to `twin` unless it is null. Throws RunError if the function
  /// throws.
  void run(const Operator& op, std::byte* dst, std::byte* twin, const std::byte* earlier,
           const std::byte* later, std::size_t bytes);

 private:
  std::vector<std::byte> room_;
};

}  // namespace collc

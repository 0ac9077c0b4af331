#pragma once

#include <cstddef>

#include "collc/types.h"

namespace collc {

struct Call {
  const void* input = nullptr;
  void* output = nullptr;
  std::size_t count = 0;  ///< elements of a block
  DataType type = DataType::float32;
  ReduceOp op = ReduceOp::sum;
};

}  // namespace collc

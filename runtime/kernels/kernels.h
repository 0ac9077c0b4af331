// The loops that touch data, in the widest vectors that this processor has.
#pragma once

#include <cstddef>

#include "collc/types.h"

namespace collc {

/// `dst = a op b`, or for a copy `dst = a`; the same goes to `twin` unless it is null.
/// Pointers need no alignment. An output may be an input, but may not partly overlap one.
/// Swapping `a` and `b` changes no bit, even of zeros' signs, so two partners get the same result.
using Kernel = void (*)(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b,
                        std::size_t bytes);

/// Streaming stores write `dst` past the cache, which pays only if it would be evicted before it is read.
enum class Stores : bool { cached, streaming };

Kernel copy_kernel(Stores stores = Stores::cached);
/// For `avg` this is the sum.
Kernel reduce_kernel(DataType type, ReduceOp op, Stores stores = Stores::cached);

void divide(std::byte* data, std::size_t bytes, DataType type, int divisor);

}  // namespace collc

// The loops that touch data, in the widest vectors that this processor has.
#pragma once

#include <cstddef>
#include <span>

#include "collc/types.h"

namespace collc {

/// `dst = a op b`, or for a copy `dst = a`; the same goes to `twin` unless it is null.
/// Pointers need no alignment. An output may be an input, but may not partly overlap one.
/// Swapping `a` and `b` changes no value, nor a zero's sign, so two partners get the same result.
using Kernel = void (*)(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b,
                        std::size_t bytes);

/// Streaming stores write `dst` past the cache, which pays only if it would be evicted before it is read.
enum class Stores : bool { cached, streaming };

/// How often each operand is halved.
struct Halvings {
  std::uint8_t a = 0;
  std::uint8_t b = 0;

  bool operator==(const Halvings&) const = default;
};

/// A Kernel for `dst = a / 2^halvings.a + b / 2^halvings.b`, which overflows only if the result does.
using MeanKernel = void (*)(std::byte* dst, std::byte* twin, const std::byte* a, const std::byte* b,
                            std::size_t bytes, Halvings halvings);

struct InstructionSet {
  const char* name;
  Kernel (*copy)(Stores stores);
  Kernel (*reduce)(DataType type, ReduceOp op, Stores stores);
  MeanKernel (*mean)(DataType type);
};

/// The instruction sets that this processor has, the widest first.
std::span<const InstructionSet> instruction_sets();

inline Kernel copy_kernel(Stores stores = Stores::cached) { return instruction_sets()[0].copy(stores); }
/// Null if the operator does not apply to the type. For `avg` this is the sum; see mean.h.
inline Kernel reduce_kernel(DataType type, ReduceOp op, Stores stores = Stores::cached) {
  return instruction_sets()[0].reduce(type, op, stores);
}
/// Null unless the type is real or complex.
inline MeanKernel mean_kernel(DataType type) { return instruction_sets()[0].mean(type); }

}  // namespace collc

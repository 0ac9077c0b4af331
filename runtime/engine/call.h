#pragma once

#include <cstddef>
#include <span>

#include "collc/operator.h"
#include "runtime/kernels/data_type.h"

namespace collc {

/// Where a block lies in its buffer, in elements.
struct Extent {
  std::ptrdiff_t offset = 0;
  std::size_t count = 0;

  bool operator==(const Extent&) const = default;
};

/// An extent for each block of the rank's two buffers. A buffer that the rank lacks has none.
struct UnevenBlocks {
  std::span<const Extent> input;
  std::span<const Extent> output;
};

/// Stands for buffers whose blocks are no plain runs of bytes. It copies the bytes `begin..begin + bytes` of
/// one block out of the input, or into the output.
class Packer {
 public:
  virtual void pack(int block, std::size_t begin, std::size_t bytes, std::byte* packed) const = 0;
  virtual void unpack(int block, std::size_t begin, std::size_t bytes, const std::byte* packed) const = 0;

 protected:
  ~Packer() = default;
};

/// A barrier moves one token, which may meet itself any number of times.
inline constexpr DataType kBarrierType = DataType::uint8;
inline constexpr ReduceOp kBarrierOp = ReduceOp::max;

/// What its pointers refer to must last until the call has finished.
struct Call {
  const void* input = nullptr;
  void* output = nullptr;
  /// Elements of a block. In an uneven call, those of all blocks if every rank knows that, and else 0.
  std::size_t count = 0;
  DataType type = DataType::float32;
  ReduceOp op = ReduceOp::sum;
  std::uint32_t opaque_bytes = 0;     ///< of an element, if the type is opaque
  const Operator* user_op = nullptr;  ///< a function, in place of `op`. The type is then opaque
  const UnevenBlocks* uneven = nullptr;
  const Packer* packer = nullptr;  ///< in place of `input` and `output`
  /// In a short broadcast, gather or scatter of bytes, a rank may have more room than its peers send.
  bool accepts_less = false;

  std::size_t element_bytes() const { return type == DataType::opaque ? opaque_bytes : size_of(type); }
};

}  // namespace collc

// Inputs whose right result is known exactly, in whatever order it is added up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "collc/types.h"
#include "compiler/schedule/collective.h"

namespace collc {

struct Mistakes {
  std::int64_t count = 0;
  std::string first{};  ///< "element 7 of rank 1 is 12, but should be 14"

  Mistakes& operator+=(const Mistakes& other);
};

/// Every element depends on the seed, its rank and its index. Floating-point elements are small whole
/// numbers, or powers of two, so that no partial result needs rounding, even in bfloat16.
class Pattern {
 public:
  /// `count` is the elements of a block.
  Pattern(Collective collective, std::size_t count, DataType type, ReduceOp op, std::uint64_t seed);

  /// 0 if the rank has none.
  std::size_t input_bytes(int rank) const;
  std::size_t output_bytes(int rank) const;
  /// Where the two buffers start when they share memory.
  std::size_t input_offset(int rank) const { return bytes_of(collective_.input_start(rank)); }
  std::size_t output_offset(int rank) const { return bytes_of(collective_.output_start(rank)); }
  /// The size, as nccl-tests counts it.
  std::size_t largest_bytes() const { return bytes_of(collective_.loop_chunks()); }

  void fill_input(int rank, std::byte* input) const;
  void poison_output(int rank, std::byte* output) const;
  Mistakes check_output(int rank, const std::byte* output) const;
  /// That an out-of-place call left it alone.
  Mistakes check_input(int rank, const std::byte* input) const;

 private:
  std::size_t bytes_of(int chunks) const;
  template <class T>
  class Typed;

  Collective collective_;
  std::size_t count_;
  DataType type_;
  ReduceOp op_;
  std::uint64_t seed_;
};

/// The elements of a block that come nearest to `bytes` in the largest buffer, without going over.
std::size_t count_for_size(const Collective& collective, std::size_t bytes, DataType type);

}  // namespace collc

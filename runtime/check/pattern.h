// Inputs whose right result is known exactly, in whatever order it is added up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "compiler/schedule/block_counts.h"
#include "runtime/engine/call.h"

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
  /// A barrier has its own count, type and operator.
  Pattern(Collective collective, BlockCounts counts, DataType type, ReduceOp op, std::uint64_t seed);

  const BlockCounts& counts() const { return counts_; }
  /// With no buffers and no uneven blocks yet.
  Call call() const;
  /// Each block follows the one before. There are none if the rank has no such buffer.
  std::vector<Extent> input_blocks(int rank) const;
  std::vector<Extent> output_blocks(int rank) const;
  std::size_t input_bytes(int rank) const { return elements_in(input_blocks(rank)) * size_of(type_); }
  std::size_t output_bytes(int rank) const { return elements_in(output_blocks(rank)) * size_of(type_); }
  /// Where the two buffers start when they share memory.
  std::size_t input_offset(int rank) const { return bytes_before(collective_.input_start(rank)); }
  std::size_t output_offset(int rank) const { return bytes_before(collective_.output_start(rank)); }
  /// The size, as nccl-tests counts it.
  std::size_t largest_bytes() const;

  void fill_input(int rank, std::byte* input) const;
  void poison_output(int rank, std::byte* output) const;
  Mistakes check_output(int rank, const std::byte* output) const;
  /// That an out-of-place call left it alone.
  Mistakes check_input(int rank, const std::byte* input) const;

 private:
  static std::size_t elements_in(const std::vector<Extent>& blocks);
  std::size_t bytes_before(int chunk) const;
  std::size_t start_in_input(int rank, int block) const;
  template <class Visitor>
  auto visit_elements(Visitor&& visit) const;

  Collective collective_;
  BlockCounts counts_;
  std::vector<std::size_t> before_;  ///< the elements of all earlier blocks, if they are uneven
  DataType type_;
  ReduceOp op_;
  std::uint64_t seed_;
};

/// The elements of a block that come nearest to `bytes` in the largest buffer, without going over.
std::size_t count_for_size(const Collective& collective, std::size_t bytes, DataType type);

}  // namespace collc

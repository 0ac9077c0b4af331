// One MPI call in the engine's terms. Ranks may describe the same bytes by different datatypes, so data that
// is only moved counts as bytes, and whether a rank packs it is that rank's own affair.
#pragma once

#include <optional>

#include "runtime/core/dispatcher.h"
#include "runtime/dropin/neighborhood.h"
#include "runtime/dropin/typed_buffer.h"

namespace collc::dropin {

class MpiCollective final : private Packer {
 public:
  /// It keeps none of the arguments' arrays. Throws UsageError if the rank's own block has two sizes.
  MpiCollective(const collc_arguments& arguments, int rank, int ranks);
  MpiCollective(const collc_arguments& arguments, const Neighborhood& neighbors);
  MpiCollective(const MpiCollective&) = delete;
  MpiCollective& operator=(const MpiCollective&) = delete;

  const CollectiveCall& call() const { return call_; }
  /// Of the larger buffer, if every rank knows it.
  std::optional<std::size_t> size() const { return size_; }

  /// Round each run of the call.
  void copy_in() const {
    if (own_room_) own_room_->pack(0, own_room_->bytes(), input_copy_.value().packed.get());
    if (input_copy_) input_copy_->original.pack(input_copy_->packed.get());
  }
  void copy_out() const {
    if (output_copy_) output_copy_->original.unpack(output_copy_->packed.get() + output_copy_->offset);
  }

 private:
  /// Memory of ours that stands in for one of the caller's buffers.
  struct Copy {
    TypedBuffer original;
    std::unique_ptr<std::byte[]> packed;
    std::size_t offset = 0;  ///< of the original's bytes in it
  };

  void pack(int block, std::size_t begin, std::size_t bytes, std::byte* packed) const override;
  void unpack(int block, std::size_t begin, std::size_t bytes, const std::byte* packed) const override;

  TypeMap::Pointer choose_reduction(const collc_arguments& arguments, int ranks);
  void find_buffers(const collc_arguments& arguments, int rank, int ranks, const TypeMap::Pointer& type);
  void scatter_from_whole_result(int rank);
  static Copy replace_by_copy(TypedBuffer& buffer);
  void fill_own_room(int rank);
  void copy_where_needed();
  void place_buffers();
  void describe_even(int ranks);
  void describe_uneven(int rank);

  CollectiveCall call_;
  std::optional<std::size_t> size_;
  TypedBuffer input_;
  TypedBuffer output_;
  std::optional<Operator> op_;
  bool is_one_element_ = false;  ///< the whole array, for an operator of the user's
  std::vector<Extent> extents_;
  UnevenBlocks uneven_;

  /// The block of a gather's root, if that is longer than its input. Its end stays as it is.
  std::optional<TypedBlock> own_room_;
  std::optional<Copy> input_copy_;
  std::optional<Copy> output_copy_;
};

}  // namespace collc::dropin

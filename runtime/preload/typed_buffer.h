#pragma once

#include <mpi.h>

#include <cstddef>
#include <optional>

#include "runtime/preload/host_mirror.h"

namespace collc::preload {

/// An MPI buffer of some blocks, seen as plain bytes. Ranks may describe the same bytes with different
/// datatypes, so a type with gaps or another order is never a reason to fall back: it is packed into a copy.
class TypedBuffer {
 public:
  /// With no blocks, the other arguments are not looked at.
  TypedBuffer(const void* buffer, int count, MPI_Datatype type, int blocks);

  std::size_t block_bytes() const { return block_bytes_; }
  std::byte* block(int index) const { return bytes_ + index * block_bytes_; }

  /// These do nothing if the type is plain.
  void pack(int first_block, int blocks) const {
    if (is_copy()) convert(first_block, blocks, true);
  }
  void unpack() const {
    if (is_copy()) convert(0, blocks_, false);
  }

 private:
  bool is_copy() const { return copy_.size() > 0; }
  void convert(int first_block, int blocks, bool packs) const;

  int count_;
  MPI_Datatype type_;
  int blocks_;
  std::size_t item_bytes_ = 0;
  MPI_Aint extent_ = 0;
  std::size_t block_bytes_ = 0;
  std::optional<HostMirror> typed_;  ///< only if there is a copy
  PageBuffer copy_;
  std::byte* bytes_;
};

}  // namespace collc::preload

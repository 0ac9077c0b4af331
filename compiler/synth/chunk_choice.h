#pragma once

#include <cstdint>

namespace collc {

/// The numbers of chunks that a block may be cut into.
struct ChunkChoice {
  int exactly = 0;              ///< 0 leaves it open
  std::int64_t divisor_of = 0;  ///< for a loader that takes only equal chunks: the elements of a block

  bool is_free() const { return exactly == 0 && divisor_of == 0; }
  /// Whether an allowed number is `parts`, or a multiple of it.
  bool allows_parts(int parts) const { return exactly % parts == 0 && divisor_of % parts == 0; }
};

}  // namespace collc

// The functions that are written in C++. The rest of the library is in algorithms/lib/.
#pragma once

#include <span>
#include <string_view>

#include "compiler/language/datum.h"
#include "compiler/schedule/collective.h"

namespace collc {

/// What primitives know about the program that calls them.
struct PrimitiveContext {
  Meter& meter;
  int ranks;
  CollectiveKind kind = CollectiveKind::unknown;
  int block_chunks = 0;  ///< 0 until the algorithm has set `chunks`

  int rank(const Datum& value, std::string_view what) const;
  /// A rank, or nested lists of them.
  std::vector<int> group(const Datum& value, std::string_view what) const;
};

struct Primitive {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  Datum (*call)(std::span<const Datum> arguments, const PrimitiveContext& context);
};

std::span<const Primitive> primitives();

}  // namespace collc

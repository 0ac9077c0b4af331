// A collective call as its caller gives it, and the one place that checks it.
#pragma once

#include <optional>

#include "runtime/engine/uneven_shape.h"

namespace collc {

struct CollectiveArgs {
  CollectiveKind kind;
  Input input{};
  Output output{};
  int root = 0;
  Operator op = ReduceOp::sum;
  /// A call is uneven if it has either. A buffer of one block has none.
  const BlockLayout* sent = nullptr;
  const BlockLayout* received = nullptr;
};

class CheckedArgs {
 public:
  /// Throws UsageError if the root, the buffers' types, their sizes or their overlap are wrong. The arguments
  /// must outlive it.
  CheckedArgs(const CollectiveArgs& args, int rank, int ranks);
  /// For a given schedule's collective, in place of the arguments' kind and root.
  CheckedArgs(const CollectiveArgs& args, int rank, const Collective& collective);

  const Call& call() const { return shape_.call; }
  Placement placement() const { return shape_.placement; }

 private:
  std::optional<UnevenShape> uneven_;
  CallShape shape_;
};

}  // namespace collc

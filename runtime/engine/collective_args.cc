#include "runtime/engine/collective_args.h"

namespace collc {
namespace {

Collective collective_of(const CollectiveArgs& args, int ranks) {
  require_root(args.root, ranks);
  return {args.kind, ranks, 1, args.root};
}

}  // namespace

CheckedArgs::CheckedArgs(const CollectiveArgs& args, int rank, int ranks)
    : CheckedArgs(args, rank, collective_of(args, ranks)) {}

CheckedArgs::CheckedArgs(const CollectiveArgs& args, int rank, const Collective& collective)
    : shape_(
          args.sent == nullptr && args.received == nullptr
              ? shape_call(collective, rank, args.input, args.output, args.op)
              : uneven_.emplace(collective, rank, args.input, args.sent, args.output, args.received, args.op)
                    .shape()) {}

}  // namespace collc

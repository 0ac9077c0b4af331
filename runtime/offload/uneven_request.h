#pragma once

#include "runtime/engine/collective_args.h"

namespace collc::offload {

/// An uneven call whose blocks follow each other, as both ends check it.
class UnevenRequest {
 public:
  /// `counts` has those sent to each rank, and then those received. Throws UsageError.
  UnevenRequest(const Collective& collective, int rank, std::span<const std::ptrdiff_t> counts, Input input,
                Output output, ReduceOp op);

  const CheckedArgs& checked() const { return checked_; }
  /// The elements of each buffer, up to the end of its last block.
  std::size_t input_count() const;
  std::size_t output_count() const;
  /// These add up to 0 over all ranks if each expects what the others send. That is known before any data
  /// moves, since a call in which counts differ would fail the servers' team for good.
  std::uint64_t imbalance() const;

 private:
  Collective collective_;
  int rank_;
  BlockLayout sent_;
  BlockLayout received_;
  CollectiveArgs args_;
  CheckedArgs checked_;
};

}  // namespace collc::offload

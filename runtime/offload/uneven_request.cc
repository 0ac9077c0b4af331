#include "runtime/offload/uneven_request.h"

#include "compiler/support/hash.h"

namespace collc::offload {
namespace {

using enum CollectiveKind;

std::size_t end_of(std::span<const Extent> blocks) {
  return blocks.empty() ? 0 : blocks.back().offset + blocks.back().count;
}

}  // namespace

UnevenRequest::UnevenRequest(const Collective& collective, int rank, std::span<const std::ptrdiff_t> counts,
                             Input input, Output output, ReduceOp op)
    : collective_(collective),
      rank_(rank),
      sent_(counts.first(collective.ranks()), nullptr),
      received_(counts.last(collective.ranks()), nullptr),
      args_{collective.kind(),
            input,
            output,
            collective.root(),
            op,
            collective.kind() == allgather || collective.kind() == gather ? nullptr : &sent_,
            collective.kind() == reduce_scatter || collective.kind() == scatter ? nullptr : &received_},
      checked_(args_, rank, collective) {}

std::size_t UnevenRequest::input_count() const { return end_of(checked().call().uneven->input); }
std::size_t UnevenRequest::output_count() const { return end_of(checked().call().uneven->output); }

std::uint64_t UnevenRequest::imbalance() const {
  const auto& [input, output] = *checked().call().uneven;
  const auto count_for = [](std::span<const Extent> blocks, int peer) {
    return blocks[blocks.size() > 1 ? peer : 0].count;
  };
  std::uint64_t sum = 0;
  for (int peer = 0; peer < collective_.ranks(); ++peer) {
    if (collective_.has_input(rank_) && collective_.has_output(peer))
      sum += hash_with(0, rank_, peer, count_for(input, peer));
    if (collective_.has_output(rank_) && collective_.has_input(peer))
      sum -= hash_with(0, peer, rank_, count_for(output, peer));
  }
  return sum;
}

}  // namespace collc::offload

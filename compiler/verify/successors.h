#pragma once

#include <cstdint>
#include <numeric>
#include <span>

#include "compiler/verify/wait_order.h"

namespace collc {

/// Waits, turned round: for running nodes as they become ready.
class Successors {
 public:
  explicit Successors(std::span<const WaitOrder::Waits> waits)
      : ends_(waits.size() + 2), awaited_counts_(waits.size()) {
    const auto for_each_wait = [&](auto visit) {
      for (Node node = 0; node < std::ssize(waits); ++node) {
        for (const Node awaited : waits[node].all()) {
          if (awaited != kNoNode) visit(node, awaited);
        }
      }
    };
    for_each_wait([&](Node node, Node awaited) {
      ++awaited_counts_[node];
      ++ends_[awaited + 2];
    });
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    successors_.resize(ends_.back());
    for_each_wait([&](Node node, Node awaited) { successors_[ends_[awaited + 1]++] = node; });
  }

  std::span<const Node> of(Node node) const {
    return std::span(successors_).subspan(ends_[node], ends_[node + 1] - ends_[node]);
  }
  /// By node: how many it waits for.
  const std::vector<std::uint8_t>& awaited_counts() const { return awaited_counts_; }

 private:
  std::vector<int> ends_;
  std::vector<Node> successors_;
  std::vector<std::uint8_t> awaited_counts_;
};

}  // namespace collc

#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "compiler/schedule/schedule.h"
#include "runtime/engine/page_buffer.h"
#include "runtime/engine/pattern.h"

namespace collc {

/// One rank's input and output for a checked call.
class RankBuffers {
 public:
  using Allocator = std::function<std::shared_ptr<std::byte>(std::size_t)>;

  static std::shared_ptr<std::byte> allocate_pages(std::size_t bytes) {
    const auto pages = std::make_shared<PageBuffer>(bytes);
    return {pages, pages->data()};
  }

  /// The pattern must outlive it. `allocate` is called equally often on every rank.
  RankBuffers(const Pattern& pattern, int rank, Placement placement,
              const Allocator& allocate = allocate_pages)
      : pattern_(pattern), rank_(rank), in_place_(placement == Placement::in_place) {
    const std::size_t input_bytes = pattern.input_bytes(rank);
    const std::size_t output_bytes = pattern.output_bytes(rank);
    first_ = allocate(in_place_ ? std::max(input_bytes, output_bytes) : input_bytes);
    second_ = in_place_ ? first_ : allocate(output_bytes);
    const bool shared = in_place_ && input_bytes > 0 && output_bytes > 0;
    input_ = first_.get() + (shared ? pattern.input_offset(rank) : 0);
    output_ = second_.get() + (shared ? pattern.output_offset(rank) : 0);
  }

  std::byte* input() const { return input_; }
  std::byte* output() const { return output_; }

  void reset() const {
    pattern_.poison_output(rank_, output_);
    pattern_.fill_input(rank_, input_);
  }

  Mistakes check() const {
    Mistakes mistakes = pattern_.check_output(rank_, output_);
    if (!in_place_) mistakes += pattern_.check_input(rank_, input_);
    return mistakes;
  }

 private:
  const Pattern& pattern_;
  int rank_;
  bool in_place_;
  std::shared_ptr<std::byte> first_;
  std::shared_ptr<std::byte> second_;
  std::byte* input_;
  std::byte* output_;
};

}  // namespace collc
